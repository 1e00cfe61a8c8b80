package dispatch

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"caravan/activities"
	"caravan/internal/packed"
	"caravan/internal/reaction"
	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/reactor/eval"
	"caravan/workflows"
)

// callTimeout ends a call to a server or worker that has died, so that it can be made again.
const callTimeout = 10 * time.Second

// Reactors calls the Reactor workflows. Its client is for their namespace.
type Reactors struct{ Temporal client.Client }

// Signal hands a delivery to a reactor, which it starts if need be.
func (r Reactors) Signal(ctx context.Context, project string, delivery reaction.Delivery) error {
	return r.signal(ctx, reaction.State{Project: project}, delivery)
}

// Seed starts a reactor with the memory of another. It leaves one that is running as it is.
func (r Reactors) Seed(ctx context.Context, project string, memory eval.Memory) error {
	return r.signal(ctx, reaction.State{Project: project, Memory: memory}, reaction.Delivery{})
}

func (r Reactors) signal(ctx context.Context, start reaction.State, delivery reaction.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	state, stateErr := activities.Pack(start)
	events, eventsErr := activities.Pack(delivery)
	if err := errors.Join(stateErr, eventsErr); err != nil {
		return err
	}
	options := workflows.StartOptions(wire.ReactorID(start.Project), "Reactor of project "+start.Project)
	options.TaskQueue = wire.ReactorQueue
	_, err := r.Temporal.SignalWithStartWorkflow(ctx, options.ID, wire.SignalEvents, events, options, wire.WorkflowReactor, state)
	return err
}

// Progress answers once the reactor has taken in every signal so far.
func (r Reactors) Progress(ctx context.Context, project string) (progress reaction.Progress, err error) {
	err = r.query(ctx, project, wire.QueryProgress, &progress)
	return progress, err
}

// Memory returns the registers, and all else that lasts between passes.
func (r Reactors) Memory(ctx context.Context, project string) (memory eval.Memory, err error) {
	err = r.query(ctx, project, wire.QueryMemory, &memory)
	return memory, err
}

func (r Reactors) query(ctx context.Context, project, name string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := r.Temporal.QueryWorkflow(ctx, wire.ReactorID(project), "", name)
	if isMissing(err) {
		return store.ErrNotFound
	}
	var raw converter.RawValue
	if err == nil {
		err = answer.Get(&raw)
	}
	if err != nil {
		return err
	}
	return packed.Unmarshal(raw.Payload().GetData(), into)
}

// Stop ends a reactor, and its registers with it.
func (r Reactors) Stop(ctx context.Context, project string) error {
	if err := r.Temporal.TerminateWorkflow(ctx, wire.ReactorID(project), "", "unloaded"); !isMissing(err) {
		return err
	}
	return nil
}

func isMissing(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}
