package plan

import (
	"cmp"
	"context"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// decommission takes nodes out: the dead first and the leader last. Once one has begun to leave, nothing can be undone.
func (b *builder) decommission(ctx context.Context) error {
	order := slices.Clone(b.Remove)
	slices.SortStableFunc(order, func(x, y string) int {
		return cmp.Or(falseFirst(b.healthy[x], b.healthy[y]), falseFirst(x == b.Live.Leader, y == b.Live.Leader))
	})
	if err := b.prepareToLeave(ctx, b.healthyOf(order)); err != nil {
		return err
	}
	singles, batch := b.singlesAndBatch(order)
	if err := b.leaveInBatch(ctx, batch); err != nil {
		return err
	}
	var plain []string
	for i, node := range singles {
		left, err := b.leave(ctx, node, singles[i:])
		if err != nil {
			return err
		}
		if !left {
			plain = append(plain, node)
		}
		b.members = without(b.members, node)
	}
	b.expel(plain)
	return nil
}

// prepareToLeave has all of the nodes hand their work over before any goes, so that one which cannot is no point of no return.
func (b *builder) prepareToLeave(ctx context.Context, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	r, err := b.roundOf(ctx, wire.PhaseDecommission, plugin.Set{}, nodes, plugin.ForLeave)
	for _, batch := range r.batches {
		r.addAround(batch, func(around plugin.Around) []plugin.Step { return around.Before })
	}
	return err
}

func (b *builder) leaveInBatch(ctx context.Context, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	call := b.stepsCall(b.clusterWith(b.Remove, nil))
	b.members = without(b.members, nodes...)
	call.Nodes = nodes
	call.Dead = without(nodes, b.healthyOf(nodes)...)
	call.Healthy = b.healthyOf(b.members)
	steps, err := b.software.Leave(ctx, call)
	b.addSteps(Stage{Phase: wire.PhaseDecommission, Irreversible: true}, steps)
	b.expel(nodes)
	return err
}

// leave takes one node out by the plugin's steps, and a voter by itself in any case. It reports whether it did.
func (b *builder) leave(ctx context.Context, node string, leaving []string) (bool, error) {
	voter := b.state(node).Voter
	if !voter && !b.software.Leaves() {
		return false, nil
	}
	if err := b.quorumsToRemove(node); err != nil {
		return false, err
	}
	call := b.stepsCall(b.clusterWith(leaving, nil))
	call.Node = node
	call.NodeIsDead = !b.healthy[node]
	call.Healthy = without(b.healthyOf(b.members), node)
	steps, err := b.software.Leave(ctx, call)
	if err != nil || !voter && len(steps) == 0 {
		return false, err
	}
	if voter {
		b.gate(wire.PhaseDecommission)
	}
	b.addSteps(Stage{Phase: wire.PhaseDecommission, Irreversible: true}, steps)
	b.expel([]string{node})
	return true, nil
}

func (b *builder) expel(nodes []string) {
	stage := Stage{Phase: wire.PhaseDecommission, Summary: "stop " + Describe(nodes), Irreversible: true, BestEffort: true, Expels: nodes}
	for _, node := range keep(nodes, b.Live.Reachable) {
		stage.Work = append(stage.Work, Work{Node: node, Steps: stopSteps(serviceNames(b.state(node).Services))})
	}
	b.add(stage)
}

func serviceNames(services []protocol.Service) (names []string) {
	for _, service := range services {
		names = append(names, service.Name)
	}
	return names
}
