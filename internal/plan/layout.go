package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

// layOut fills in the target's layout, and from that what changes on each node.
func (b *builder) layOut(ctx context.Context) (err error) {
	call := b.To.Call(b.To.Cluster)
	call.Founding = b.Founds()
	if b.To.Layout, err = b.software.Configure(ctx, call); err != nil {
		return err
	}
	b.To.Cluster = call.Cluster
	if err := b.layOutForOldFlavors(ctx); err != nil {
		return err
	}
	b.To.confine(b.software.Description)
	for node, state := range b.To.Layout.Nodes {
		b.To.Layout.Nodes[node] = withEnvironment(state, state.AccountName()).KeepingOnce(b.From.Layout.Nodes[node])
	}
	if !b.Founds() {
		if err := b.layOutJoiners(ctx, b.Add); err != nil {
			return err
		}
	}
	b.deltas = b.Plan.deltas()
	b.briefs = b.To.Briefs(b.software.Description)
	b.carrySurplus()
	return nil
}

// Briefs tells the agent of each node with a disk or a teardown what to look after.
func (r *Revision) Briefs(description plugin.Description) map[string]*protocol.Brief {
	briefs := map[string]*protocol.Brief{}
	for node := range r.Cluster.Nodes() {
		state := r.Layout.Nodes[node.Name]
		brief := description.Brief(node.Group, state)
		if len(brief.Data)+len(state.Disks) > 0 || brief.Teardown != "" {
			briefs[node.Name] = &brief
		}
	}
	return briefs
}

// RefreshProbes takes the probes from the plugin as it is now, since that is the one that reads their answers.
// If the plugin fails, those of the revision will have to do.
func (r *Revision) RefreshProbes(ctx context.Context, software plugin.Guarded) {
	if !software.Observes() {
		return
	}
	layout, err := software.Configure(ctx, r.Call(r.Cluster))
	if err != nil {
		return
	}
	r.Layout.Nodes = maps.Clone(r.Layout.Nodes)
	for node, state := range r.Layout.Nodes {
		current := withEnvironment(layout.Nodes[node], state.AccountName())
		state.Probes = current.Probes
		state.Position = current.Position
		r.Layout.Nodes[node] = state
	}
}

// layOutJoiners takes each joiner's write-once files and arguments from the cluster as it is when that node joins.
func (b *builder) layOutJoiners(ctx context.Context, joiners []string) error {
	if !b.software.Joins() {
		return nil
	}
	singles, batch := b.singlesAndBatch(joiners)
	for i, node := range singles {
		if err := b.takeOnce(ctx, b.To.Call(b.clusterWith(b.leaving(), slices.Concat(singles[i+1:], batch))), node); err != nil {
			return err
		}
	}
	if len(batch) == 0 {
		return nil
	}
	return b.takeOnce(ctx, b.To.Call(b.clusterWith(b.leaving(), nil)), batch...)
}

// takeOnce gives nodes the write-once files and arguments that the plugin has for them in another call.
func (b *builder) takeOnce(ctx context.Context, call *plugin.Call, nodes ...string) error {
	layout, err := b.software.Configure(ctx, call)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if state, ok := b.To.Layout.Nodes[node]; ok {
			b.To.Layout.Nodes[node] = state.KeepingOnce(layout.Nodes[node])
		}
	}
	return nil
}

// leaving lists the nodes that are members until the end of the change. A cluster that starts anew has none.
func (b *builder) leaving() []string {
	if b.Seed != nil {
		return nil
	}
	return b.Remove
}

// clusterWith is the target plus the nodes that have yet to leave, less those that have yet to join.
func (b *builder) clusterWith(leaving, waiting []string) cluster.Cluster {
	present := b.To.Cluster.Without(waiting...)
	return present.With(&b.From.Cluster, leaving...)
}

// withEnvironment hands the node's environment and account down to all that the plugin runs there.
// The node's own Env gets no account, since users' commands and scripts run as root.
func withEnvironment(state plugin.NodeState, account string) plugin.NodeState {
	env := asAccount(state.Env, account)
	state.Services = slices.Clone(state.Services)
	state.Probes = maps.Clone(state.Probes)
	for i, service := range state.Services {
		state.Services[i].Env = inherit(state.Env, service.Env)
		state.Services[i].Ready = inheritProbe(asAccount(env, service.Env.Account), service.Ready)
	}
	for name, probe := range state.Probes {
		state.Probes[name] = *inheritProbe(env, &probe)
	}
	state.Reloads = maps.Clone(state.Reloads)
	for name, command := range state.Reloads {
		service, _ := state.Service(name)
		command.Repeatable = true
		state.Reloads[name] = *inheritCommand(asAccount(env, service.Env.Account), &command)
	}
	state.Position = inheritProbe(env, state.Position)
	state.Preflight = inheritCommand(env, state.Preflight)
	state.AfterStop = inheritCommand(env, state.AfterStop)
	return state
}

func inherit(node, own protocol.Environment) protocol.Environment {
	merged := protocol.Environment{Path: slices.Concat(own.Path, node.Path), Account: cmp.Or(own.Account, node.Account)}
	if len(node.Vars)+len(own.Vars) > 0 {
		merged.Vars = map[string]string{}
		maps.Copy(merged.Vars, node.Vars)
		maps.Copy(merged.Vars, own.Vars)
	}
	return merged
}

func inheritProbe(node protocol.Environment, probe *protocol.Probe) *protocol.Probe {
	if probe == nil || len(probe.Exec) == 0 {
		return probe
	}
	heir := *probe
	heir.Env = inherit(node, probe.Env)
	return &heir
}

func inheritCommand(node protocol.Environment, command *protocol.Command) *protocol.Command {
	if command == nil {
		return nil
	}
	heir := *command
	heir.Env = inherit(node, command.Env)
	return &heir
}
