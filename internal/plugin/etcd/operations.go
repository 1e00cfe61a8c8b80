package etcd

import (
	"context"
	_ "embed"
	"slices"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

//go:embed maintain.sh
var maintainScript string

const (
	defragment = "defragment"
	compact    = "compact"
	disarm     = "disarm"
	moveLeader = "move-leader"
)

// longWork bounds the commands whose time grows with the database.
const longWork = 4 * time.Hour

func operations() []plugin.Operation {
	const addEtcdutl = "import an image that has it, as etcd's release tarball does, and name that with --image"
	return []plugin.Operation{
		{Name: defragment, Description: "Give free space back to the disk, one member at a time and the leader last"},
		{
			Name: compact, Description: "Drop the history of all keys", Destroys: "the history of all keys, but for the revisions kept",
			Parameters: []plugin.Parameter{
				{Name: "keep", Type: plugin.Int, Default: "0", Min: new(int64(0)), Description: "How many revisions of history to keep"},
			},
		},
		{Name: disarm, Description: "Clear all alarms, once their cause is gone"},
		{
			Name: moveLeader, Description: "Hand the lead to another member",
			Parameters: []plugin.Parameter{{Name: "to", Type: plugin.NodeName, Description: "The new leader; by default any other"}},
		},
		{Name: plugin.Verify, Description: "Read through the quorum, and count the keys"},
		{Name: plugin.Backup, Description: "Take a snapshot", Extension: ".db"},
		{
			Name: plugin.Restore, Description: "Start from a snapshot, at a higher revision that is marked compacted",
			Needs: []plugin.Need{{Program: "etcdutl", FromHost: true, Fix: addEtcdutl}},
		},
		{Name: plugin.Recover, Description: "Go on from one member, which the others then join"},
		{Name: plugin.Rotate, Description: "Give root a new password"},
	}
}

// Operate implements plugin.Operator.
func (Plugin) Operate(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	switch call.Operation {
	case plugin.Restore:
		return restoreSteps(call), nil
	case plugin.Recover:
		return recoverSteps(call), nil
	case plugin.Retire:
		return retireSteps(call)
	case plugin.Rotate:
		return authSteps(call)
	}
	if err := checkLogin(call); err != nil {
		return nil, err
	}
	if call.Operation == plugin.Backup {
		return backupSteps(call), nil
	}
	runner, anyHealthy := firstHealthy(call)
	if !anyHealthy {
		return nil, problem.New("no member is healthy", "bring them back; if the quorum is lost for good, see `caravan cluster recover`")
	}
	switch call.Operation {
	case defragment:
		return defragmentSteps(call)
	case moveLeader:
		return moveLeaderSteps(call)
	case compact:
		keep := call.Parameters.Text("keep")
		return []plugin.Step{maintain(call, runner.Name, "compact all but the last "+keep+" revisions", compact, keep)}, nil
	case disarm:
		return []plugin.Step{maintain(call, runner.Name, "clear the alarms", disarm)}, nil
	default:
		return []plugin.Step{maintain(call, runner.Name, "count the keys", plugin.Verify)}, nil
	}
}

// Finalize implements plugin.Finalizer. A snapshot has the alarms of its time, which etcd raises again if they still hold.
func (Plugin) Finalize(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	steps, err := authSteps(call)
	if runner, anyHealthy := firstHealthy(call); anyHealthy && call.Operation == plugin.Restore {
		steps = append(steps, maintain(call, runner.Name, "clear the snapshot's alarms", disarm))
	}
	return steps, err
}

func maintain(call *plugin.Call, node, summary string, args ...string) plugin.Step {
	command := protocol.Command{
		Args:           append([]string{"sh", "-c", loginScript + maintainScript, "maintain.sh"}, args...),
		Env:            protocol.Environment{Vars: loginVars(call.ClusterSettings(name), nil)},
		TimeoutSeconds: longWork.Seconds(),
		Repeatable:     true,
	}
	return plugin.Step{Summary: summary, Node: node, Run: &protocol.Action{Command: command}}
}

func defragmentSteps(call *plugin.Call) (steps []plugin.Step, _ error) {
	members := cluster.Names(call.Cluster.Running(name))
	if at := slices.Index(members, call.Facts.Leader); at >= 0 {
		members = append(slices.Delete(members, at, at+1), call.Facts.Leader)
	}
	for _, member := range members {
		if !slices.Contains(call.Healthy, member) {
			return nil, problem.New(member+" is not healthy, so it cannot be defragmented", "bring it back, or replace it")
		}
		work := maintain(call, member, "defragment "+member, defragment)
		work.Pauses = true
		steps = append(steps, work, plugin.Step{Summary: "wait for " + member, Node: member, Await: true, Together: true})
	}
	return steps, nil
}

func moveLeaderSteps(call *plugin.Call) ([]plugin.Step, error) {
	t := topologyOf(call)
	wanted := call.Parameters.Text("to")
	if wanted != "" && wanted == call.Facts.Leader {
		return nil, nil
	}
	var healthy, candidates []cluster.Node
	for _, member := range t.members {
		if !slices.Contains(call.Healthy, member.Name) {
			continue
		}
		healthy = append(healthy, member)
		if member.Name != call.Facts.Leader && (wanted == "" || member.Name == wanted) {
			candidates = append(candidates, member)
		}
	}
	if len(candidates) == 0 {
		return nil, problem.New("the lead can go only to another member that is healthy", "name one with to=NODE")
	}
	heir := candidates[0].Name
	var endpoints []string
	for _, member := range healthy {
		endpoints = append(endpoints, t.clientURL(member))
	}
	return []plugin.Step{maintain(call, heir, "hand the lead to "+heir, moveLeader, strings.Join(endpoints, ","))}, nil
}

// AroundStop implements plugin.Stopper. A leader that just stopped would stall writes until an election.
// One that leaves hands over as it is removed.
func (Plugin) AroundStop(_ context.Context, call *plugin.Call) (map[string]plugin.Around, error) {
	leader := call.Facts.Leader
	if call.Reason == plugin.ForLeave || !slices.Contains(call.Nodes, leader) {
		return nil, nil
	}
	t := topologyOf(call)
	for _, heir := range t.members {
		if heir.Name != leader && slices.Contains(call.Healthy, heir.Name) {
			step := maintain(call, leader, "hand the lead from "+leader+" to "+heir.Name, "hand-over", t.clientURL(heir))
			return map[string]plugin.Around{leader: {Before: []plugin.Step{step}}}, nil
		}
	}
	return nil, nil
}
