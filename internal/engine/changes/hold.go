package changes

import (
	"context"
	"fmt"
	"time"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Reconsider puts on record where a change that has not begun stands, and holds it if it has to wait.
// It lifts no hold: only the workflow may, since that then takes the change to its queue.
func (u *Update) Reconsider(ctx context.Context) (Standing, error) {
	now := time.Now().UTC()
	standing, err := StandingOf(ctx, u.Queries, u.Cluster, u.Change, now)
	if err != nil {
		return standing, err
	}
	if standing.Refusal != "" && len(u.Change.Problems) == 0 {
		u.Change.Problems = problem.List{{Cause: standing.Refusal}}
	}
	if !standing.Waits() {
		u.Change.Waiting = nil
		return standing, nil
	}
	u.Change.Held, u.Change.WasHeld = true, true
	u.Change.Waiting = &standing.Waiting
	if standing.Waiting.For == wire.WaitApproval && u.Change.AskedAt.IsZero() {
		u.Change.AskedAt = now
		if err := u.post(ctx, approvalNotice(u.Change, u.Cluster.Policy)); err != nil {
			return standing, err
		}
	}
	return standing, u.Log(ctx, wire.PhaseHold, describeWait(u.Change.Change))
}

func describeWait(change wire.Change) string {
	if !change.AwaitsApproval() {
		return change.Waiting.String()
	}
	return fmt.Sprintf("%s: `%s`", change.Waiting, approveCommand(change))
}

func approveCommand(change wire.Change) string {
	return fmt.Sprintf("caravan change approve %s --number %d", change.Cluster, change.Number)
}

// Decide puts a decision on record, and tells of one that lets the change go ahead.
func (u *Update) Decide(ctx context.Context, decision wire.Decision) error {
	decision.At = time.Now().UTC()
	u.Change.Decision = &decision
	if decision.Is(wire.Approved) || decision.Is(wire.Overridden) {
		if err := u.post(ctx, decisionNotice(u.Change.Change)); err != nil {
			return err
		}
	}
	return u.Log(ctx, wire.PhaseHold, decision.String())
}

// VoidApproval has a change ask for approval again.
func (u *Update) VoidApproval(ctx context.Context, why string) error {
	u.Change.Decision = nil
	u.Change.ApprovedInputs = nil
	u.Change.AskedAt = time.Time{}
	return u.Log(ctx, wire.PhaseHold, "the approval no longer holds: "+why)
}
