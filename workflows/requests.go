package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"caravan/internal/wire"
)

// start takes the lifecycle's updates, and on its first run the requests that it was started with.
func (l *lifecycle) start(ctx workflow.Context) error {
	if id := workflow.GetInfo(ctx).WorkflowExecution.ID; id != l.LifecycleID() {
		message := fmt.Sprintf("the workflow id must be %s, not %s", l.LifecycleID(), id)
		return temporal.NewNonRetryableApplicationError(message, "WrongID", nil)
	}
	if err := workflow.SetUpdateHandler(ctx, wire.UpdateSubmit, l.submit); err != nil {
		return err
	}
	if err := workflow.SetUpdateHandler(ctx, wire.UpdateCancel, l.cancel); err != nil {
		return err
	}
	if l.Last == "" {
		local := workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
			Summary: "look for changes that an earlier lifecycle left open", StartToCloseTimeout: heartbeatTimeout,
		})
		if err := workflow.ExecuteLocalActivity(local, do().FindOpenChanges, l.ClusterRef).Get(local, &l.Queue); err != nil {
			return err
		}
	}
	l.ready = true
	for _, submission := range l.Requests {
		if _, err := l.submit(ctx, submission); err != nil {
			return err
		}
	}
	return nil
}

// submit queues a request and returns at once. A delete goes before all others, and cancels the running change.
func (l *lifecycle) submit(ctx workflow.Context, submission wire.Submission) (ticket wire.Ticket, err error) {
	if err := workflow.Await(ctx, func() bool { return l.ready }); err != nil {
		return ticket, err
	}
	l.submissions++
	submission.Key = cmp.Or(submission.Key, fmt.Sprintf("%s/%d", workflow.GetInfo(ctx).WorkflowExecution.RunID, l.submissions))
	// Not a local activity: that would write its record before Temporal has stored the update, and a crash could part the two.
	admitting := recording(ctx, "admit a request: "+wire.Abridge(submission.Kind, 20))
	if err := workflow.ExecuteActivity(admitting, do().Admit, l.ClusterRef, submission).Get(admitting, &ticket); err != nil {
		return ticket, err
	}
	if ticket.Held {
		l.startWaiting(ctx, ticket)
		return ticket, nil
	}
	isQueued := slices.ContainsFunc(l.Queue, func(t wire.Ticket) bool { return t.ID == ticket.ID })
	if ticket.Known || ticket.ID == l.running.ID || isQueued {
		return ticket, nil
	}
	var overtaken []wire.Ticket
	if isDelete(ticket) {
		l.Queue, overtaken = partition(l.Queue, func(t wire.Ticket) bool { return isDelete(t) || t.Known })
		if l.interrupt != nil {
			l.interrupt()
		}
	}
	l.Queue = append(l.Queue, ticket)
	for _, queued := range overtaken {
		dropErr := l.drop(ctx, queued, "the cluster is being deleted")
		err = cmp.Or(err, dropErr)
	}
	return ticket, err
}

// cancel stops one change: a running one rolls back, and a queued one is dropped.
func (l *lifecycle) cancel(ctx workflow.Context, id string) (err error) {
	if id == l.running.ID && l.interrupt != nil {
		l.interrupt()
	}
	var dropped []wire.Ticket
	l.Queue, dropped = partition(l.Queue, func(t wire.Ticket) bool { return t.ID != id || t.Known })
	for _, queued := range dropped {
		err = l.drop(ctx, queued, "it was cancelled")
	}
	return err
}

func partition(tickets []wire.Ticket, stays func(wire.Ticket) bool) (kept, rest []wire.Ticket) {
	for _, ticket := range tickets {
		if stays(ticket) {
			kept = append(kept, ticket)
		} else {
			rest = append(rest, ticket)
		}
	}
	return kept, rest
}

func isAlreadyRunning(err error) bool {
	_, running := errors.AsType[*temporal.ChildWorkflowExecutionAlreadyStartedError](err)
	return running
}
