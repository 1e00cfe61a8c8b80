// Package activities holds every side effect of Caravan's workflows. Each activity is a thin call into the engine.
package activities

import (
	"context"
	"errors"
	"strings"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"caravan/internal/engine"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/jobs"
	"caravan/internal/engine/templates"
	"caravan/internal/engine/trials"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// ErrorRefused is the type of the error for bad input. Its details are a problem.List, and whether the cause is wire.ErrBusy.
const ErrorRefused = "Refused"

const admitAttempts = 5

// Activities is registered with a worker; its methods are the activities.
type Activities struct {
	Engine    *engine.Engine
	Library   *templates.Library
	Trials    *trials.Trials
	Transient jobs.Transient
	Queues    Queues
	// Faults, if set, can make a phase fail or hang, for drills.
	Faults Faults
}

// Admit records a request as a queued change.
func (a *Activities) Admit(ctx context.Context, cluster wire.ClusterRef, submission wire.Submission) (wire.Ticket, error) {
	ticket, err := a.Engine.Changes.Admit(ctx, cluster, submission)
	// The lifecycle takes up no other change while a request is being admitted, so one that keeps failing is given up.
	_, refused := problem.From(err)
	mayPass := ctx.Err() != nil || errors.Is(err, store.ErrAway) || activity.GetInfo(ctx).Attempt < admitAttempts
	if err != nil && !refused && !mayPass {
		err = problem.New("the request cannot be recorded: "+err.Error(), "send it again")
	}
	return ticket, classify(err)
}

// FindOpenChanges lists the changes that an earlier, terminated lifecycle left unfinished.
func (a *Activities) FindOpenChanges(ctx context.Context, cluster wire.ClusterRef) ([]wire.Ticket, error) {
	return a.Engine.Changes.FindOpenChanges(ctx, cluster)
}

// Plan validates a change and freezes its plan.
func (a *Activities) Plan(ctx context.Context, task wire.Task) (outline wire.Outline, err error) {
	err = a.perform(ctx, task, func(ctx context.Context, task wire.Task) (err error) {
		outline, err = a.Engine.Runner.Plan(ctx, task)
		return err
	})
	return outline, err
}

// Spawn acquires a batch of new nodes.
func (a *Activities) Spawn(ctx context.Context, task wire.Task) error {
	return a.perform(ctx, task, a.Engine.Runner.Spawn)
}

// AwaitAgents waits for a batch of new agents.
func (a *Activities) AwaitAgents(ctx context.Context, task wire.Task) error {
	return a.perform(ctx, task, a.Engine.Runner.AwaitAgents)
}

// BindAddresses completes the plan with the new nodes' addresses.
func (a *Activities) BindAddresses(ctx context.Context, task wire.Task) (outline wire.Outline, err error) {
	err = a.perform(ctx, task, func(ctx context.Context, task wire.Task) (err error) {
		outline, err = a.Engine.Runner.BindAddresses(ctx, task)
		return err
	})
	return outline, err
}

// RunSteps carries out a batch of one stage.
func (a *Activities) RunSteps(ctx context.Context, task wire.Task) error {
	return a.perform(ctx, task, a.Engine.Runner.RunSteps)
}

// UndoSteps takes back a batch of one stage.
func (a *Activities) UndoSteps(ctx context.Context, task wire.Task) error {
	return a.perform(ctx, task, a.Engine.Runner.UndoSteps)
}

// Release removes a batch of nodes.
func (a *Activities) Release(ctx context.Context, task wire.Task) error {
	return a.perform(ctx, task, a.Engine.Runner.Release)
}

// Finish records how a change ended.
func (a *Activities) Finish(ctx context.Context, ending wire.Ending) (wire.Outcome, error) {
	if err := checkCaller(ctx, ending.Change); err != nil {
		return wire.Outcome{}, err
	}
	return a.Engine.Changes.Finish(ctx, ending)
}

// checkCaller keeps a workflow that was started by hand from working on a change beside that change's own.
// The ids of its own are the lifecycle's, the change's and those of its scripts, and each begins like the next.
func checkCaller(ctx context.Context, change string) error {
	caller := activity.GetInfo(ctx).WorkflowExecution.ID
	if strings.HasPrefix(change+"/", caller+"/") || strings.HasPrefix(caller, change+"/") {
		return nil
	}
	cause := "the workflow " + problem.Quote(caller) + " is not that of the change " + problem.Quote(change)
	return classify(problem.New(cause, "ask the cluster's lifecycle for changes"))
}

func (a *Activities) perform(ctx context.Context, task wire.Task, work func(context.Context, wire.Task) error) error {
	if err := checkCaller(ctx, task.Change); err != nil {
		return err
	}
	// The id is cluster/PROJECT/NAME/..., unless somebody has made it up.
	parts := strings.Split(task.Change, "/")
	return a.performOn(ctx, parts[min(2, len(parts)-1)], task.Phase, func() error { return work(ctx, task) })
}

func (a *Activities) performOn(ctx context.Context, cluster string, phase wire.Phase, work func() error) error {
	return attempt(ctx, func() error {
		err := work()
		if err == nil {
			err = a.Faults.check(ctx, cluster, phase)
		}
		return classify(err)
	})
}

// classify keeps Temporal from retrying what would only fail again.
func classify(err error) error {
	if problems, ok := problem.From(err); ok {
		isBusy := errors.Is(err, wire.ErrBusy)
		return temporal.NewNonRetryableApplicationError(wire.Abridge(problems.Error(), 2000), ErrorRefused, nil, problems, isBusy)
	}
	if errors.Is(err, changes.ErrFinished) {
		return temporal.NewNonRetryableApplicationError(err.Error(), "ChangeEnded", nil)
	}
	if failure, ok := errors.AsType[*wire.Failure](err); ok {
		return temporal.NewNonRetryableApplicationError(failure.Error(), "StepFailed", nil)
	}
	if failure, ok := errors.AsType[*plugin.Error](err); ok {
		return temporal.NewNonRetryableApplicationError(failure.Error(), "PluginFailed", nil)
	}
	return err
}
