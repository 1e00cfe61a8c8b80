package postgresql

import (
	"context"
	"maps"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
	"caravan/internal/problem"
)

// longWork bounds the commands whose time grows with the data.
const longWork = 48 * time.Hour

// pgctl is a command of the program in node/lib. Each is safe to repeat, and bounds its own waits.
func pgctl(args ...string) protocol.Command {
	return protocol.Command{Args: append([]string{"pgctl"}, args...), Repeatable: true, TimeoutSeconds: longWork.Seconds()}
}

func step(node, summary string, args ...string) plugin.Step {
	return plugin.Step{Summary: summary, Node: node, Run: &protocol.Action{Command: pgctl(args...)}}
}

func withUndo(step plugin.Step, args ...string) plugin.Step {
	step.Run.Undo = new(pgctl(args...))
	return step
}

func withProgress(step plugin.Step, dir string) plugin.Step {
	step.Progress = &protocol.Probe{Exec: []string{"pgctl", "progress", dir}, TimeoutSeconds: 6}
	return step
}

func runsPostgres(call *plugin.Call, node string) bool {
	found, exists := call.Cluster.Node(node)
	return exists && found.Group.Runs(name)
}

// healthyMembers has the primary first.
func healthyMembers(call *plugin.Call) []string {
	members := cluster.Names(call.Cluster.Running(name))
	members = slices.DeleteFunc(members, func(node string) bool { return !slices.Contains(call.Healthy, node) })
	if at := slices.Index(members, call.Facts.Leader); at > 0 {
		members[0], members[at] = members[at], members[0]
	}
	return members
}

// runnerOf picks the node for a step that is about the whole cluster.
func runnerOf(call *plugin.Call) (string, error) {
	if members := healthyMembers(call); len(members) > 0 {
		return members[0], nil
	}
	return "", problem.New("PostgreSQL is healthy on no node that stays", "bring one back; if all are lost, see `caravan cluster restore`")
}

// Begin implements plugin.Beginner.
func (Plugin) Begin(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	switch {
	case call.Set != name || call.Operation != "":
		return nil, nil
	case call.Founding:
		// Patroni itself is never allowed to found, so that it cannot take lost data for a new cluster.
		return []plugin.Step{step(founderOf(call), "create the data", "found", call.ClusterSettings(name).Text("locale"))}, nil
	case changesShared(call):
		return settleOnRollback(call), nil
	}
	return nil, nil
}

// settleOnRollback is undone after all restarts have been. To take a raised limit back is to lower it, for which they are not enough.
func settleOnRollback(call *plugin.Call) []plugin.Step {
	members := healthyMembers(call)
	if len(members) == 0 {
		return nil
	}
	// A replica restarts before the primary, so the rollback needs it anyway.
	runner := members[min(1, len(members)-1)]
	action := &protocol.Action{Command: protocol.Command{Args: []string{"true"}, Repeatable: true}, Undo: new(pgctl("settle"))}
	return []plugin.Step{{Summary: "begin to change the settings that all servers share", Node: runner, Run: action}}
}

// Join implements plugin.Joiner. Patroni copies the primary's data by itself.
func (Plugin) Join(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	steps, err := etcd.Part{}.Join(ctx, call)
	if err != nil || !runsPostgres(call, call.Node) {
		return steps, err
	}
	return append(steps,
		plugin.Step{Summary: "start postgresql on " + call.Node, Node: call.Node, Start: true, Set: name},
		withProgress(step(call.Node, "wait until "+call.Node+" has the data", "catch-up"), dataDisk),
	), nil
}

// Leave implements plugin.Leaver.
func (Plugin) Leave(ctx context.Context, call *plugin.Call) (steps []plugin.Step, err error) {
	if members := healthyMembers(call); runsPostgres(call, call.Node) && len(members) > 0 {
		forget := []string{"forget", call.Node}
		if !call.NodeIsDead {
			steps = append(steps, plugin.Step{Summary: "stop postgresql on " + call.Node, Node: call.Node, ShutDown: true, Set: name})
		} else {
			// Its Patroni may still run, and would then announce itself again until the node is released.
			forget = append(forget, "--try")
		}
		steps = append(steps, step(members[0], "drop the slot of "+call.Node, forget...))
	}
	ofStore, err := etcd.Part{}.Leave(ctx, call)
	return append(steps, ofStore...), err
}

