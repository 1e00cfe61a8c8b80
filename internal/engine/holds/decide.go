package holds

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/engine/changes"
	"caravan/internal/engine/draft"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Preview says what a held change would do now. The clusters that change before it have their stand-ins, as in its first preview.
func (h *Holds) Preview(ctx context.Context, change store.Change) (*wire.Preview, error) {
	if !change.Held {
		return nil, notHeld(change)
	}
	preview, err := h.drafts.Preview(ctx, change.Ref(), change.Request.WithStandIns())
	if errors.Is(err, wire.ErrBusy) {
		return nil, fmt.Errorf("%w, so this one's plan is not known yet; try again when that has ended", err)
	}
	return preview, err
}

func notHeld(change store.Change) error {
	return problem.New(fmt.Sprintf("change %d is not waiting; it is %s", change.Number, change.State), "`caravan change list` shows what waits")
}

// Approve approves the plan that a change has now. If the decision names a plan, it must be that one.
func (h *Holds) Approve(ctx context.Context, change store.Change, decision wire.Decision) error {
	preview, err := h.Preview(ctx, change)
	if err != nil {
		return err
	}
	if decision.Plan != "" && decision.Plan != preview.Digest {
		return draft.StalePlan{}
	}
	refusal := draft.Permit(preview, change.Request)
	if _, isStale := errors.AsType[draft.StalePlan](refusal); isStale {
		return errors.Join(refusal, h.refuse(ctx, change, refusal))
	}
	if refusal != nil {
		return refusal
	}
	decision.Plan = preview.Digest
	return h.onHeld(ctx, change, func(u *changes.Update) error {
		standing, err := changes.StandingOf(ctx, u.Queries, u.Cluster, u.Change, time.Now())
		if err != nil {
			return err
		}
		hasOtherPlan := u.Change.Decision.Is(wire.Approved) && u.Change.Decision.Plan != decision.Plan
		if standing.Waiting.For != wire.WaitApproval && !hasOtherPlan {
			return problem.New(fmt.Sprintf("change %d needs no approval now", change.Number), "see `caravan change show "+change.Cluster+"`")
		}
		u.Change.ApprovedInputs = preview.Inputs
		return u.Decide(ctx, decision)
	})
}

// refuse ends a change whose requester has agreed to another plan.
func (h *Holds) refuse(ctx context.Context, change store.Change, why error) error {
	return h.onHeld(ctx, change, func(u *changes.Update) error {
		u.Change.Problems, _ = problem.From(why)
		return nil
	})
}

// Decide overrides or rejects a held change.
func (h *Holds) Decide(ctx context.Context, change store.Change, decision wire.Decision) error {
	return h.onHeld(ctx, change, func(u *changes.Update) error { return u.Decide(ctx, decision) })
}

// onHeld edits a change that is held and may yet start.
func (h *Holds) onHeld(ctx context.Context, change store.Change, edit func(*changes.Update) error) error {
	err := h.changes.Update(ctx, change, func(u *changes.Update) error {
		if !u.Change.Held {
			return notHeld(u.Change)
		}
		standing, err := changes.StandingOf(ctx, u.Queries, u.Cluster, u.Change, time.Now())
		if err != nil {
			return err
		}
		if standing.Withdrawn || standing.Refusal != "" {
			return changes.ErrFinished
		}
		if err := edit(u); err != nil {
			return err
		}
		_, err = u.Reconsider(ctx)
		return err
	})
	if errors.Is(err, changes.ErrFinished) {
		return problem.New(fmt.Sprintf("change %d has ended", change.Number), "see `caravan change show "+change.Cluster+"`")
	}
	return err
}

// Withdraw keeps a change that has been held from starting, wherever between its hold and its queue it is just now.
func (h *Holds) Withdraw(ctx context.Context, change store.Change, by, reason string) error {
	err := h.changes.Update(ctx, change, func(u *changes.Update) error {
		if u.Change.State != wire.StateQueued {
			return nil
		}
		u.Change.Waiting = nil
		return u.Decide(ctx, wire.Decision{Verdict: wire.Withdrawn, By: by, Reason: reason})
	})
	if errors.Is(err, changes.ErrFinished) {
		return nil
	}
	return err
}
