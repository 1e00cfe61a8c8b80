// Package dispatch calls Caravan's long-lived workflows from outside.
package dispatch

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"caravan/activities"
	"caravan/internal/problem"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
	"caravan/workflows"
)

// Lifecycles calls the ClusterLifecycle workflows.
type Lifecycles struct{ Temporal client.Client }

// Submit asks for a change.
func (l Lifecycles) Submit(ctx context.Context, cluster wire.ClusterRef, submission wire.Submission) (ticket wire.Ticket, err error) {
	err = l.update(ctx, cluster, wire.UpdateSubmit, submission, &ticket)
	return ticket, err
}

// Cancel has a change stop and roll back.
func (l Lifecycles) Cancel(ctx context.Context, cluster wire.ClusterRef, change string) error {
	return l.update(ctx, cluster, wire.UpdateCancel, change, nil)
}

// Wake has a held change look again at what it waits for. If its workflow is gone, it starts another.
func (l Lifecycles) Wake(ctx context.Context, ticket wire.Ticket) error {
	options := workflows.StartOptions(ticket.ID, ticket.Summary)
	options.TypedSearchAttributes = workflows.SearchAttributes(ticket.Cluster)
	_, err := l.Temporal.SignalWithStartWorkflow(ctx, ticket.ID, wire.SignalReview, nil, options, wire.WorkflowChange, ticket)
	return err
}

// Start starts the lifecycle unless it is running. It then takes up the cluster's open changes.
func (l Lifecycles) Start(ctx context.Context, cluster wire.ClusterRef) error {
	_, err := l.Temporal.ExecuteWorkflow(ctx, startOptions(cluster), wire.WorkflowLifecycle, wire.LifecycleInput{ClusterRef: cluster})
	return err
}

func startOptions(cluster wire.ClusterRef) client.StartWorkflowOptions {
	options := workflows.StartOptions(cluster.LifecycleID(), "Cluster "+cluster.Name)
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	options.TypedSearchAttributes = workflows.SearchAttributes(cluster)
	return options
}

// update starts the lifecycle if need be. It tries again when the update meets a run that is just ending,
// or the limit on updates in flight; both updates are safe to repeat.
func (l Lifecycles) update(ctx context.Context, cluster wire.ClusterRef, name string, argument, result any) (err error) {
	wait.Until(ctx, 30*time.Second, func() bool {
		err = l.updateOnce(ctx, cluster, name, argument, result)
		if refusal := refusalIn(err); refusal != nil {
			err = refusal
			return true
		}
		return err == nil
	})
	return err
}

func (l Lifecycles) updateOnce(ctx context.Context, cluster wire.ClusterRef, name string, argument, result any) error {
	input := wire.LifecycleInput{ClusterRef: cluster}
	start := l.Temporal.NewWithStartWorkflowOperation(startOptions(cluster), wire.WorkflowLifecycle, input)
	update := client.UpdateWorkflowOptions{UpdateName: name, Args: []any{argument}, WaitForStage: client.WorkflowUpdateStageCompleted}
	handle, err := l.Temporal.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
		StartWorkflowOperation: start,
		UpdateOptions:          update,
	})
	if err != nil {
		return err
	}
	return handle.Get(ctx, result)
}

// refusalIn gives a refusal back the type that it had before it crossed Temporal. It returns nil for any other error.
func refusalIn(err error) error {
	failure, isFailure := errors.AsType[*temporal.ApplicationError](err)
	if !isFailure || failure.Type() != activities.ErrorRefused {
		return nil
	}
	var problems problem.List
	var isBusy bool
	// An earlier release gives the problems alone.
	_ = failure.Details(&problems, &isBusy)
	if isBusy {
		return wire.BusyRefusal{}
	}
	return problems.Err()
}
