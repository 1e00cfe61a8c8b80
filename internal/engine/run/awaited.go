package run

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"caravan/internal/engine/changes"
	"caravan/internal/engine/draft"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// awaitOthers waits for the changes that an apply has put before this one, and refuses it unless they have succeeded.
// They were all admitted earlier, so none of them can be waiting for this one.
func (r *Runner) awaitOthers(ctx context.Context, change store.Change) error {
	for _, awaited := range change.Request.After {
		err := r.changes.Update(ctx, change, func(u *changes.Update) error {
			return u.Log(ctx, wire.PhaseValidate, "wait for cluster "+awaited.Cluster)
		})
		if err != nil {
			return err
		}
		ended, err := r.changes.AwaitEnd(ctx, awaited.Change)
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", awaited.Change, err)
		}
		if ended.State != wire.StateSucceeded && ended.State != wire.StateUnchanged {
			state := strings.ReplaceAll(ended.State, "_", " ")
			cause := fmt.Sprintf("cluster %s is skipped: it comes after cluster %s, whose change has not succeeded (%s)",
				change.Cluster, awaited.Cluster, state)
			return problem.New(cause, "mend that, then apply both again")
		}
	}
	return nil
}

// propose plans a change, and refuses it unless that is permitted. What a user has agreed to had stand-ins for
// the clusters that changed first. So that plan is made once more and compared, and then the one with the real values.
func (r *Runner) propose(ctx context.Context, record *store.Cluster, request wire.Request, woken []string) (*draft.Proposal, error) {
	if wire.KindOf(request.Kind).Deletes() {
		// Those clusters have had their chance to stop using this one.
		request.After = nil
	}
	hadStandIns := request.IfPlan != "" && len(request.After) > 0
	if hadStandIns {
		if err := r.checkShownPlan(ctx, *record, request); err != nil {
			return nil, err
		}
	}
	proposal, err := r.drafts.Propose(ctx, record, request, woken)
	if err != nil {
		return nil, err
	}
	if hadStandIns {
		proposal.Agree()
	}
	return proposal, proposal.Permit()
}

func (r *Runner) checkShownPlan(ctx context.Context, record store.Cluster, request wire.Request) error {
	for _, awaited := range request.After {
		ended, err := r.changes.AwaitEnd(ctx, awaited.Change)
		if err != nil {
			return err
		}
		other, err := r.store.ClusterByUID(ctx, ended.ClusterUID)
		if err != nil {
			return fmt.Errorf("reading cluster %s: %w", awaited.Cluster, err)
		}
		if other.Revision != ended.ToRevision {
			cause := "the plan is no longer the one that was shown, as cluster " + other.Name + " has changed again"
			return problem.New(cause, "preview it again")
		}
	}
	record.Ordinals = maps.Clone(record.Ordinals)
	shown, err := r.drafts.Propose(ctx, &record, request.WithStandIns(), nil)
	if err != nil {
		return err
	}
	return shown.Permit()
}
