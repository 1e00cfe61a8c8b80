package dispatch

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"caravan/activities"
	"caravan/internal/engine/reactors"
	"caravan/internal/store"
	"caravan/internal/sys/packed"
	"caravan/internal/wire"
	"caravan/internal/wire/reactorstate"
	"caravan/reactor/eval"
	"caravan/workflows"
)

// callTimeout ends a call to a server or worker that has died, so that it can be made again.
const callTimeout = 10 * time.Second

// Reactors calls the Reactor workflows. Its client is for their namespace.
type Reactors struct{ Temporal client.Client }

// Start starts a reactor from a state, unless it is running.
func (r Reactors) Start(ctx context.Context, state reactorstate.State) (started bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	input, err := activities.Pack(state)
	if err != nil {
		return false, err
	}
	options := workflows.StartOptions(wire.ReactorID(state.Project), "Reactor of project "+state.Project)
	options.TaskQueue = wire.ReactorQueue
	options.WorkflowExecutionErrorWhenAlreadyStarted = true
	_, err = r.Temporal.ExecuteWorkflow(ctx, options, wire.WorkflowReactor, input)
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, nil
	}
	return err == nil, err
}

// Seed starts a reactor with the memory of another. It leaves one that is running as it is.
func (r Reactors) Seed(ctx context.Context, project string, memory eval.Memory) error {
	// The empty delivery calls for a first pass.
	_, err := r.Start(ctx, reactorstate.State{Project: project, Memory: memory, Inbox: [][]byte{nil}})
	return err
}

// Signal hands a delivery to a reactor that is running.
func (r Reactors) Signal(ctx context.Context, project string, delivery reactors.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	events, err := activities.Pack(delivery)
	if err != nil {
		return err
	}
	err = r.Temporal.SignalWorkflow(ctx, wire.ReactorID(project), "", wire.SignalEvents, events)
	if isMissing(err) {
		return store.ErrNotFound
	}
	return err
}

// Progress answers once the reactor has taken in every signal so far.
func (r Reactors) Progress(ctx context.Context, project string) (progress reactorstate.Progress, err error) {
	err = r.query(ctx, &progress, client.QueryWorkflowWithOptionsRequest{
		WorkflowID: wire.ReactorID(project), QueryType: wire.QueryProgress, QueryRejectCondition: enums.QUERY_REJECT_CONDITION_NOT_OPEN,
	})
	return progress, err
}

// Memory returns the registers, and all else that lasts between passes.
func (r Reactors) Memory(ctx context.Context, project string) (memory eval.Memory, err error) {
	err = r.query(ctx, &memory, client.QueryWorkflowWithOptionsRequest{WorkflowID: wire.ReactorID(project), QueryType: wire.QueryMemory})
	return memory, err
}

// LastRun asks a reactor's newest run, open or closed, for all that it holds.
func (r Reactors) LastRun(ctx context.Context, project string) (reactors.Run, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	described, err := r.Temporal.DescribeWorkflowExecution(ctx, wire.ReactorID(project), "")
	if isMissing(err) {
		return reactors.Run{}, store.ErrNotFound
	}
	if err != nil {
		return reactors.Run{}, err
	}
	info := described.GetWorkflowExecutionInfo()
	run := reactors.Run{Ended: endingOf(info.GetStatus())}
	if info.GetType().GetName() != wire.WorkflowReactor || info.GetTaskQueue() != wire.ReactorQueue {
		return run, nil
	}
	var state reactorstate.State
	err = r.query(ctx, &state, client.QueryWorkflowWithOptionsRequest{
		WorkflowID: wire.ReactorID(project), RunID: info.GetExecution().GetRunId(), QueryType: wire.QueryState,
	})
	_, refused := errors.AsType[*serviceerror.QueryFailed](err)
	// Temporal takes no query for a run that closed before its first task.
	_, neverRan := errors.AsType[*serviceerror.WorkflowNotReady](err)
	switch {
	case neverRan && run.Ended != "":
		state, err = r.input(ctx, info.GetExecution())
	case refused && run.Ended != "":
		return run, nil
	}
	if state.Project == project {
		run.State = &state
	}
	return run, err
}

// input is the state of a run that never had a task: what it was started with, and the signals since.
func (r Reactors) input(ctx context.Context, run *common.WorkflowExecution) (state reactorstate.State, _ error) {
	events := r.Temporal.GetWorkflowHistory(ctx, run.GetWorkflowId(), run.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return state, err
		}
		if input := event.GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads(); len(input) > 0 {
			if packed.Unmarshal(input[0].GetData(), &state) != nil {
				return reactorstate.State{}, nil
			}
		}
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		if input := signal.GetInput().GetPayloads(); len(input) > 0 && signal.GetSignalName() == wire.SignalEvents {
			state.Inbox = append(state.Inbox, input[0].GetData())
		}
	}
	return state, nil
}

func endingOf(status enums.WorkflowExecutionStatus) string {
	switch status {
	case enums.WORKFLOW_EXECUTION_STATUS_CANCELED:
		return "cancelled"
	case enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		return "terminated"
	case enums.WORKFLOW_EXECUTION_STATUS_COMPLETED, enums.WORKFLOW_EXECUTION_STATUS_FAILED, enums.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		return "ended"
	default:
		return ""
	}
}

func (r Reactors) query(ctx context.Context, into any, request client.QueryWorkflowWithOptionsRequest) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := r.Temporal.QueryWorkflowWithOptions(ctx, &request)
	if isMissing(err) || err == nil && answer.QueryRejected != nil {
		return store.ErrNotFound
	}
	if _, isLate := errors.AsType[*serviceerror.DeadlineExceeded](err); isLate {
		return reactors.ErrNoAnswer
	}
	var raw converter.RawValue
	if err == nil {
		err = answer.QueryResult.Get(&raw)
	}
	if err != nil {
		return err
	}
	return packed.Unmarshal(raw.Payload().GetData(), into)
}

// Stop ends a reactor, and its registers with it.
func (r Reactors) Stop(ctx context.Context, project string) error {
	if err := r.Temporal.TerminateWorkflow(ctx, wire.ReactorID(project), "", "unloaded"); !isMissing(err) {
		return err
	}
	return nil
}

func isMissing(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}
