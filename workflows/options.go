package workflows

import (
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"caravan/internal/wire"
)

// These bound how long work lies idle after a worker has died.
const (
	heartbeatTimeout = 5 * time.Second
	// TaskTimeout is the workflow task timeout of every workflow.
	TaskTimeout = 5 * time.Second
)

// working is for activities that change things. They count their own failures, and end their retries themselves.
func working(ctx workflow.Context, id, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		ActivityID: id, Summary: wire.Abridge(summary, 190),
		StartToCloseTimeout: 24 * time.Hour, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval: 200 * time.Millisecond, MaximumInterval: 10 * time.Second,
			// These are for the activity that cannot count, because it panics or kills its worker every time.
			NonRetryableErrorTypes: []string{"PanicError"}, MaximumAttempts: 1000,
		},
	})
}

// recording is for short writes to the store that must happen, however long it is away.
func recording(ctx workflow.Context, summary string) workflow.Context {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: heartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: 10 * time.Second},
	})
}

// child is for a workflow that is cancelled with its parent, and gets the time to clean up.
func child(ctx workflow.Context, id, summary string, cluster wire.ClusterRef) workflow.Context {
	return workflow.WithChildOptions(ctx, childOptions(id, summary, cluster))
}

func childOptions(id, summary string, cluster wire.ClusterRef) workflow.ChildWorkflowOptions {
	return workflow.ChildWorkflowOptions{
		WorkflowID:            id,
		StaticSummary:         summary,
		TypedSearchAttributes: SearchAttributes(cluster),
		WaitForCancellation:   true,
		ParentClosePolicy:     enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
		WorkflowTaskTimeout:   TaskTimeout,
	}
}
