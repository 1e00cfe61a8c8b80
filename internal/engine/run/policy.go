package run

import (
	"context"
	"errors"

	"caravan/internal/engine/changes"
	"caravan/internal/engine/draft"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// errHeld means that a change whose turn has come goes back to waiting.
var errHeld = errors.New("the change is held")

// checkPolicy asks once more, since a window may have closed or the policy have changed while the change was queued.
func (r *Runner) checkPolicy(ctx context.Context, record store.Cluster, change store.Change) error {
	if record.Policy == nil && !change.WasHeld {
		return nil
	}
	return r.reconsider(ctx, change, func(*changes.Update) error { return nil })
}

// askAgain is for a change whose plan is not the one that was approved.
func (r *Runner) askAgain(ctx context.Context, change store.Change, stale draft.StalePlan) error {
	err := r.reconsider(ctx, change, func(u *changes.Update) error { return u.VoidApproval(ctx, stale.Cause()) })
	if err == nil {
		return errors.New("the cluster no longer asks for approval; planning again")
	}
	return err
}

func (r *Runner) reconsider(ctx context.Context, change store.Change, first func(*changes.Update) error) error {
	var standing changes.Standing
	var held bool
	err := r.changes.Update(ctx, change, func(u *changes.Update) (err error) {
		if anotherAttemptWon := u.Change.PlanOf != ""; anotherAttemptWon {
			return nil
		}
		if err := first(u); err != nil {
			return err
		}
		if standing, err = u.Reconsider(ctx); err != nil {
			return err
		}
		// The workflow that waits is the one to end a change as cancelled.
		u.Change.Held = u.Change.Held || standing.Withdrawn
		held = u.Change.Held
		return nil
	})
	switch {
	case err != nil:
		return err
	case held:
		return errHeld
	case standing.Refusal != "":
		return problem.New(standing.Refusal, "")
	}
	return nil
}

// proposeApproved binds a change to the plan that was approved, unless its requester has bound it, which the approval has checked.
func (r *Runner) proposeApproved(ctx context.Context, record *store.Cluster, change store.Change, woken []string) (*draft.Proposal, error) {
	request := change.Request
	if !change.Decision.Is(wire.Approved) || request.IfPlan != "" {
		return r.propose(ctx, record, request, woken)
	}
	request.IfPlan, request.PlanInputs = change.Decision.Plan, change.ApprovedInputs
	proposal, err := r.propose(ctx, record, request, woken)
	if stale, isStale := errors.AsType[draft.StalePlan](err); isStale {
		return nil, r.askAgain(ctx, change, stale)
	}
	return proposal, err
}
