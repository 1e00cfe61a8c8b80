// Package actions carries out what a reactor's formulas call for. Each action has a record, so that it is done once.
package actions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"caravan/internal/engine"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/enrol"
	"caravan/internal/engine/fleet"
	"caravan/internal/engine/views"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/reactor/eval"
)

// Actor is who the history says asked for the reactor's changes.
const Actor = changes.ReactorActor

// Changes takes requests for changes of clusters.
type Changes interface {
	Preview(ctx context.Context, cluster wire.ClusterRef, request wire.Request) (*wire.Preview, error)
	// Submit with ifIdle returns wire.ErrBusy rather than wait behind another change.
	Submit(ctx context.Context, cluster wire.ClusterRef, request wire.Request, ifIdle bool) (*wire.Change, error)
}

// Runner carries out the actions of all projects.
type Runner struct {
	store    *store.Store
	fleets   *fleet.Fleets
	keys     *enrol.Keys
	views    *views.Views
	recorder *changes.Recorder
	changes  Changes
	// Jobs is for job.submit.
	Jobs Jobs
}

// New returns a runner that asks for its changes as any caller does.
func New(records *store.Store, parts *engine.Engine, door Changes) *Runner {
	return &Runner{store: records, fleets: parts.Fleets, keys: parts.Keys, views: parts.Views, recorder: parts.Changes, changes: door}
}

// Order is one action, with what its reactor says of it.
type Order struct {
	Project, ID string
	// Sealed is the encrypted eval.Action. It is nil for one that cannot go on, and is only to be ended.
	Sealed []byte
	// Paused skips an action that has not begun.
	Paused bool
	// Webhooks maps names to URLs.
	Webhooks map[string]string
}

// skipped is the outcome of an action that had nothing to do, or for which it was not the moment.
type skipped string

func (s skipped) Error() string { return string(s) }

// attempt is one try at an action.
type attempt struct {
	*Runner
	Order
	action eval.Action
	record store.Action
}

// Run carries out an action unless that has been done, and returns the events of its outcome.
// An error means that it should be tried again.
func (r *Runner) Run(ctx context.Context, order Order) ([]wire.Event, error) {
	a := &attempt{Runner: r, Order: order}
	unreadable := a.unseal()
	earlier, err := r.store.Action(ctx, order.Project, order.ID)
	isNew := errors.Is(err, store.ErrNotFound)
	switch {
	case isNew:
		a.record = a.newRecord()
	case err != nil:
		return nil, fmt.Errorf("reading the action's record: %w", err)
	case earlier.Status != wire.ActionRunning:
		return earlier.Events, nil
	default:
		a.record = earlier
	}

	var outcome error
	switch {
	case unreadable != nil:
		outcome = unreadable
	case isNew && order.Paused:
		outcome = skipped("the reactor is paused")
	default:
		outcome = a.call(ctx)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err := a.finish(ctx, outcome); err != nil {
		return nil, err
	}
	return a.record.Events, nil
}

func (a *attempt) unseal() error {
	if a.Sealed == nil {
		return problem.New("its reactor ended while it ran, so its outcome is unknown", "")
	}
	plain, err := a.store.Unseal(a.ID, a.Sealed)
	if err == nil {
		err = json.Unmarshal(plain, &a.action)
	}
	if err != nil {
		return problem.New("its arguments cannot be read: "+err.Error(), "")
	}
	return nil
}
