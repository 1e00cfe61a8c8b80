package workflows_test

import (
	"context"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"caravan/activities"
	"caravan/internal/engine/enginetest"
	"caravan/internal/wire"
	"caravan/workflows"
)

// longestStall replaces the limits of a few seconds, which the test environment measures by the machine's clock.
const longestStall = 5 * time.Minute

// useWorkflow has a harness run the real workflow and activities. After each activity that has done its work,
// between is called, and may cancel the change.
func useWorkflow(h *enginetest.Harness, between func(cancel func())) {
	h.Runner = func(ticket wire.Ticket) {
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(quiet())
		env := suite.NewTestWorkflowEnvironment().SetTestTimeout(longestStall)
		env.SetWorkerOptions(worker.Options{
			DeadlockDetectionTimeout: longestStall,
			Interceptors:             []interceptor.WorkerInterceptor{&patientWorker{}},
		})
		env.SetStartWorkflowOptions(workflows.StartOptions(ticket.ID, ""))
		workflows.Register(env)
		env.RegisterActivity(&activities.Activities{Engine: h.Engine, Faults: func(context.Context, string, wire.Phase) error {
			between(env.CancelWorkflow)
			return nil
		}})
		env.ExecuteWorkflow(wire.WorkflowChange, ticket)
	}
}

// patientWorker lifts the time limits of activities. Temporal tries one again that has timed out, and the test environment does not.
type patientWorker struct {
	interceptor.WorkerInterceptorBase
}

func (*patientWorker) InterceptWorkflow(
	_ workflow.Context, next interceptor.WorkflowInboundInterceptor,
) interceptor.WorkflowInboundInterceptor {
	return &patientWorkflow{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type patientWorkflow struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (w *patientWorkflow) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return w.Next.Init(&patientCalls{interceptor.WorkflowOutboundInterceptorBase{Next: next}})
}

type patientCalls struct {
	interceptor.WorkflowOutboundInterceptorBase
}

func (c *patientCalls) ExecuteActivity(ctx workflow.Context, activity string, args ...any) workflow.Future {
	ctx = workflow.WithStartToCloseTimeout(ctx, longestStall)
	ctx = workflow.WithHeartbeatTimeout(ctx, longestStall)
	return c.Next.ExecuteActivity(ctx, activity, args...)
}
