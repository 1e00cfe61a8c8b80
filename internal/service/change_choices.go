package service

import (
	"context"
	"errors"

	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

// Choices says what a caller can do about a change just now.
type Choices struct {
	Cancel, Approve, Reject bool
	// WayOut is for a retry or an abandon.
	WayOut bool
}

// Choices lets a front end offer only what would not be refused.
func (c *Changes) Choices(ctx context.Context, who Caller, which ChangeRef) (Choices, error) {
	change, err := c.find(ctx, who, which)
	if err != nil || !who.is(wire.RoleMember) {
		return Choices{}, err
	}
	record, err := c.store.ClusterByUID(ctx, change.ClusterUID)
	if errors.Is(err, store.ErrNotFound) {
		return Choices{}, nil
	}
	mayChange := who.MayChange(record.Provider)
	isFinal := change.State == wire.StateRunning && wire.KindOf(change.Kind).IsFinal()
	return Choices{
		Cancel:  mayChange && !change.Finished() && !isFinal && change.Phase != wire.PhaseRollback,
		Approve: change.AwaitsApproval() && c.mayApprove(ctx, who, change) == nil,
		Reject:  change.Waiting != nil && c.mayReject(ctx, who, change) == nil,
		WayOut:  mayChange && record.Stuck != "" && (record.Stuck == change.ID || record.Stuck == change.PlanOf) && change.Finished(),
	}, err
}

// ByKey finds the change that was asked for with an idempotency key.
func (c *Changes) ByKey(ctx context.Context, who Caller, name, key string) (wire.Change, error) {
	change, err := c.store.ChangeByKey(ctx, who.cluster(name), key)
	if err != nil {
		return wire.Change{}, err
	}
	progress, err := c.Follow(ctx, who, ChangeRef{Cluster: name, UID: change.ClusterUID, Number: change.Number}, 0, 0)
	return progress.Change, err
}

// PlanSummary returns what a change was planned to do when it began, or nil. A reader gets no content of files.
func (c *Changes) PlanSummary(ctx context.Context, who Caller, which ChangeRef) (*plantext.Summary, error) {
	change, err := c.find(ctx, who, which)
	if err != nil {
		return nil, err
	}
	summary, err := c.store.PlanSummary(ctx, change.ID)
	switch {
	case !who.is(wire.RolePlanner):
		summary.EditDiffs(func(string) string { return "" })
	case !who.seesSecrets():
		summary.EditDiffs(secret.MaskDiff)
	}
	return summary, err
}
