package draft

import (
	"cmp"
	"context"
	"slices"

	"caravan/internal/plan"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftRoll plans maintenance that goes from node to node.
func (d *Drafter) draftRoll(ctx context.Context, record store.Cluster, request wire.Request) (*Proposal, error) {
	from, err := d.startingPoint(ctx, record, request)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{From: from}
	return &Proposal{Plan: p}, d.buildRoll(ctx, record, p, request)
}

func (d *Drafter) buildRoll(ctx context.Context, record store.Cluster, p *plan.Plan, request wire.Request) error {
	if err := request.Check().Err(); err != nil {
		return err
	}
	nodes, err := chosenNodes(&p.From, request.Nodes)
	if err != nil {
		return err
	}
	if p.Live, err = d.fleets.SettledSurvey(ctx, record.UID, &p.From, p.From.Cluster.NodeNames()); err != nil {
		return err
	}
	power, err := d.fleets.Power(ctx, record.UID, nodes, request.Roll.IfNeeded)
	if err != nil {
		return err
	}
	p.SoakSeconds = *cmp.Or(p.From.Spec.SoakSeconds, &d.soakSeconds)
	p.IgnoredChecks = request.IgnoreChecks
	software, err := d.plugins.Get(ctx, p.From.Cluster.PluginName)
	if err != nil {
		return err
	}
	maintenance := plan.Maintenance{Roll: *request.Roll, Scripts: request.Stage, Nodes: nodes, Named: len(request.Nodes) > 0, Power: power}
	return p.BuildMaintenance(ctx, software, maintenance)
}

// chosenNodes returns the named nodes in the cluster's order, or all if none is named.
func chosenNodes(from *plan.Revision, named []string) ([]string, error) {
	isLeftOut := func(node string) bool { return len(named) > 0 && !slices.Contains(named, node) }
	return slices.DeleteFunc(from.Cluster.NodeNames(), isLeftOut), checkNodeNames(from, named).Err()
}
