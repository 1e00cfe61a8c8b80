// Package reaction does the work of the reactors: it loads formulas, passes events on, runs passes and carries out actions.
// The store holds a reactor's formulas and whether it is paused. Its workflow holds the State.
package reaction

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"caravan/internal/bus"
	"caravan/internal/engine"
	"caravan/internal/store"
	"caravan/internal/wait"
	"caravan/internal/wire"
	"caravan/reactor/eval"
)

// Workflows calls the reactors' workflows. For one that does not exist, a query returns store.ErrNotFound.
type Workflows interface {
	Signal(ctx context.Context, project string, delivery Delivery) error
	Progress(ctx context.Context, project string) (Progress, error)
	Memory(ctx context.Context, project string) (eval.Memory, error)
	Stop(ctx context.Context, project string) error
}

// Lifecycles takes requests for changes.
type Lifecycles interface {
	Submit(context.Context, wire.ClusterRef, wire.Submission) (wire.Ticket, error)
}

// Reactors serves the reactors of all projects.
type Reactors struct {
	// Life ends with the process. An action goes on until then, even if the activity that began it is gone.
	Life       context.Context
	Engine     *engine.Engine
	Workflows  Workflows
	Lifecycles Lifecycles
	// Namespace is the workflows' namespace in Temporal.
	Namespace string
	// SavesDir holds a directory for each project's file.save.
	SavesDir string

	// prepared maps a project to its *program.
	prepared sync.Map
	acting   singleflight.Group
}

// program is a reactor's record and its formulas, ready to run.
type program struct {
	store.Reactor
	*formulas
	rules *eval.Rules
}

var errNone = engine.NotFoundError{Message: "this project has no reactor; start one with `caravan reactor load`"}

func (r *Reactors) record(ctx context.Context, q store.Queries, project string) (store.Reactor, error) {
	record, err := q.Reactor(ctx, project)
	if errors.Is(err, store.ErrNotFound) {
		err = errNone
	}
	return record, err
}

// program reads the record each time, since another worker may have changed it.
func (r *Reactors) program(ctx context.Context, project string) (program, error) {
	record, err := r.record(ctx, r.Engine.Store.Queries, project)
	if err != nil {
		return program{}, err
	}
	cached, _ := r.prepared.Load(project)
	p, _ := cached.(program)
	if p.Version != record.Version {
		p.formulas = &formulas{}
		if err = r.Engine.Store.Formulas(ctx, project, p.formulas); err == nil {
			p.rules, err = eval.Prepare(p.Program)
		}
		if err != nil {
			return program{}, err
		}
		p.Version = p.version()
		r.prepared.Store(project, p)
	}
	p.Reactor = record
	return p, nil
}

// nudge has a reactor make a pass, and starts its workflow if there is none.
func (r *Reactors) nudge(ctx context.Context, project string) error {
	return r.Engine.Bus.Send(ctx, project, bus.Parcel{Nudge: true})
}

// Tend runs for the life of the process. It starts the reactors whose workflows are missing, and forgets old actions.
func (r *Reactors) Tend() {
	for {
		projects, err := r.Engine.Store.ReactorProjects(r.Life)
		for _, project := range projects {
			_, postErr := r.Engine.Bus.Post(project, bus.Parcel{Nudge: true})
			err = errors.Join(err, postErr, r.Engine.Store.ForgetActions(r.Life, project))
		}
		if err != nil && r.Life.Err() == nil {
			slog.Warn("cannot tend the reactors", "error", err)
		}
		if !wait.Sleep(r.Life, 10*time.Minute) {
			return
		}
	}
}