// AroundStop implements plugin.Stopper. Each node finds out for itself whether it is the primary, as that may have changed by then.
func (Plugin) AroundStop(ctx context.Context, call *plugin.Call) (map[string]plugin.Around, error) {
	around := map[string]plugin.Around{}
	for _, node := range call.Nodes {
		if call.Set != etcd.Name && runsPostgres(call, node) {
			around[node] = aroundStop(call, node)
		}
	}
	err := etcd.Part{}.AroundStop(ctx, call, around)
	return around, err
}

func aroundStop(call *plugin.Call, node string) (around plugin.Around) {
	// The restart that brings a linked etcd's new address or CA cannot wait for that etcd.
	mendsLink := call.Reason == plugin.ForRestart && hasLinkedStore(call) && call.Facts.Findings[cutOffFinding] != ""
	if len(healthyMembers(call)) < 2 || mendsLink {
		return around
	}
	stepDown := step(node, "make sure that "+node+" is not the primary", "step-down")
	if node == call.Facts.Leader {
		stepDown.Summary = "switch over from " + node
	}
	if call.Reason == plugin.ForLeave {
		shipped := step(node, "wait until "+node+" has shipped its log", "await-shipping")
		return plugin.Around{Before: []plugin.Step{standAside(node), stepDown, shipped}}
	}
	catchUp := step(node, "wait until "+node+" has caught up", "catch-up")
	if call.Reason == plugin.ForRestart || call.Reason == plugin.ForUpgrade {
		catchUp = withUndo(catchUp, "step-down", "--try")
	}
	return plugin.Around{Before: []plugin.Step{stepDown}, After: []plugin.Step{catchUp}}
}

// standAside keeps a node from being the synchronous standby, which alone can become the primary.
func standAside(node string) plugin.Step {
	return withUndo(step(node, "have "+node+" stand aside", "stand-aside", "on"), "stand-aside", "off")
}

// Finalize implements plugin.Finalizer.
func (Plugin) Finalize(_ context.Context, call *plugin.Call) (steps []plugin.Step, _ error) {
	wanted, earlier := catalogOf(call.ClusterSettings), catalogOf(call.PreviousSettings)
	startsAnew := call.Founding || call.Operation == plugin.Restore || call.Operation == plugin.Recover
	setsUp := startsAnew || !wanted.equals(earlier) || call.Facts.Findings[catalogFinding] != ""
	settles := !startsAnew && (changesShared(call) || call.Facts.Findings[settingsFinding] != "")
	if !setsUp && !settles {
		return nil, nil
	}
	runner, err := runnerOf(call)
	if call.Founding {
		for _, node := range healthyMembers(call) {
			catchUp := step(node, "wait for the replication", "catch-up")
			catchUp.Together = true
			steps = append(steps, catchUp)
		}
	}
	if settles {
		steps = append(steps, step(runner, "restart PostgreSQL wherever it still has other settings", "settle"))
	}
	if setsUp {
		action := &protocol.Action{Command: wanted.command(earlier)}
		if !startsAnew {
			action.Undo = new(earlier.command(wanted))
		}
		steps = append(steps, plugin.Step{Summary: wanted.summary(earlier), Node: runner, Run: action})
	}
	return steps, err
}

// changesShared reports whether the roll may leave a node behind: a replica keeps a higher limit for as long as its primary has.
func changesShared(call *plugin.Call) bool {
	before, after := sharedParameters(call.PreviousSettings(name)), sharedParameters(call.ClusterSettings(name))
	isReloaded := func(setting, _ string) bool { return effectOf(setting) == plugin.Reload }
	maps.DeleteFunc(before, isReloaded)
	maps.DeleteFunc(after, isReloaded)
	return !maps.Equal(before, after)
}
