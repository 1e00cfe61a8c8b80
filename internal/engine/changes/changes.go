// Package changes keeps the record of each change: it admits a request, notes the progress, and records the end.
package changes

import (
	"context"
	"errors"
	"fmt"

	"caravan/internal/engine/bus"
	"caravan/internal/engine/notify"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Notes tells a cluster's nodes of its revision.
type Notes interface {
	Leave(ctx context.Context, clusterUID string) error
}

// Recorder writes the records of changes, and publishes what happens to them.
type Recorder struct {
	store    *store.Store
	bus      *bus.Bus
	notes    Notes
	notifier *notify.Notifier

	watchers watchers
}

// New returns a recorder.
func New(records *store.Store, events *bus.Bus, notes Notes, notifier *notify.Notifier) *Recorder {
	return &Recorder{store: records, bus: events, notes: notes, notifier: notifier}
}

// FindOpenChanges lists a cluster's queue, for a lifecycle that starts after an earlier one was ended from outside.
func (r *Recorder) FindOpenChanges(ctx context.Context, ref wire.ClusterRef) ([]wire.Ticket, error) {
	record, err := r.store.Cluster(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading cluster %s: %w", ref.Name, err)
	}
	open, err := r.store.OpenChanges(ctx, record.UID)
	if err != nil {
		return nil, fmt.Errorf("listing the open changes of cluster %s: %w", ref.Name, err)
	}
	var tickets []wire.Ticket
	for _, change := range open {
		tickets = append(tickets, TicketOf(change))
	}
	return tickets, nil
}

// History lists the changes of the newest cluster of a name, even after it has been deleted.
func (r *Recorder) History(ctx context.Context, ref wire.ClusterRef) ([]store.Change, error) {
	latest, err := r.store.LatestChange(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		return nil, r.store.NoSuchCluster(ctx, ref)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the last change of cluster %s: %w", ref.Name, err)
	}
	return r.store.Changes(ctx, latest.ClusterUID)
}

// TicketOf is a change as its workflows know it.
func TicketOf(c store.Change) wire.Ticket {
	return wire.Ticket{
		ID: c.ID, Cluster: c.Ref(), Kind: c.Kind, Summary: c.Summary, Known: c.State != wire.StateQueued, Held: c.Held, WasHeld: c.WasHeld,
	}
}
