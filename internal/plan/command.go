package plan

import (
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// ExecNodes lists the nodes whose environment suits the software's client.
func (r *Revision) ExecNodes() []string {
	set := r.Layout.Set(r.Layout.ExecSet)
	return slices.DeleteFunc(r.Cluster.NodeNames(), func(node string) bool { return !set.RunsOn(r.Layout.Nodes[node]) })
}

// BuildCommand makes the plan that runs a command on the first of some nodes that answers. It leaves the revision as it is.
func (p *Plan) BuildCommand(software plugin.Guarded, nodes, args []string) error {
	p.To = p.From
	// Drift is left for an apply to repair.
	p.Settles = true
	first := slices.IndexFunc(nodes, p.Live.Workable)
	if first < 0 {
		return problem.New("no node that could run the command answers", "see `caravan cluster show "+p.From.Cluster.Name+"`")
	}
	b := p.newBuilder(software)
	summary := "run " + wire.ProgramOf(args)
	b.addOn(Stage{Phase: wire.PhaseOperate, Summary: summary + " on"}, nodes[first:first+1], func(node string) []protocol.Step {
		command := protocol.Command{Args: args, Env: b.state(node).Env, TimeoutSeconds: wire.DefaultRollTimeout.Seconds()}
		return []protocol.Step{{Summary: summary, Run: &protocol.Action{Command: command}}}
	})
	return nil
}
