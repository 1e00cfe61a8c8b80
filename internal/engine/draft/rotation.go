package draft

import (
	"cmp"
	"context"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftRotation plans to replace some of the cluster's own secrets.
func (d *Drafter) draftRotation(ctx context.Context, record store.Cluster, request wire.Request) (*Proposal, error) {
	if err := request.Check().Err(); err != nil {
		return nil, err
	}
	from, err := d.startingPoint(ctx, record, request)
	if err != nil {
		return nil, err
	}
	software, err := d.plugins.Get(ctx, from.Cluster.PluginName)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{From: from, SoakSeconds: *cmp.Or(from.Spec.SoakSeconds, &d.soakSeconds), IgnoredChecks: request.IgnoreChecks}
	if p.Live, err = d.fleets.SettledSurvey(ctx, record.UID, &p.From, from.Cluster.NodeNames()); err != nil {
		return nil, err
	}
	if request.Rotate != wire.RotateCA {
		return &Proposal{Plan: p}, p.BuildRotation(ctx, software, request.Rotate)
	}
	request.Until = cmp.Or(request.Until, usualGoal(from.Generations.Rotation))
	if hasReached(from.Generations.Rotation, request.Until) {
		p.To = p.From
		p.Settles = true
		return &Proposal{Plan: p}, nil
	}
	if request.Until == wire.UntilDrop {
		p.Confirm = "drop the old CA of cluster " + record.Name + ", after which clients with old credentials are refused"
	}
	return d.draftStepsOfCA(ctx, record, p, software, request)
}

// usualGoal pauses before the old CA is dropped, unless the rotation has paused there.
func usualGoal(state string) string {
	if hasReached(state, wire.UntilIssue) {
		return wire.UntilDrop
	}
	return wire.UntilIssue
}

func hasReached(state, phase string) bool {
	return phase == wire.UntilTrust && state != "" || phase == wire.UntilIssue && (state == secret.Issued || state == secret.Switched)
}

// draftStepsOfCA makes each step a change of its own, so that all nodes are through one before any begins the next.
func (d *Drafter) draftStepsOfCA(
	ctx context.Context, record store.Cluster, p *plan.Plan, software plugin.Guarded, request wire.Request,
) (*Proposal, error) {
	if err := p.BuildRotation(ctx, software, wire.RotateCA); err != nil {
		return nil, err
	}
	proposal := &Proposal{Plan: p}
	if state := p.To.Generations.Rotation; state == "" || hasReached(state, request.Until) {
		return proposal, nil
	}
	p.Then = &wire.Request{
		Kind: wire.KindRotate, Rotate: wire.RotateCA, Until: request.Until,
		KeepFailed: request.KeepFailed, IgnoreChecks: request.IgnoreChecks,
	}
	next := &plan.Plan{From: p.To, Live: p.LiveAfterwards(), SoakSeconds: p.SoakSeconds, IgnoredChecks: p.IgnoredChecks}
	sequel, err := d.draftStepsOfCA(ctx, record, next, software, request)
	if err != nil {
		return nil, err
	}
	sequel.request = *p.Then
	proposal.sequel = sequel
	record.Revision = p.To.Number
	return proposal, d.sign(ctx, record, sequel)
}
