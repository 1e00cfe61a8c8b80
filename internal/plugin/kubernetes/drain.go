package kubernetes

import (
	"context"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
)

// AroundStop implements plugin.Stopper. Pods outlast a restart of a node's services, so only what ends them needs a drain.
func (Plugin) AroundStop(ctx context.Context, call *plugin.Call) (around map[string]plugin.Around, err error) {
	around = map[string]plugin.Around{}
	switch call.Set {
	case controllersSet:
		renewDNS(call, around)
	case worker, "":
		if around, err = aroundKubelets(call); err != nil {
			return nil, err
		}
	}
	if call.Cluster.Count(etcd.Name) == 0 {
		return around, nil
	}
	return around, store().AroundStop(ctx, call, around)
}

// renewDNS comes when the last controller manager has the new CA, which they publish to pods.
func renewDNS(call *plugin.Call, around map[string]plugin.Around) {
	if hasDNS(call) {
		last := call.Nodes[len(call.Nodes)-1]
		renew := step(last, "restart the cluster's DNS if the CA has changed", command("dns.sh", "renew"))
		around[last] = plugin.Around{After: []plugin.Step{withoutEffect(renew)}}
	}
}

func endsPods(call *plugin.Call) bool {
	if call.Set == "" {
		return true
	}
	// Upstream supports a new minor version of the kubelet only on a drained node.
	return call.Previous != nil && call.Previous.PluginVersion != call.Cluster.PluginVersion
}

func aroundKubelets(call *plugin.Call) (map[string]plugin.Around, error) {
	nodes := among(call, call.Nodes, kubelet)
	workers := cluster.Names(call.Cluster.Running(worker))
	runners := among(call, call.Healthy, controlPlane)
	leaves := call.Reason == plugin.ForLeave
	mayDrain := endsPods(call) && call.ClusterSettings(drainTarget).Text("mode") != drainOff
	around := map[string]plugin.Around{}
	for i, node := range nodes {
		var steps plugin.Around
		// With no API server, as in the change that mends them, there is nobody to ask.
		if !leaves && len(runners) > 0 {
			steps.After = []plugin.Step{awaitNode(call, node)}
		}
		hasElsewhere := len(workers) > 1 || len(workers) == 1 && workers[0] != node
		if mayDrain && (leaves || hasElsewhere) {
			if len(runners) == 0 {
				return nil, noRunner("bring one back, so that " + node + " can be drained, or set drain.mode to off")
			}
			runner := otherThan(runners, node)
			if leaves && i == 0 && len(nodes) > 1 {
				steps.Before = []plugin.Step{cordonStep(runner, nodes)}
			}
			steps.Before = append(steps.Before, drainStep(call, runner, node))
			if !leaves {
				steps.After = append(steps.After, withoutEffect(step(runner, "uncordon "+node, insistent("nodes.sh", "uncordon", node))))
			}
		}
		around[node] = steps
	}
	return around, nil
}

// otherThan prefers a runner that stays up meanwhile.
func otherThan(runners []string, node string) string {
	return runners[max(0, slices.IndexFunc(runners, func(runner string) bool { return runner != node }))]
}

// cordonStep keeps pods from moving to a node that leaves next.
func cordonStep(runner string, nodes []string) plugin.Step {
	cordon := step(runner, "cordon the nodes that leave", insistent("nodes.sh", append([]string{"cordon"}, nodes...)...))
	return withUndo(cordon, insistent("nodes.sh", append([]string{"uncordon"}, nodes...)...))
}

func drainStep(call *plugin.Call, runner, node string) plugin.Step {
	settings := call.ClusterSettings(drainTarget)
	drain := command("nodes.sh", "drain", node, settings.Text("mode"), settings.Text("timeout"))
	drain.TimeoutSeconds += float64(settings.Int("timeout"))
	return withUndo(step(runner, "drain "+node, drain), insistent("nodes.sh", "uncordon", node))
}
