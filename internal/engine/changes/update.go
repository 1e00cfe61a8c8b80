package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/engine/notify"
	"caravan/internal/plan"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// ErrFinished stops an attempt that has outlived its change.
var ErrFinished = errors.New("the change has already ended")

// Update is a transaction on a change and its cluster.
type Update struct {
	store.Queries
	Change  store.Change
	Cluster store.Cluster
	// clusterGone is set when the cluster has no record, or is to lose it.
	clusterGone bool
	notifier    *notify.Notifier
	// posted is set when a notice waits for the commit.
	posted bool
}

// Update reads a change and its cluster afresh, lets edit alter them, and saves both.
func (r *Recorder) Update(ctx context.Context, of store.Change, edit func(*Update) error) error {
	defer r.watchers.wake(of.ID)
	var events []wire.Event
	var posted bool
	err := r.store.Write(ctx, of.Ref().LifecycleID(), func(q store.Queries) error {
		u, err := r.beginUpdate(ctx, q, of)
		if err != nil {
			return err
		}
		before := *u
		if err := edit(u); err != nil {
			return err
		}
		events = u.eventsSince(before)
		// The verification of a backup tells of its own failure.
		if hasFailed(u.Change.Change) && !u.Change.Request.Trial {
			if err := u.post(ctx, failureNotice(u.Change.Change)); err != nil {
				return err
			}
		}
		posted = u.posted
		return u.save(ctx)
	})
	if err != nil {
		return err
	}
	if posted {
		r.notifier.Wake()
	}
	r.bus.Publish(of.Project, events...)
	return nil
}

func (r *Recorder) beginUpdate(ctx context.Context, q store.Queries, of store.Change) (*Update, error) {
	change, err := q.Change(ctx, of.ID)
	if err != nil {
		return nil, fmt.Errorf("reading the change %s: %w", of.ID, err)
	}
	if change.Finished() {
		return nil, ErrFinished
	}
	record, err := q.ClusterByUID(ctx, of.ClusterUID)
	gone := errors.Is(err, store.ErrNotFound)
	if err != nil && !gone {
		return nil, fmt.Errorf("reading cluster %s: %w", of.Cluster, err)
	}
	return &Update{Queries: q, Change: change, Cluster: record, clusterGone: gone, notifier: r.notifier}, nil
}

func (u *Update) post(ctx context.Context, notice wire.Notice) error {
	u.posted = true
	return u.notifier.Post(ctx, u.Queries, notice)
}

func (u *Update) save(ctx context.Context) error {
	if err := u.SaveChange(ctx, u.Change); err != nil {
		return err
	}
	if u.clusterGone {
		return u.DeleteCluster(ctx, u.Change.ClusterUID)
	}
	return u.SaveCluster(ctx, u.Cluster)
}

// PlanOwner reads the change whose plan this one carries out: this one itself, or the stuck one that it retries.
func (u *Update) PlanOwner(ctx context.Context) (store.Change, error) {
	return u.Queries.Change(ctx, u.Change.PlanOf)
}

// Log adds a line to the change's log, unless another batch or attempt has just added the same.
func (u *Update) Log(ctx context.Context, phase wire.Phase, message string) error {
	last := u.Change.LastProgress
	if last.Phase == phase && last.Message == message {
		return nil
	}
	u.Change.Phase = phase
	u.Change.LastProgress = wire.Progress{Sequence: last.Sequence + 1, Time: time.Now().UTC(), Phase: phase, Message: message}
	return u.AddProgress(ctx, u.Change.ID, u.Change.LastProgress)
}

// Warn adds the warnings that the change does not have yet.
func (u *Update) Warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(u.Change.Warnings, warning) {
			u.Change.Warnings = append(u.Change.Warnings, warning)
		}
	}
}

// Announce logs what is being done, and makes it the cluster's status.
func (u *Update) Announce(ctx context.Context, phase wire.Phase, message string) error {
	status := phase.Status()
	if wire.KindOf(u.Change.Kind).Deletes() {
		status = wire.StatusDeleting
	}
	u.setStatus(status, message)
	return u.Log(ctx, phase, message)
}

func (u *Update) setStatus(status, description string) {
	u.Cluster.Status, u.Cluster.StatusDescription = status, description
}

// SaveDraft keeps a cluster that has no revision yet as revision 0, with those of its nodes that exist, so that it can be shown.
func (u *Update) SaveDraft(ctx context.Context, target plan.Revision, nodes map[string]store.Node) error {
	if u.Cluster.Revision > 0 {
		return nil
	}
	target.Number = 0
	target.Cluster = target.Cluster.Clone()
	for g := range target.Cluster.NodeGroups {
		group := &target.Cluster.NodeGroups[g]
		group.Instances = existingInstances(group.Instances, nodes)
	}
	u.Cluster.PluginName, u.Cluster.PluginVersion = target.Cluster.PluginName, target.Cluster.PluginVersion
	u.Cluster.NodeCount = len(nodes)
	return u.SaveRevision(ctx, u.Cluster.UID, target)
}

func existingInstances(planned []cluster.Instance, nodes map[string]store.Node) []cluster.Instance {
	var existing []cluster.Instance
	for _, instance := range planned {
		if node, exists := nodes[instance.Name]; exists {
			instance.IP, instance.Root = node.Address, node.Root
			existing = append(existing, instance)
		}
	}
	return existing
}
