package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/activity"

	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// CreateJobCluster creates the cluster that is only for one job.
func (a *Activities) CreateJobCluster(ctx context.Context, order wire.JobOrder) error {
	return a.persevere(ctx, order, a.Transient.Create)
}

// RunJob starts a job on a node, unless that has been done, and stores its output until it ends.
func (a *Activities) RunJob(ctx context.Context, order wire.JobOrder) error {
	return a.persevere(ctx, order, a.Engine.Jobs.Run)
}

// DeleteJobCluster deletes the cluster that was only for one job.
func (a *Activities) DeleteJobCluster(ctx context.Context, order wire.JobOrder) error {
	return a.persevere(ctx, order, a.Transient.Delete)
}

// CancelJob asks for a job to be stopped.
func (a *Activities) CancelJob(ctx context.Context, order wire.JobOrder) error {
	if err := checkJobCaller(ctx, order); err != nil {
		return err
	}
	_, err := a.Engine.Jobs.Cancel(ctx, order.ID, "its workflow was cancelled")
	return classifyJobError(err)
}

// FinishJob records that a job is over, and says how it went.
func (a *Activities) FinishJob(ctx context.Context, order wire.JobOrder) (wire.JobEnd, error) {
	if err := checkJobCaller(ctx, order); err != nil {
		return wire.JobEnd{}, err
	}
	job, err := a.Engine.Jobs.Finish(ctx, order.ID)
	return wire.JobEnd{State: job.State, ExitCode: job.ExitCode, LeftCluster: job.Leftover != ""}, classifyJobError(err)
}

// persevere counts no failures. The engine puts in the job's record what is final, and the job goes on meanwhile.
func (a *Activities) persevere(ctx context.Context, order wire.JobOrder, work func(context.Context, string) error) error {
	if err := checkJobCaller(ctx, order); err != nil {
		return err
	}
	defer keepAlive(ctx)()
	return classifyJobError(work(ctx, order.ID))
}

// checkJobCaller keeps a workflow that was started by hand from finishing a job beside that job's own.
func checkJobCaller(ctx context.Context, order wire.JobOrder) error {
	if activity.GetInfo(ctx).WorkflowExecution.ID != order.WorkflowID() {
		return classify(problem.New("this is not the workflow of "+problem.Quote(order.ID), "use `caravan job submit`"))
	}
	return nil
}

func classifyJobError(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return classify(problem.New("the job is not on record", "use `caravan job submit`"))
	}
	return err
}
