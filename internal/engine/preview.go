package engine

import (
	"context"
	"errors"

	"caravan/internal/plan"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// ErrBusy means that a request is sound, but that its plan depends on a change that is still under way.
var ErrBusy = errors.New("another change of this cluster is under way")

// Preview says what a request would do, and changes nothing.
func (e *Engine) Preview(ctx context.Context, ref wire.ClusterRef, request wire.Request) (*wire.Preview, error) {
	record, err := e.Record(ctx, ref)
	if errors.Is(err, store.ErrNotFound) && request.Cluster != nil {
		record = newCluster(ref, request.Cluster)
	} else if err != nil {
		return nil, err
	}
	if err := e.checkIdle(ctx, record, request); err != nil {
		return nil, err
	}
	p, err := e.draft(ctx, &record, request, nil)
	if err == nil {
		err = checkRequest(ref, request)
	}
	if err != nil {
		return nil, err
	}
	preview := p.Preview()
	preview.Cluster, preview.Revision, preview.Changed = ref.Name, record.Revision, preview.Changed || !converges(request)
	if p.Then != nil {
		sequel, err := e.draftSequel(ctx, &record, p)
		if err != nil {
			return nil, err
		}
		preview.Then = sequel.Preview()
	}
	return preview, nil
}

// converges is true of the requests that have nothing to do when the cluster is already as they ask.
func converges(request wire.Request) bool {
	return request.Kind != wire.KindDelete && request.Kind != wire.KindRetry && request.Kind != wire.KindAbandon
}

func (e *Engine) checkIdle(ctx context.Context, record store.Cluster, request wire.Request) error {
	open, err := e.Store.OpenChanges(ctx, record.UID)
	if err != nil || len(open) == 0 || request.Kind == wire.KindDelete {
		return err
	}
	if err := checkAdmissible(ctx, e.Store.Queries, record, request); err != nil {
		return err
	}
	if request.Cluster != nil {
		from, err := e.currentRevision(ctx, record)
		if err != nil {
			return err
		}
		if _, err := e.aim(ctx, record.Project, &plan.Plan{From: from}, request); err != nil {
			return err
		}
	}
	return ErrBusy
}
