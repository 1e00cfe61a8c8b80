package zookeeper

import (
	"context"
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

//go:embed data.sh
var dataScript string

const (
	// verbs begins the last part of zk.sh.
	verbs    = "\ncase ${1:-} in"
	longWork = 4 * time.Hour
	// epochStart is the start of 2026. A cluster that starts anew takes the seconds since then as its epoch.
	epochStart = 1_767_225_600
)

func operations() []plugin.Operation {
	return []plugin.Operation{
		{Name: plugin.Verify, Description: "Count the znodes"},
		{Name: plugin.Backup, Description: "Archive a server's snapshots and transaction logs", Extension: ".tar.gz"},
		{Name: plugin.Restore, Description: "Start from such an archive, in a new epoch"},
		{Name: plugin.Recover, Description: "Go on from one server, which the others then join"},
		{Name: plugin.Rotate, Description: "Give the superuser a new password, one server at a time"},
	}
}

// dataArgs runs data.sh after the part of zk.sh that finds the jars and defines the client.
// It is no part of that file, since a node may still have an earlier release's.
func dataArgs(args ...string) []string {
	start, _, _ := strings.Cut(script, verbs)
	return append([]string{"sh", "-c", start + dataScript, "data.sh"}, args...)
}

func dataCommand(args ...string) protocol.Command {
	return protocol.Command{Args: dataArgs(args...), TimeoutSeconds: longWork.Seconds(), Repeatable: true}
}

func dataStep(node, summary string, args ...string) plugin.Step {
	return plugin.Step{Summary: summary, Node: node, Run: &protocol.Action{Command: dataCommand(args...)}, Together: true}
}

// position reads the disk, because a server without a quorum answers nothing.
func position() *protocol.Probe {
	return &protocol.Probe{Exec: dataArgs("position"), Expect: `^(\d+)`, TimeoutSeconds: 7}
}

// Operate implements plugin.Operator.
func (Plugin) Operate(_ context.Context, call *plugin.Call) (steps []plugin.Step, _ error) {
	servers := cluster.Names(call.Cluster.Running(name))
	staged := plugin.Staged(dataDisk)
	epoch := strconv.FormatInt(call.Time-epochStart, 10)
	switch call.Operation {
	case plugin.Backup:
		if slices.Contains(servers, call.Node) {
			steps = append(steps, dataStep(call.Node, "archive the data", "backup"))
		}
		return steps, nil
	case plugin.Retire:
		return retireSteps(call)
	case plugin.Rotate:
		return nil, nil
	case plugin.Restore:
		for _, server := range servers {
			steps = append(steps,
				plugin.Step{Summary: "load the archive", Node: server, Fetch: staged + "/backup.tar", Together: true},
				dataStep(server, "unpack the archive", "unpack", staged, epoch))
		}
		steps = append(steps, plugin.Step{Summary: "stop", Stop: &plugin.Stop{}})
		return append(steps, refound(call, servers, epoch)...), nil
	case plugin.Recover:
		steps = append(refound(call, []string{call.Node}, epoch), dataStep(call.Node, "copy the data of "+call.Node, "copy", staged, epoch))
		return slices.Insert(steps, 0, plugin.Step{Summary: "stop", Stop: &plugin.Stop{Founders: []string{call.Node}}}), nil
	}
	for _, server := range servers {
		if slices.Contains(call.Healthy, server) {
			return []plugin.Step{dataStep(server, "count the znodes", plugin.Verify)}, nil
		}
	}
	return nil, problem.New("no server is healthy", "bring them back; if the quorum is lost for good, see `caravan cluster recover`")
}

// refound parts every server from its old list of members, and gives the founders a new one.
func refound(call *plugin.Call, founders []string, epoch string) (steps []plugin.Step) {
	servers := call.Cluster.Running(name)
	var members []string
	for _, server := range servers {
		if slices.Contains(founders, server.Name) {
			members = append(members, serverLine(call, server))
		}
	}
	for _, server := range servers {
		args := []string{"members", plugin.Staged(dataDisk), epoch}
		if slices.Contains(founders, server.Name) {
			args = append(args, members...)
		}
		step := dataStep(server.Name, "give the new data its own list of members", args...)
		step.Run.Undo = new(dataCommand("keep-epoch", epoch, protocol.Undone(dataDisk)))
		steps = append(steps, step)
	}
	return steps
}
