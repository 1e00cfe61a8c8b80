// Package reaction does the work of the reactors: it loads formulas, passes events on, runs passes and carries out actions.
package reaction

import (
	"context"

	"caravan/internal/bus"
	"caravan/internal/engine"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Reactors serves the reactors of all projects.
type Reactors struct{ Engine *engine.Engine }

// Deliver logs a group of events.
func (r *Reactors) Deliver(ctx context.Context, project string, group []bus.Parcel) (bool, error) {
	var events []wire.Event
	for _, parcel := range group {
		events = append(events, parcel.Events...)
	}
	return false, r.Engine.Store.Write(ctx, store.EventSubject(project), func(q store.Queries) error { return q.AppendEvents(ctx, project, events) })
}

// AwaitRoom has nothing to wait for.
func (r *Reactors) AwaitRoom(context.Context, string) {}
