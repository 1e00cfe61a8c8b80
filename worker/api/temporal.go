package api

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"caravan/activities"
	"caravan/internal/problem"
	"caravan/internal/wait"
	"caravan/internal/wire"
	"caravan/workflows"
)

// submit hands a request to the cluster's lifecycle. The API writes nothing itself: the workflow does.
func (r routes) submit(ctx context.Context, who caller, name string, request wire.Request) (*wire.Change, error) {
	var ticket wire.Ticket
	if err := r.updateLifecycle(ctx, who.cluster(name), wire.UpdateSubmit, r.Engine.Seal(request, who.Name), &ticket); err != nil {
		return nil, err
	}
	change, err := r.Engine.Store.Change(ctx, ticket.ID)
	return new(r.linked(change.Change)), err
}

// updateLifecycle starts the lifecycle if need be. It tries again when the update meets a run that is just ending,
// or the limit on updates in flight; both updates are safe to repeat.
func (r routes) updateLifecycle(ctx context.Context, cluster wire.ClusterRef, name string, argument, result any) (err error) {
	start := workflows.StartOptions(cluster.LifecycleID(), "Cluster "+cluster.Name)
	start.WorkflowIDConflictPolicy, start.TypedSearchAttributes = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING, workflows.SearchAttributes(cluster)
	wait.Until(ctx, 30*time.Second, func() bool {
		var handle client.WorkflowUpdateHandle
		handle, err = r.Temporal.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: r.Temporal.NewWithStartWorkflowOperation(start, wire.WorkflowLifecycle, wire.LifecycleInput{ClusterRef: cluster}),
			UpdateOptions:          client.UpdateWorkflowOptions{UpdateName: name, Args: []any{argument}, WaitForStage: client.WorkflowUpdateStageCompleted},
		})
		if err == nil {
			err = handle.Get(ctx, result)
		}
		var problems problem.List
		if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok && refusal.Type() == activities.ErrorRefused && refusal.Details(&problems) == nil {
			err = problems
		}
		return err == nil || len(problems) > 0
	})
	return err
}
