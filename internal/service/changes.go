package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/engine"
	"caravan/internal/engine/backups"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/draft"
	"caravan/internal/engine/holds"
	"caravan/internal/engine/templates"
	"caravan/internal/engine/views"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Lifecycles calls the workflows that carry out the clusters' changes.
type Lifecycles interface {
	Submit(ctx context.Context, cluster wire.ClusterRef, submission wire.Submission) (wire.Ticket, error)
	Cancel(ctx context.Context, cluster wire.ClusterRef, change string) error
	// Wake has a held change look again at what it waits for.
	Wake(ctx context.Context, ticket wire.Ticket) error
	// Checks says, for each of a project's clusters with open changes, whether they are being worked on.
	Checks(ctx context.Context, project string) ([]plugin.Check, error)
}

// Changes takes requests for changes, and shows what became of them.
type Changes struct {
	store      *store.Store
	recorder   *changes.Recorder
	drafts     *draft.Drafter
	holds      *holds.Holds
	views      *views.Views
	backups    *backups.Backups
	library    *templates.Library
	lifecycles Lifecycles
	ui         wire.WebUI
}

// NewChanges builds the one part that the reactors need too.
func NewChanges(records *store.Store, parts *engine.Engine, library *templates.Library, lifecycles Lifecycles, ui wire.WebUI) *Changes {
	return &Changes{
		store: records, recorder: parts.Changes, drafts: parts.Drafts, backups: parts.Backups, holds: parts.Holds, views: parts.Views,
		library: library, lifecycles: lifecycles, ui: ui,
	}
}

// ChangeRef picks one change of a cluster.
type ChangeRef struct {
	Cluster string
	Number  int
	// UID is the cluster's, in case its name has been used again. By default it is the newest.
	UID string
}

// List returns a cluster's changes, oldest first.
func (c *Changes) List(ctx context.Context, who Caller, name string) ([]wire.Change, error) {
	records, err := c.recorder.History(ctx, who.cluster(name))
	if err != nil {
		return nil, err
	}
	list := make([]wire.Change, len(records))
	for i, record := range records {
		list[i] = c.linked(record.Change)
	}
	return list, nil
}

// Pending returns the project's changes that have not ended, oldest first.
func (c *Changes) Pending(ctx context.Context, who Caller) ([]wire.Change, error) {
	records, err := c.store.AllOpenChanges(ctx)
	list := []wire.Change{}
	for _, record := range records {
		if record.Project == who.Project {
			list = append(list, c.linked(record.Change))
		}
	}
	return list, err
}

// Follow returns a change and its log after a sequence number. While there is nothing new, it waits up to a limit.
func (c *Changes) Follow(ctx context.Context, who Caller, which ChangeRef, after int, limit time.Duration) (wire.ChangeProgress, error) {
	change, err := c.find(ctx, who, which)
	if err != nil {
		return wire.ChangeProgress{}, err
	}
	progress, err := c.recorder.Follow(ctx, change.ID, after, limit)
	progress.Change = c.linked(progress.Change)
	return progress, err
}

// Cancel has a change stop and roll back.
func (c *Changes) Cancel(ctx context.Context, who Caller, which ChangeRef) (wire.Change, error) {
	if err := who.mayTouch(ctx, c.store, which.Cluster); err != nil {
		return wire.Change{}, err
	}
	change, err := c.find(ctx, who, which)
	if err != nil {
		return wire.Change{}, err
	}
	if change.Finished() {
		cause := fmt.Sprintf("change %d has already ended as %s", change.Number, change.State)
		return wire.Change{}, problem.New(cause, "there is nothing to cancel")
	}
	noteChange(ctx, change.Change)
	if change.WasHeld {
		if err := c.holds.Withdraw(ctx, change, who.Name, ""); err != nil {
			return wire.Change{}, err
		}
	}
	if change.Held {
		// It may have joined the queue meanwhile, but then it goes back to its hold, and ends there.
		return c.afterDecision(ctx, change.ID)
	}
	return c.linked(change.Change), c.lifecycles.Cancel(ctx, change.Ref(), change.ID)
}

// Checks says whether the project's open changes are being worked on.
func (c *Changes) Checks(ctx context.Context, who Caller) ([]plugin.Check, error) {
	return c.lifecycles.Checks(ctx, who.Project)
}

func (c *Changes) find(ctx context.Context, who Caller, which ChangeRef) (store.Change, error) {
	ref := who.cluster(which.Cluster)
	if which.UID == "" {
		latest, err := c.store.LatestChange(ctx, ref)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return store.Change{}, fmt.Errorf("finding the last change of cluster %s: %w", ref.Name, err)
		}
		which.UID = latest.ClusterUID
	}
	change, err := c.store.Change(ctx, ref.ChangeID(which.UID, which.Number))
	if errors.Is(err, store.ErrNotFound) {
		return change, notFound("cluster %s has no change %d", problem.Quote(which.Cluster), which.Number)
	}
	return change, err
}

func (c *Changes) linked(change wire.Change) wire.Change {
	change.UIURL = c.ui.Link(change.ID)
	return change
}
