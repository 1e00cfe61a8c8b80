package kubernetes

import (
	"context"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
	"caravan/internal/problem"
)

// stepSeconds is longer than any of the scripts' own waits, but for a drain's.
const stepSeconds = 900

// command runs one of a node's scripts. Each is safe to repeat.
func command(file string, args ...string) protocol.Command {
	return protocol.Command{Args: script(file, args...), Repeatable: true, TimeoutSeconds: stepSeconds}
}

// insistent is a command that is run again if the API fails it, as it may while a node comes or goes.
func insistent(file string, args ...string) protocol.Command {
	c := command(file, args...)
	c.RetrySeconds = 60
	return c
}

func step(node, summary string, run protocol.Command) plugin.Step {
	return plugin.Step{Summary: summary, Node: node, Run: &protocol.Action{Command: run}}
}

func withUndo(step plugin.Step, undo protocol.Command) plugin.Step {
	step.Run.Undo = &undo
	return step
}

// awaitNode runs on the node itself. Where an addon brings the network, a node is not Ready before that.
func awaitNode(call *plugin.Call, node string) plugin.Step {
	state := "registered"
	if hasBuiltinNetwork(call) {
		state = "Ready"
	}
	run := command("await-node.sh", state)
	run.Env = asRoot()
	return withoutEffect(step(node, "wait until Kubernetes has the node as "+state, run))
}

// among keeps those of some nodes that run a process.
func among(call *plugin.Call, nodes []string, process string) []string {
	running := map[string]bool{}
	for _, node := range call.Cluster.Running(process) {
		running[node.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !running[node] })
}

// subjects are the nodes that join or leave.
func subjects(call *plugin.Call) []string {
	if call.Node != "" {
		return []string{call.Node}
	}
	return call.Nodes
}

// runnerOf picks the node that calls the API for the others.
func runnerOf(call *plugin.Call) (node string, found bool) {
	runners := among(call, call.Healthy, controlPlane)
	if len(runners) == 0 {
		return "", false
	}
	return runners[0], true
}

func noRunner(fix string) error { return problem.New("no node of the control plane is healthy", fix) }

// Join implements plugin.Joiner. A kubelet registers by itself, and the first step's undo takes that back.
func (Plugin) Join(ctx context.Context, call *plugin.Call) (steps []plugin.Step, err error) {
	joiners := among(call, subjects(call), kubelet)
	// In a recover they are old nodes, whose pods still run.
	if runner, found := runnerOf(call); found && len(joiners) > 0 && call.Operation != plugin.Recover {
		forget := insistent("nodes.sh", append([]string{"forget"}, joiners...)...)
		steps = append(steps, withUndo(step(runner, "make sure that Kubernetes has no node of the same name", forget), forget))
	}
	if call.Node == "" {
		return steps, nil
	}
	ofStore, err := store().Join(ctx, call)
	return append(steps, ofStore...), err
}

// Leave implements plugin.Leaver. A kubelet stops before its object goes, or it would register again.
func (Plugin) Leave(ctx context.Context, call *plugin.Call) (steps []plugin.Step, err error) {
	living := slices.DeleteFunc(slices.Clone(subjects(call)), func(node string) bool {
		return call.NodeIsDead || slices.Contains(call.Dead, node)
	})
	for _, part := range []struct{ process, set string }{{kubelet, worker}, {controlPlane, controllersSet}, {controlPlane, apiSet}} {
		for _, node := range among(call, living, part.process) {
			steps = append(steps, plugin.Step{Summary: "stop Kubernetes' services", Node: node, ShutDown: true, Set: part.set, Together: true})
		}
	}
	leavers := among(call, subjects(call), kubelet)
	if runner, found := runnerOf(call); found && len(leavers) > 0 {
		forget := insistent("nodes.sh", append([]string{"forget"}, leavers...)...)
		steps = append(steps, step(runner, "remove from Kubernetes what has left", forget))
	}
	if call.Node == "" {
		return steps, nil
	}
	ofStore, err := store().Leave(ctx, call)
	return append(steps, ofStore...), err
}

