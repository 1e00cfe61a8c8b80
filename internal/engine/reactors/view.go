package reactors

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
	"caravan/internal/wire/reactorstate"
	"caravan/reactor/eval"
)

// ErrNoAnswer means that a reactor's workflow has not answered a query in time.
var ErrNoAnswer = errors.New("the reactor's workflow does not answer; look at it in Temporal's Web UI")

// Status describes a project's reactor, even if it has none.
func (r *Reactors) Status(ctx context.Context, project string) (wire.ReactorStatus, error) {
	status := wire.ReactorStatus{Project: project, State: wire.ReactorNone}
	progress, progressErr := r.awaitProgress(ctx, project)
	record, err := r.store.Reactor(ctx, project)
	if err != nil {
		return status, unlessMissing(err)
	}
	status.State = wire.ReactorRunning
	if record.Paused {
		status.State = wire.ReactorPaused
	}
	status.ReactorProgram, status.ReactorCounts = record.ReactorProgram, progress.ReactorCounts
	status.WorkflowID = wire.ReactorID(project)
	status.Namespace = r.namespace
	status.Failure, status.Interruption = progress.Failure, record.Interruption
	return status, unlessMissing(progressErr)
}

// awaitProgress outlasts a workflow task that was lost, as when a worker stalls. Temporal repeats one after ten seconds.
func (r *Reactors) awaitProgress(ctx context.Context, project string) (progress reactorstate.Progress, err error) {
	const patience = 15 * time.Second
	wait.Until(ctx, patience, func() bool {
		progress, err = r.progress(ctx, project)
		return !errors.Is(err, ErrNoAnswer)
	})
	return progress, err
}

func (r *Reactors) recall(ctx context.Context, project string) (program, eval.Memory, error) {
	p, err := r.program(ctx, project)
	if err != nil {
		return p, eval.Memory{}, err
	}
	if _, err := r.awaitProgress(ctx, project); err != nil {
		return p, eval.Memory{}, err
	}
	memory, err := r.workflows.Memory(ctx, project)
	return p, memory, err
}

// Registers returns a reactor's registers in Salt's shape.
func (r *Reactors) Registers(ctx context.Context, project string) (json.RawMessage, error) {
	_, memory, err := r.recall(ctx, project)
	return memory.Registers(), err
}

// Explain says how each state fared in the last pass.
func (r *Reactors) Explain(ctx context.Context, project string) ([]eval.Explanation, error) {
	p, memory, err := r.recall(ctx, project)
	if err != nil {
		return nil, err
	}
	return append([]eval.Explanation{}, p.rules.Explain(&memory)...), nil
}

// Saved returns what a file.save last wrote.
func (r *Reactors) Saved(ctx context.Context, project, name string) (json.RawMessage, error) {
	saved, err := r.store.SavedRegisters(ctx, project, name)
	if errors.Is(err, store.ErrNotFound) {
		message := "no file.save has written " + problem.Quote(name) + "; `caravan reactor explain` lists the states"
		err = store.NotFoundError{Message: message}
	}
	return saved, err
}
