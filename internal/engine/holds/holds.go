// Package holds looks after the changes that wait outside their queue: for an approval, another cluster or a window.
// The store says where each stands, so a workflow that waits keeps no state, and a new one goes on where it stopped.
package holds

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/engine/changes"
	"caravan/internal/engine/draft"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Interval is how often Due is meant to be called.
const Interval = 2 * time.Second

// Holds serves the held changes of all projects.
type Holds struct {
	store   *store.Store
	changes *changes.Recorder
	drafts  *draft.Drafter
}

// New returns the holds.
func New(records *store.Store, recorder *changes.Recorder, drafts *draft.Drafter) *Holds {
	return &Holds{store: records, changes: recorder, drafts: drafts}
}

// Review tells a change's workflow what it waits for. If that is nothing, the hold is lifted.
func (h *Holds) Review(ctx context.Context, id string) (wire.HoldReview, error) {
	ended := wire.HoldReview{Ending: &wire.Ending{Change: id, How: wire.EndDropped}}
	change, err := h.store.Change(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return ended, nil
	}
	if err != nil {
		return wire.HoldReview{}, fmt.Errorf("reading the change %s: %w", id, err)
	}
	var review wire.HoldReview
	err = h.changes.Update(ctx, change, func(u *changes.Update) (err error) {
		review, err = reviewIn(ctx, u)
		return err
	})
	if errors.Is(err, changes.ErrFinished) {
		return ended, nil
	}
	return review, err
}

func reviewIn(ctx context.Context, u *changes.Update) (wire.HoldReview, error) {
	if u.Change.State != wire.StateQueued {
		return wire.HoldReview{Begun: true}, nil
	}
	standing, err := u.Reconsider(ctx)
	ending := &wire.Ending{Change: u.Change.ID, How: wire.EndDropped}
	switch {
	case err != nil:
		return wire.HoldReview{}, err
	case standing.Withdrawn:
		ending.Cancelled, ending.Reason = true, "it was "+u.Change.Decision.String()
		return wire.HoldReview{Ending: ending}, nil
	case standing.Refusal != "":
		return wire.HoldReview{Ending: ending}, nil
	case !standing.Waits():
		u.Change.Held, u.Change.LiftedAt = false, time.Now().UTC()
		return wire.HoldReview{}, nil
	}
	review := wire.HoldReview{Waiting: &standing.Waiting}
	if until := standing.Waiting.Until; !until.IsZero() {
		// Without a least pause, a worker whose clock is behind would be asked again and again.
		review.Pause = max(time.Until(until), time.Second)
	}
	return review, nil
}

// Resubmission is what takes a change to its queue: the request once more, under its key.
func (h *Holds) Resubmission(ctx context.Context, id string) (wire.Submission, error) {
	change, err := h.store.Change(ctx, id)
	if err != nil {
		return wire.Submission{}, fmt.Errorf("reading the change %s: %w", id, err)
	}
	return h.changes.Seal(change.Request, change.Actor), nil
}

// Due lists the held changes whose workflows have something to do, whether or not anyone has told them.
func (h *Holds) Due(ctx context.Context) ([]wire.Ticket, error) {
	pending, err := h.store.AllOpenChanges(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the open changes: %w", err)
	}
	var due []wire.Ticket
	for _, change := range pending {
		if !change.Held {
			continue
		}
		record, err := h.store.ClusterByUID(ctx, change.ClusterUID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return due, fmt.Errorf("reading cluster %s: %w", change.Cluster, err)
		}
		standing, err := changes.StandingOf(ctx, h.store.Queries, record, change, time.Now())
		if err != nil {
			return due, err
		}
		if change.Waiting == nil || change.Waiting.String() != standing.Waiting.String() {
			due = append(due, changes.TicketOf(change))
		}
	}
	return due, nil
}
