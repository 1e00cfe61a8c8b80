package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"caravan/internal/wire"
)

// job sees a job through. Its result is in its record, and each step passes over a job that has one, so nothing here branches on it.
// Cancelling the workflow cancels no step: it has the job stopped, and its cluster is still deleted.
func job(ctx workflow.Context, order wire.JobOrder) (end wire.JobEnd, _ error) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		ctx.Done().Receive(ctx, nil)
		stopping := recording(ctx, "have the job stopped")
		_ = workflow.ExecuteActivity(stopping, do().CancelJob, order).Get(stopping, nil)
	})
	steady, _ := workflow.NewDisconnectedContext(ctx)
	step := func(id, summary string, activity any) error {
		endless := workflow.WithRetryPolicy(working(steady, id, summary), temporal.RetryPolicy{
			InitialInterval: 200 * time.Millisecond, MaximumInterval: 10 * time.Second, NonRetryableErrorTypes: []string{"PanicError"},
		})
		return workflow.ExecuteActivity(endless, activity, order).Get(steady, nil)
	}
	var failure error
	if order.Transient {
		failure = step("create", "create cluster "+order.Cluster.Name, do().CreateJobCluster)
	}
	if failure == nil {
		failure = step("run", "run "+order.ID, do().RunJob)
	}
	if order.Transient {
		failure = cmp.Or(failure, step("delete", "delete cluster "+order.Cluster.Name, do().DeleteJobCluster))
	}
	err := workflow.ExecuteActivity(recording(steady, "record the end"), do().FinishJob, order).Get(steady, &end)
	return end, cmp.Or(failure, err, errorOf(end))
}

// errorOf lets the Web UI show which jobs went wrong.
func errorOf(end wire.JobEnd) error {
	switch {
	case end.LeftCluster:
		return temporal.NewNonRetryableApplicationError("the job's cluster could not be deleted", "ClusterLeft", nil, end)
	case end.State == wire.JobSucceeded:
		return nil
	}
	return temporal.NewNonRetryableApplicationError("the job's state is "+end.State, "JobNotSucceeded", nil, end)
}
