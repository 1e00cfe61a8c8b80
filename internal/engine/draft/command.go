package draft

import (
	"context"

	"caravan/internal/plan"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftCommand plans an exec that is asked for as a change.
func (d *Drafter) draftCommand(ctx context.Context, record store.Cluster, request wire.Request) (*Proposal, error) {
	from, err := d.startingPoint(ctx, record, request)
	if err != nil {
		return nil, err
	}
	problems := append(request.Check(), checkNodeNames(&from, request.Nodes)...)
	if len(problems) > 0 {
		return nil, problems
	}
	nodes := request.Nodes
	if len(nodes) == 0 {
		nodes = from.ExecNodes()
	}
	software, err := d.plugins.Get(ctx, from.Cluster.PluginName)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{From: from}
	if p.Live, err = d.fleets.SettledSurvey(ctx, record.UID, &p.From, nodes); err != nil {
		return nil, err
	}
	return &Proposal{Plan: p}, p.BuildCommand(software, nodes, request.Command)
}
