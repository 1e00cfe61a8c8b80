package draft

import (
	"context"

	"caravan/internal/plan"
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
		return &Proposal{Plan: p}, p.BuildStop(ctx, software)
	}
	return &Proposal{Plan: p}, p.BuildStart(ctx, software, nodes)
}
