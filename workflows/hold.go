package workflows

import (
	"errors"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"caravan/internal/wire"
)

var errHeld = errors.New("the change goes back to waiting")

// wait is the run of a Change that is held. It is outside the cluster's queue, so that healing and all else go on.
// It ends by joining the queue, and the lifecycle then starts the run that does the work, under the same id.
func (c *change) wait(ctx workflow.Context) (wire.Outcome, error) {
	_ = workflow.UpsertTypedSearchAttributes(ctx, keyword(wire.AttributeStatus, wire.StatusHeld))
	for !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		var review wire.HoldReview
		reviewing := recording(ctx, "see what the change waits for")
		if err := workflow.ExecuteActivity(reviewing, do().ReviewHold, c.ticket.ID).Get(reviewing, &review); err != nil {
			return wire.Outcome{}, err
		}
		switch {
		case review.Begun:
			return wire.Outcome{State: wire.StateRunning}, nil
		case review.Ending != nil:
			return c.finish(ctx, *review.Ending)
		case ctx.Err() != nil:
			return c.finish(ctx, wire.Ending{Change: c.ticket.ID, How: wire.EndDropped, Cancelled: true, Reason: "it was cancelled"})
		case review.Waiting == nil:
			return c.joinQueue(ctx)
		}
		awaitNews(ctx, review)
	}
	return wire.Outcome{}, workflow.NewContinueAsNewError(ctx, wire.WorkflowChange, c.ticket)
}

// awaitNews returns at a signal, at the time that the change waits for, or when it is cancelled.
func awaitNews(ctx workflow.Context, review wire.HoldReview) {
	summary := "This change " + review.Waiting.String() + "."
	workflow.SetCurrentDetails(ctx, summary)
	timing, stopTimer := workflow.WithCancel(ctx)
	defer stopTimer()
	selector := workflow.NewSelector(ctx)
	selector.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
	selector.AddReceive(workflow.GetSignalChannel(ctx, wire.SignalReview), func(signals workflow.ReceiveChannel, _ bool) {
		// One look serves all that have come.
		for signals.Len() > 0 {
			signals.ReceiveAsync(nil)
		}
	})
	if review.Pause > 0 {
		timer := workflow.NewTimerWithOptions(timing, review.Pause, workflow.TimerOptions{Summary: summary})
		selector.AddFuture(timer, func(workflow.Future) {})
	}
	selector.Select(ctx)
}

func (c *change) joinQueue(ctx workflow.Context) (wire.Outcome, error) {
	workflow.SetCurrentDetails(ctx, "The wait is over. The next run of this workflow carries the change out.")
	_ = workflow.UpsertTypedSearchAttributes(ctx, unset(wire.AttributeStatus))
	joining := recording(ctx, "join the cluster's queue")
	return wire.Outcome{State: wire.StateQueued}, workflow.ExecuteActivity(joining, do().JoinQueue, c.ticket).Get(joining, nil)
}

// startWaiting starts the run in which a held change waits. It outlives this run of the lifecycle.
// If it cannot be started, it is running already, or a worker starts it when it has something to do.
func (l *lifecycle) startWaiting(ctx workflow.Context, ticket wire.Ticket) {
	ticket.Held = true
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	options := childOptions(ticket.ID, ticket.Summary, l.ClusterRef)
	options.ParentClosePolicy = enums.PARENT_CLOSE_POLICY_ABANDON
	waiting := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), wire.WorkflowChange, ticket)
	_ = waiting.GetChildWorkflowExecution().Get(ctx, nil)
}
