package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"caravan/internal/wire"
)

const handOverPause = 500 * time.Millisecond

// lifecycle owns a cluster from create to delete. Each of its runs carries out at most one change.
type lifecycle struct {
	wire.LifecycleInput
	// ready is set once the queue holds all that the run started with.
	ready bool
	// submissions counts this run's requests, to give a key to those that have none.
	submissions int
	// running is the change under way, and interrupt cancels it.
	running   wire.Ticket
	interrupt workflow.CancelFunc
}

func clusterLifecycle(ctx workflow.Context, input wire.LifecycleInput) error {
	l := &lifecycle{LifecycleInput: input}
	if err := l.start(ctx); err != nil {
		return err
	}
	workflow.SetCurrentDetails(ctx, "Waiting for a request. "+l.Last)
	// A first run whose requests were all refused has no cluster to wait for.
	hasNoCluster := func() bool { return l.Last == "" && l.idle(ctx) }
	if err := workflow.Await(ctx, func() bool { return len(l.Queue) > 0 || hasNoCluster() }); err != nil {
		return err
	}
	gone := true
	if len(l.Queue) > 0 {
		outcome, err := l.runNext(ctx)
		if err != nil {
			return err
		}
		gone = outcome.Status == wire.StatusDeleted
	}
	if err := workflow.Await(ctx, func() bool { return l.idle(ctx) }); err != nil {
		return err
	}
	if gone && len(l.Queue) == 0 {
		return nil
	}
	next := wire.LifecycleInput{ClusterRef: l.ClusterRef, Queue: l.Queue, Last: l.Last}
	return workflow.NewContinueAsNewError(ctx, wire.WorkflowLifecycle, next)
}

func (l *lifecycle) idle(ctx workflow.Context) bool { return workflow.AllHandlersFinished(ctx) }

func (l *lifecycle) runNext(ctx workflow.Context) (outcome wire.Outcome, err error) {
	l.running = l.Queue[0]
	l.Queue = slices.Clone(l.Queue[1:])
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("Running `%s`: %s", l.running.ID, l.running.Summary))
	changing, interrupt := workflow.WithCancel(child(ctx, l.running.ID, l.running.Summary, l.ClusterRef))
	l.interrupt = interrupt
	failure := workflow.ExecuteChildWorkflow(changing, wire.WorkflowChange, l.running).Get(ctx, &outcome)
	l.interrupt = nil
	if isAlreadyRunning(failure) && l.running.WasHeld && !l.running.Known {
		l.Queue = slices.Insert(l.Queue, 0, l.running)
		l.Last = "The run in which a change has waited is just ending."
		return outcome, workflow.Sleep(ctx, handOverPause)
	}
	if outcome.Held {
		held := l.running
		l.running = wire.Ticket{}
		l.startWaiting(ctx, held)
		l.Last = "Last change: " + held.Summary + ". It is held."
		return outcome, nil
	}
	if isAlreadyRunning(failure) {
		// A terminated lifecycle left this change rolling back. It records its own end; look again later.
		l.running.Known = true
		l.Queue = slices.Insert(l.Queue, 0, l.running)
		l.Last = "A change of an earlier lifecycle is still running."
		return outcome, workflow.Sleep(ctx, TaskTimeout)
	}
	if failure != nil {
		// A change that ended by itself is already on record, and this only reads it. A terminated one is not.
		outcome, err = l.end(ctx, wire.Ending{Change: l.running.ID, How: wire.EndLost, Reason: Reason(failure)})
		if err != nil {
			return outcome, err
		}
	}
	if outcome.Next != nil && !slices.ContainsFunc(l.Queue, isDelete) {
		l.Queue = slices.Insert(l.Queue, 0, *outcome.Next)
	} else if outcome.Next != nil {
		err = l.drop(ctx, *outcome.Next, "the cluster is being deleted")
	}
	l.Last = fmt.Sprintf("Last change: %s. %s", l.running.Summary, describe(outcome))
	upsertErr := workflow.UpsertTypedSearchAttributes(ctx, keyword(wire.AttributeStatus, outcome.Status))
	return outcome, cmp.Or(err, upsertErr)
}

func (l *lifecycle) end(ctx workflow.Context, ending wire.Ending) (outcome wire.Outcome, err error) {
	ctx = recording(ctx, "make sure that the change is on record as ended")
	err = workflow.ExecuteActivity(ctx, do().Finish, ending).Get(ctx, &outcome)
	return outcome, err
}

func (l *lifecycle) drop(ctx workflow.Context, ticket wire.Ticket, why string) error {
	_, err := l.end(ctx, wire.Ending{Change: ticket.ID, How: wire.EndDropped, Cancelled: true, Reason: why})
	return err
}

func isDelete(ticket wire.Ticket) bool { return wire.KindOf(ticket.Kind).Deletes() }
