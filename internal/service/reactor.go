package service

import (
	"context"
	"encoding/json"
	"time"

	"caravan/internal/engine/bus"
	"caravan/internal/engine/reactors"
	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/reactor/eval"
)

// Reactor is a project's reactor, and the events that it hears.
type Reactor struct {
	store    *store.Store
	reactors *reactors.Reactors
	bus      *bus.Bus
	ui       wire.WebUI
}

// Status describes the reactor, even if there is none.
func (r *Reactor) Status(ctx context.Context, who Caller) (wire.ReactorStatus, error) {
	status, err := r.reactors.Status(ctx, who.Project)
	if status.WorkflowID != "" {
		status.UIURL = wire.WebUI{URL: r.ui.URL, Namespace: status.Namespace}.Link(status.WorkflowID)
	}
	return status, err
}

// Load loads formulas, or checks them. They run commands on any node of the project, and a load reads the worker's files.
func (r *Reactor) Load(ctx context.Context, who Caller, source wire.ReactorLoad) (wire.ReactorProgram, error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return wire.ReactorProgram{}, err
	}
	return r.reactors.Load(ctx, who.Project, source)
}

// Unload removes the reactor and its registers.
func (r *Reactor) Unload(ctx context.Context, who Caller) error {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return err
	}
	return r.reactors.Unload(ctx, who.Project)
}

// SetPaused holds the reactor's actions back, or lets them fire again.
func (r *Reactor) SetPaused(ctx context.Context, who Caller, paused bool) (wire.ReactorStatus, error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return wire.ReactorStatus{}, err
	}
	if err := r.reactors.SetPaused(ctx, who.Project, paused); err != nil {
		return wire.ReactorStatus{}, err
	}
	status, err := r.Status(ctx, who)
	if err != nil {
		// What was asked for is done, even while Temporal is away.
		status.Failure = err.Error()
	}
	return status, nil
}

// Registers returns the registers, or what the file.save of a name last wrote.
func (r *Reactor) Registers(ctx context.Context, who Caller, saved string) (json.RawMessage, error) {
	if saved != "" {
		return r.reactors.Saved(ctx, who.Project, saved)
	}
	return r.reactors.Registers(ctx, who.Project)
}

// Explain says how each state fared in the last pass.
func (r *Reactor) Explain(ctx context.Context, who Caller) ([]eval.Explanation, error) {
	return r.reactors.Explain(ctx, who.Project)
}

// Actions lists the newest actions, newest first.
func (r *Reactor) Actions(ctx context.Context, who Caller, limit int) ([]wire.Action, error) {
	return r.store.Actions(ctx, who.Project, limit)
}

// SendEvents returns once a batch is stored, or bus.ErrFull.
func (r *Reactor) SendEvents(ctx context.Context, who Caller, batch wire.EventBatch) (wire.EventReceipt, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return wire.EventReceipt{}, err
	}
	if err := batch.Stamp(time.Now()); err != nil {
		return wire.EventReceipt{}, err
	}
	if len(batch.Events) == 0 {
		return wire.EventReceipt{}, nil
	}
	// No token can use up the sequence numbers of another.
	if batch.Sender != "" {
		batch.Sender = "token/" + who.Name + "/" + batch.Sender
	}
	err := r.bus.Send(ctx, who.Project, bus.Parcel{EventBatch: batch, Wake: true})
	return wire.EventReceipt{Accepted: len(batch.Events)}, err
}

// LastEvents returns the newest events whose tags match a pattern, oldest first.
func (r *Reactor) LastEvents(ctx context.Context, who Caller, pattern string, count int) (wire.EventPage, error) {
	return r.reactors.LastEvents(ctx, who.Project, eval.Matcher(pattern), count)
}

// EventsAfter returns the next events after a position in the log. While there are none, it waits up to a limit.
func (r *Reactor) EventsAfter(
	ctx context.Context, who Caller, pattern string, position int64, limit time.Duration,
) (wire.EventPage, error) {
	return r.reactors.EventsAfter(ctx, who.Project, eval.Matcher(pattern), position, limit)
}
