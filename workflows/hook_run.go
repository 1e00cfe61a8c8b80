package workflows

import (
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"caravan/internal/wire"
)

// hookRun runs the pre- or post-process scripts on a set of nodes. Its change does any undoing.
func hookRun(ctx workflow.Context, run wire.HookRun) error {
	return new(diary).inBatches(ctx, run.Task, string(run.Phase), do().RunSteps, run.Summary, run.Nodes)
}

func (c *change) runHooks(ctx workflow.Context, run wire.HookRun) error {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: c.ticket.ID + "/" + string(run.Phase), StaticSummary: run.Summary, TypedSearchAttributes: SearchAttributes(c.ticket.Cluster),
		WaitForCancellation: true, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL, WorkflowTaskTimeout: TaskTimeout,
	})
	return c.diary.record(ctx, run.Phase, run.Summary, func() error {
		return workflow.ExecuteChildWorkflow(ctx, wire.WorkflowHookRun, run).Get(ctx, nil)
	})
}
