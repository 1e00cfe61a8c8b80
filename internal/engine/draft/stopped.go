package draft

import (
	"context"
	"slices"

	"caravan/internal/plan"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftStopOrStart plans to stop a cluster's services, or to start them again.
func (d *Drafter) draftStopOrStart(ctx context.Context, record store.Cluster, request wire.Request) (*Proposal, error) {
	from, err := d.startingPoint(ctx, record, request)
	if err != nil {
		return nil, err
	}
	nodes, err := chosenNodes(&from, request.Nodes)
	if err != nil {
		return nil, err
	}
	software, err := d.plugins.Get(ctx, from.Cluster.PluginName)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{From: from}
	if p.Live, err = d.fleets.Survey(ctx, record.UID, &p.From, from.Cluster.NodeNames()); err != nil {
		return nil, err
	}
	if wire.KindOf(request.Kind).Planning == wire.PlanStop {
		err := p.BuildStop(ctx, software)
		if _, hasPower := d.providers[from.Cluster.Provider].(provider.Power); hasPower {
			p.SwitchOff()
		}
		return &Proposal{Plan: p}, err
	}
	off := slices.DeleteFunc(p.Live.Off(), func(node string) bool { return !slices.Contains(nodes, node) })
	if len(off) > 0 {
		p.BuildSwitchOn(off)
		p.Then = &wire.Request{Kind: request.Kind, Nodes: request.Nodes}
		p.Warnings = append(p.Warnings, "the services start in a second change, once the machines answer")
		return &Proposal{Plan: p}, nil
	}
	return &Proposal{Plan: p}, p.BuildStart(ctx, software, nodes)
}
