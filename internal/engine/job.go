package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"caravan/internal/plan"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// job is a change with its plan, as one activity sees it.
type job struct {
	*fleet
	change store.Change
	plan   *plan.Plan
}

func (e *Engine) load(ctx context.Context, id string) (*job, error) {
	change, err := e.Store.Change(ctx, id)
	if err != nil {
		return nil, err
	}
	p, err := e.Store.Plan(ctx, change.PlanOf)
	if err != nil {
		return nil, fmt.Errorf("reading the plan of %s: %w", id, err)
	}
	nodes, err := e.fleetOf(ctx, change.ClusterUID, &p.From.Cluster, &p.To.Cluster)
	return &job{fleet: nodes, change: change, plan: p}, err
}

func (j *job) announce(ctx context.Context, phase wire.Phase, message string) error {
	return j.update(ctx, j.change, func(u *update) error { return u.announce(phase, message) })
}

// reach announces a stage, and records that it has begun and that all later ones have not, or are undone.
func (j *job) reach(ctx context.Context, task wire.Task, message string) error {
	return j.update(ctx, j.change, func(u *update) (err error) {
		if j.change.PlanOf == j.change.ID {
			u.change.Reached = task.Stage + 1
			return u.announce(task.Phase, message)
		}
		stuck, err := u.Change(ctx, j.change.PlanOf)
		if err != nil {
			return err
		}
		stuck.Reached = task.Stage + 1
		return errors.Join(u.SaveChange(ctx, stuck), u.announce(task.Phase, message))
	})
}

// recordFailure keeps the first failure of a change, with the output that the error itself leaves out.
func (j *job) recordFailure(ctx context.Context, phase wire.Phase, err error) error {
	failure, ok := errors.AsType[*wire.Failure](err)
	if !ok || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	failure.Phase = phase
	return cmp.Or(j.update(ctx, j.change, func(u *update) error {
		u.change.Failure = cmp.Or(u.change.Failure, failure)
		return u.log(phase, "failed: "+failure.Error())
	}), err)
}
