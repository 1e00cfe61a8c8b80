package service

import (
	"context"
	"errors"
	"fmt"

	"caravan/internal/document"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// submit asks for a cluster's change, unless there is nothing to do or that very request is held already.
// So a job that applies the same files again and again voids no approval.
func (a *application) submit(ctx context.Context, planned *plannedCluster) error {
	held, err := a.heldChanges(ctx, planned.name())
	if err != nil {
		return err
	}
	for _, earlier := range held {
		switch {
		case planned.change == nil && planned.mayChange() && earlier.Actor == a.who.Name && sameRequest(earlier.Request, planned.request):
			planned.change = new(a.changes.linked(earlier.Change))
			noteChange(ctx, earlier.Change)
		case a.replaces(earlier):
			if err := a.withdraw(ctx, earlier); err != nil {
				return err
			}
		}
	}
	if planned.change == nil && planned.mayChange() {
		planned.change, err = a.changes.submit(ctx, a.who, planned.name(), planned.request)
	}
	return err
}

// heldChanges lists those of a cluster that may yet start.
func (a *application) heldChanges(ctx context.Context, name string) ([]store.Change, error) {
	record, err := a.store.Cluster(ctx, a.who.cluster(name))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading cluster %s: %w", name, err)
	}
	return a.store.WaitingChanges(ctx, record.UID)
}

// replaces is true of what an earlier apply of the same set has left waiting. The files no longer ask for that.
func (a *application) replaces(earlier store.Change) bool {
	return a.request.Set != "" && earlier.Request.Set == a.request.Set
}

func (a *application) withdraw(ctx context.Context, earlier store.Change) error {
	noteChange(ctx, earlier.Change)
	reason := "a later apply of set " + a.request.Set + " has taken its place"
	if err := a.changes.holds.Withdraw(ctx, earlier, a.who.Name, reason); err != nil {
		return err
	}
	_, err := a.changes.afterDecision(ctx, earlier.ID)
	return err
}

func sameRequest(a, b wire.Request) bool {
	a.Key, b.Key = "", ""
	return document.ValueOf(a) == document.ValueOf(b)
}
