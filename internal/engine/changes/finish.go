package changes

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// maxReasonBytes keeps a reason short enough for Temporal's history and for an event.
const maxReasonBytes = 2000

// Finish records how a change ended, and leaves its cluster at rest. For one that has already ended it only reports.
func (r *Recorder) Finish(ctx context.Context, ending wire.Ending) (wire.Outcome, error) {
	change, err := r.store.Change(ctx, ending.Change)
	if errors.Is(err, store.ErrNotFound) {
		// Someone has given Temporal a ticket that was never admitted.
		return wire.Outcome{State: wire.StateRefused, Reason: "there is no change " + problem.Quote(ending.Change)}, nil
	}
	if err != nil {
		return wire.Outcome{}, fmt.Errorf("reading the change %s: %w", ending.Change, err)
	}
	err = r.Update(ctx, change, func(u *Update) error { return u.finish(ctx, ending) })
	if err != nil && !errors.Is(err, ErrFinished) {
		return wire.Outcome{}, fmt.Errorf("recording the end of %s: %w", change.ID, err)
	}

	change, err = r.store.Change(ctx, change.ID)
	if err != nil {
		return wire.Outcome{}, fmt.Errorf("reading the change %s: %w", ending.Change, err)
	}
	if !change.EndPublished {
		r.leaveNote(ctx, change)
		if err := r.publishEnd(ctx, change); err != nil {
			return wire.Outcome{}, fmt.Errorf("publishing the end of %s: %w", change.ID, err)
		}
	}
	return r.outcome(ctx, change)
}

// leaveNote tells the nodes of a new revision. If none hears of it, a restore of an older backup must do without.
func (r *Recorder) leaveNote(ctx context.Context, change store.Change) {
	if change.ToRevision == change.FromRevision {
		return
	}
	if err := r.notes.Leave(ctx, change.ClusterUID); err != nil {
		slog.Warn("the nodes have not been told of their revision", "change", change.ID, "error", err)
	}
}

func (r *Recorder) outcome(ctx context.Context, change store.Change) (wire.Outcome, error) {
	outcome := wire.Outcome{State: change.State, Revision: change.ToRevision, Reason: wire.Abridge(change.Reason(), maxReasonBytes)}
	record, err := r.store.ClusterByUID(ctx, change.ClusterUID)
	if errors.Is(err, store.ErrNotFound) {
		outcome.Status = wire.StatusDeleted
		return outcome, nil
	}
	if err != nil {
		return outcome, fmt.Errorf("reading cluster %s: %w", change.Cluster, err)
	}
	outcome.Status = record.Status
	if change.Next == 0 {
		return outcome, nil
	}
	next, err := r.store.Change(ctx, change.Ref().ChangeID(record.UID, change.Next))
	if err != nil {
		return outcome, fmt.Errorf("reading the sequel of %s: %w", change.ID, err)
	}
	outcome.Next = new(TicketOf(next))
	return outcome, nil
}

func (u *Update) finish(ctx context.Context, ending wire.Ending) error {
	u.Change.FinishedAt = time.Now().UTC()
	u.Change.Restored = ending.Restored
	u.Change.Held, u.Change.Waiting = false, nil
	if u.Change.Reason() == "" && ending.Reason != "" {
		u.Change.Failure = &wire.Failure{Phase: u.Change.Phase, Cause: ending.Reason}
	}
	if u.Change.PlanOf == "" {
		return u.finishUnplanned(ctx, ending)
	}
	return u.finishPlanned(ctx, ending)
}

// finishUnplanned ends a change that touched nothing.
func (u *Update) finishUnplanned(ctx context.Context, ending wire.Ending) error {
	u.Change.State = undoneState(ending)
	if len(u.Change.Problems) > 0 {
		u.Change.State = wire.StateRefused
	}
	neverPlanned := u.Cluster.Provider == ""
	if u.clusterGone || !neverPlanned {
		return nil
	}
	open, err := u.PendingChanges(ctx, u.Cluster.UID)
	if err != nil {
		return err
	}
	if othersWait := len(open) > 1; othersWait {
		return nil
	}
	// Bad input must not keep a name taken.
	u.clusterGone = u.Change.State == wire.StateRefused
	u.setStatus(wire.StatusError, u.Change.Reason())
	return nil
}

func undoneState(ending wire.Ending) string {
	if ending.Cancelled {
		return wire.StateCancelled
	}
	return wire.StateRolledBack
}
