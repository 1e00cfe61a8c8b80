package etcd

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

//go:embed member.sh
var memberScript string

// memberChange builds the commands by which a healthy member adds or removes another.
type memberChange struct {
	topology
	subject            cluster.Node
	runner, runnerPeer string
	healthy            []string
}

func memberChangeOf(call *plugin.Call) (change memberChange, err error) {
	change.topology = topologyOf(call)
	change.subject, _ = call.Cluster.Node(call.Node)
	for _, member := range change.members {
		if slices.Contains(call.Healthy, member.Name) {
			if change.healthy = append(change.healthy, change.clientURL(member)); change.runner == "" {
				change.runner, change.runnerPeer = member.Name, change.peerURL(member)
			}
		}
	}
	if change.runner == "" && change.subject.Group.Runs(name) {
		err = errors.New("no healthy member is left to change the membership")
	}
	return change, err
}

// command retries, because etcd calls itself unhealthy for five seconds after any member has started.
func (m memberChange) command(verb string) protocol.Command {
	return protocol.Command{
		Args:       []string{"sh", "-c", memberScript, "member.sh", verb, m.subject.Name, m.peerURL(m.subject), m.clientURL(m.subject), m.runnerPeer},
		Env:        protocol.Environment{Vars: map[string]string{"ETCDCTL_ENDPOINTS": strings.Join(m.healthy, ",")}},
		Repeatable: true, RetrySeconds: 30, TimeoutSeconds: 30,
	}
}

// Join implements plugin.Joiner. A learner has no vote, so a join that stops halfway cannot cost the quorum.
func (Plugin) Join(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	m, err := memberChangeOf(call)
	if err != nil || !m.subject.Group.Runs(name) {
		return nil, err
	}
	remove, promote := m.command("remove"), m.command("promote")
	promote.RetrySeconds = 120
	return []plugin.Step{
		{Summary: "add " + call.Node + " as a learner", Node: m.runner, Run: &protocol.Action{Command: m.command("add"), Undo: &remove}},
		// A learner fails /readyz until it is promoted.
		{Summary: "start " + call.Node, Node: call.Node, Start: true, Until: m.probe(m.subject, "/health")},
		// A voter must be removed before it is stopped, so this step has the undo too.
		{Summary: "promote " + call.Node + " to a voter", Node: m.runner, Run: &protocol.Action{Command: promote, Undo: &remove}},
		{Summary: "wait for " + call.Node, Node: call.Node, Await: true},
	}, nil
}

// Leave implements plugin.Leaver.
func (Plugin) Leave(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	m, err := memberChangeOf(call)
	if err != nil || !m.subject.Group.Runs(name) {
		return nil, err
	}
	return []plugin.Step{{Summary: "remove " + call.Node + " from the members", Node: m.runner, Run: &protocol.Action{Command: m.command("remove")}}}, nil
}
