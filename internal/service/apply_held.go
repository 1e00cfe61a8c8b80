package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"caravan/internal/document"
	"caravan/internal/store"
	"caravan/internal/template"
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
		case planned.request.Replaces(earlier.Request):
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

// replacedChanges lists those that wait, and that this apply would withdraw for another plan.
func (a *application) replacedChanges(ctx context.Context) (replaced []store.Change, _ error) {
	for _, planned := range slices.Concat(a.clusters, a.doomed, a.leavers()) {
		held, err := a.heldChanges(ctx, planned.name())
		if err != nil {
			return nil, err
		}
		for _, earlier := range held {
			deletesToo := earlier.Kind == wire.KindDelete && planned.request.Kind == wire.KindDelete
			hasThisPlan := planned.preview != nil && earlier.Request.IfPlan == planned.preview.Digest
			if planned.request.Replaces(earlier.Request) && !deletesToo && !hasThisPlan {
				replaced = append(replaced, earlier)
			}
		}
	}
	return replaced, nil
}

// leavers are the clusters that leave the set and stay. Submitting one only withdraws what the set has left waiting.
func (a *application) leavers() (leavers []*plannedCluster) {
	for _, member := range a.lost() {
		if member.Kind == template.KindClusterFile && member.WhyItStays != "" {
			leavers = append(leavers, &plannedCluster{cluster: member.Name, request: wire.Request{Set: a.request.Set}, preview: &wire.Preview{}})
		}
	}
	return leavers
}

func (a *application) withdraw(ctx context.Context, earlier store.Change) error {
	noteChange(ctx, earlier.Change)
	const reason = "a later apply has taken its place"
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
