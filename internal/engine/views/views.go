// Package views shows clusters as users ask for them. It changes nothing.
package views

import (
	"context"
	"errors"
	"fmt"

	"caravan/internal/cluster"
	"caravan/internal/engine/fleet"
	"caravan/internal/engine/watch"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Views reads the clusters of all projects.
type Views struct {
	store   *store.Store
	fleets  *fleet.Fleets
	watcher *watch.Watcher
	plugins *plugin.Registry
}

// New returns the views.
func New(records *store.Store, fleets *fleet.Fleets, watcher *watch.Watcher, plugins *plugin.Registry) *Views {
	return &Views{store: records, fleets: fleets, watcher: watcher, plugins: plugins}
}

// Show returns a cluster, and with live its health at this moment.
func (v *Views) Show(ctx context.Context, ref wire.ClusterRef, live bool) (wire.ClusterView, error) {
	record, revision, err := v.store.FindWithRevision(ctx, ref)
	if err != nil {
		return wire.ClusterView{}, err
	}
	view := wire.ClusterView{Cluster: revision.Cluster, ClusterState: record.ClusterState, TemplateCopies: revision.Templates}
	if view.Held, err = v.held(ctx, record); err != nil || record.Revision == 0 {
		return view, err
	}
	view.Endpoints, view.Try = revision.Layout.Endpoints, revision.Layout.Try
	view.CARotation = revision.Generations.Rotation
	if live {
		view.Health = v.fleets.Health(ctx, record.UID, &revision)
		if _, err := v.watcher.Complete(ctx, record, &revision, view.Health); err != nil {
			view.Health.Status = plugin.Red
			view.Health.Checks = append(view.Health.Checks, plugin.Check{Name: "store", Status: plugin.Red, Detail: err.Error()})
		}
	}
	return view, nil
}

func (v *Views) held(ctx context.Context, record store.Cluster) (held []wire.Change, _ error) {
	waiting, err := v.store.WaitingChanges(ctx, record.UID)
	for _, change := range waiting {
		held = append(held, change.Change)
	}
	return held, err
}

// Spec returns a revision as a file that applies again; number 0 means the current one.
// An earlier revision names its images, which it may have chosen by tags.
func (v *Views) Spec(ctx context.Context, ref wire.ClusterRef, number int) (cluster.Cluster, error) {
	record, current, err := v.store.FindWithRevision(ctx, ref)
	if err != nil || number == 0 || number == record.Revision {
		return current.Spec, err
	}
	earlier, err := v.store.Revision(ctx, record.UID, number)
	if errors.Is(err, store.ErrNotFound) {
		message := fmt.Sprintf("cluster %s has no revision %d; its newest is %d", ref.Name, number, record.Revision)
		err = store.NotFoundError{Message: message}
	}
	for i, group := range earlier.Spec.NodeGroups {
		if resolved := earlier.Cluster.Group(group.Name); resolved != nil && earlier.Spec.DefaultImage == "" {
			earlier.Spec.NodeGroups[i].Image = resolved.Image
		}
	}
	return earlier.Spec, err
}

// TemplateCopies returns the templates that a cluster has kept, if it exists.
func (v *Views) TemplateCopies(ctx context.Context, ref wire.ClusterRef) (template.Copies, error) {
	record, err := v.store.Cluster(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	revision, err := v.store.CurrentRevision(ctx, record)
	return revision.Templates, err
}
