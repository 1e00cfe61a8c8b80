package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// lookUp finds a cluster with its revision, which is a draft until the cluster has been Active.
func (e *Engine) lookUp(ctx context.Context, ref wire.ClusterRef) (store.Cluster, plan.Revision, error) {
	record, err := e.Record(ctx, ref)
	if err != nil {
		return record, plan.Revision{}, err
	}
	revision, err := e.Store.Revision(ctx, record.UID, record.Revision)
	if errors.Is(err, store.ErrNotFound) {
		revision.Cluster, err = cluster.Cluster{Name: record.Name, PluginName: record.PluginName, PluginVersion: record.PluginVersion}, nil
	}
	return record, revision, err
}

// Show returns a cluster, and with live its health at this moment.
func (e *Engine) Show(ctx context.Context, ref wire.ClusterRef, live bool) (wire.ClusterView, error) {
	record, revision, err := e.lookUp(ctx, ref)
	view := wire.ClusterView{Cluster: revision.Cluster, ClusterState: record.ClusterState}
	if err == nil && record.Revision > 0 {
		view.Endpoints, view.Try = revision.Layout.Endpoints, revision.Layout.Try
		if live {
			view.Health = e.health(ctx, record.UID, &revision)
		}
	}
	return view, err
}

// Spec returns a revision as a file that applies again; number 0 means the current one.
// An earlier revision names its images, which it may have chosen by tags.
func (e *Engine) Spec(ctx context.Context, ref wire.ClusterRef, number int) (cluster.Cluster, error) {
	record, current, err := e.lookUp(ctx, ref)
	if err != nil || number == 0 || number == record.Revision {
		return current.Spec, err
	}
	earlier, err := e.Store.Revision(ctx, record.UID, number)
	if errors.Is(err, store.ErrNotFound) {
		err = NotFoundError{fmt.Sprintf("cluster %s has no revision %d; its newest is %d", ref.Name, number, record.Revision)}
	}
	for i, group := range earlier.Spec.NodeGroups {
		if resolved := earlier.Cluster.Group(group.Name); resolved != nil && earlier.Spec.DefaultImage == "" {
			earlier.Spec.NodeGroups[i].Image = resolved.Image
		}
	}
	return earlier.Spec, err
}

// TemplateCopies returns the templates that a cluster has kept, if it exists.
func (e *Engine) TemplateCopies(ctx context.Context, ref wire.ClusterRef) (template.Copies, error) {
	record, err := e.Store.Cluster(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	revision, err := e.currentRevision(ctx, record)
	return revision.Templates, err
}

// Credentials returns the files that a client of the cluster needs.
func (e *Engine) Credentials(ctx context.Context, ref wire.ClusterRef) (map[string]string, error) {
	record, revision, err := e.lookUp(ctx, ref)
	if err != nil {
		return nil, err
	}
	if len(revision.Layout.Credentials) == 0 || record.Revision == 0 {
		return nil, NotFoundError{"cluster " + ref.Name + " has no credentials: its clients need none"}
	}
	vault, err := secret.Open(ctx, e.Store, record.UID)
	if err != nil {
		return nil, err
	}
	return secret.Resolve(ctx, vault, cluster.Instance{}, revision.Layout.Credentials)
}

// History lists the changes of the newest cluster of a name, even after it has been deleted.
func (e *Engine) History(ctx context.Context, ref wire.ClusterRef) ([]store.Change, error) {
	latest, err := e.Store.LatestChange(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		err = e.noSuchCluster(ctx, ref)
	}
	if err != nil {
		return nil, err
	}
	return e.Store.Changes(ctx, latest.ClusterUID)
}

// Follow returns a change and its log after a sequence number. While there is nothing new, it waits up to patience.
func (e *Engine) Follow(ctx context.Context, id string, after int, patience time.Duration) (wire.ChangeProgress, error) {
	const pollInterval = 500 * time.Millisecond
	for deadline := time.Now().Add(patience); ; {
		woken := e.watchers.next(id)
		change, err := e.Store.Change(ctx, id)
		if err != nil || change.Finished() {
			e.watchers.wake(id)
		}
		if err != nil {
			return wire.ChangeProgress{}, err
		}
		if change.Finished() || change.LastProgress.Sequence > after || !time.Now().Before(deadline) {
			progress, err := e.Store.Progress(ctx, id, after)
			return wire.ChangeProgress{Change: change.Change, Progress: progress}, err
		}
		select {
		case <-woken:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return wire.ChangeProgress{}, ctx.Err()
		}
	}
}
