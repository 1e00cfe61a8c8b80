package dispatch

import (
	"context"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"caravan/internal/wire"
	"caravan/workflows"
)

// Jobs calls the Job workflows.
type Jobs struct{ Temporal client.Client }

// Start starts a job's workflow, unless it is running.
func (j Jobs) Start(ctx context.Context, order wire.JobOrder) error {
	options := workflows.StartOptions(order.WorkflowID(), order.ID+" on cluster "+order.Cluster.Name)
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	options.TypedSearchAttributes = workflows.SearchAttributes(order.Cluster)
	_, err := j.Temporal.ExecuteWorkflow(ctx, options, wire.WorkflowJob, order)
	return err
}