// Finalize implements plugin.Finalizer.
func (Plugin) Finalize(ctx context.Context, call *plugin.Call) (steps []plugin.Step, err error) {
	runner, found := runnerOf(call)
	if !found {
		return nil, nil
	}
	if call.Operation == plugin.Restore {
		if steps, err = store().Finalize(ctx, call); err != nil {
			return nil, err
		}
	}
	startsAnew := call.Founding || call.Operation == plugin.Restore || call.Operation == plugin.Recover
	kubelets := cluster.Names(call.Cluster.Running(kubelet))
	if call.Operation == plugin.Restore || call.Operation == plugin.Recover {
		keep := insistent("nodes.sh", append([]string{"keep"}, kubelets...)...)
		steps = append(steps, step(runner, "remove from Kubernetes the nodes that are gone", keep))
	}
	newcomers := among(call, call.Healthy, kubelet)
	if !startsAnew {
		newcomers = unregistered(call, newcomers)
	}
	for i, node := range newcomers {
		waiting := awaitNode(call, node)
		waiting.Together = i > 0
		steps = append(steps, waiting)
	}
	recorded, isKnown := call.Facts.Findings[systemFinding]
	differs := startsAnew || isKnown && recorded != systemOf(call).digest()
	if differs || len(newcomers) > 0 {
		steps = append(steps, systemSteps(call, runner, differs)...)
	}
	if call.Operation == plugin.Restore {
		steps = append(steps, step(runner, "encrypt the Secrets with this cluster's key", insistent("data.sh", "rewrite")))
	}
	return steps, nil
}

// unregistered keeps the nodes that Kubernetes did not have before the change. If it did not say, those are the ones that have no role.
func unregistered(call *plugin.Call, nodes []string) []string {
	listed := map[string]bool{}
	for _, member := range call.Facts.Of(plugin.Set{Name: worker}).Members {
		listed[member.Node] = true
	}
	_, hasAnswered := call.Facts.Findings[systemFinding]
	return slices.DeleteFunc(nodes, func(node string) bool {
		return listed[node] || !hasAnswered && (call.Facts.Roles[node] != "" || len(call.Facts.Roles) == 0)
	})
}

func systemSteps(call *plugin.Call, runner string, differs bool) []plugin.Step {
	apply := step(runner, "set the nodes' labels and taints, and the cluster's own objects", insistent("system.sh", "apply"))
	steps := []plugin.Step{withUndo(apply, insistent("system.sh", "undo"))}
	if differs && hasDNS(call) && hasBuiltinNetwork(call) {
		steps = append(steps, withoutEffect(step(runner, "wait for the cluster's DNS", command("dns.sh", "await"))))
	}
	return steps
}

// withoutEffect marks a step that leaves nothing to take back, so that a rollback does not list it as left over.
func withoutEffect(step plugin.Step) plugin.Step {
	return withUndo(step, protocol.Command{Args: []string{"true"}, Repeatable: true})
}

// Operate implements plugin.Operator.
func (Plugin) Operate(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	if call.Operation == plugin.Verify {
		runner, found := runnerOf(call)
		if !found {
			return nil, noRunner("bring one back")
		}
		return []plugin.Step{step(runner, "read the cluster's objects", insistent("data.sh", "verify"))}, nil
	}
	if linked, isLinked := call.Links[etcd.Name]; isLinked {
		return nil, problem.New("the data is in cluster "+linked.Cluster, "ask that one for its "+call.Operation)
	}
	if err := checkSameNetwork(call); err != nil {
		return nil, err
	}
	steps, err := store().Operate(ctx, call)
	if call.Operation == plugin.Recover {
		addFounders(call, steps)
	}
	return steps, err
}

// checkSameNetwork refuses a backup whose Services and nodes have addresses from other ranges.
func checkSameNetwork(call *plugin.Call) error {
	if call.Operation != plugin.Restore || call.Previous == nil {
		return nil
	}
	var problems problem.List
	for _, setting := range []string{"pod-cidr", "node-prefix", "service-cidr"} {
		if was := call.PreviousSettings(name).Text(setting); was != call.ClusterSettings(name).Text(setting) {
			problems.Add("", "the backup is of a cluster whose "+setting+" is "+was, "create a new cluster from it, with --from-backup")
		}
	}
	return problems.Err()
}

// addFounders lets the nodes without etcd start with the survivor.
func addFounders(call *plugin.Call, steps []plugin.Step) {
	stop := steps[slices.IndexFunc(steps, func(step plugin.Step) bool { return step.Stop != nil })].Stop
	for node := range call.Cluster.Nodes() {
		if !node.Group.Runs(etcd.Name) {
			stop.Founders = append(stop.Founders, node.Name)
		}
	}
}
