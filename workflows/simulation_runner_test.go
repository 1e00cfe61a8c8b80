package workflows_test

import (
	"context"
	"time"

	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"caravan/activities"
	"caravan/internal/engine/enginetest"
	"caravan/internal/wire"
	"caravan/workflows"
)

// useWorkflow has a harness run the real workflow and activities. After each activity that has done its work,
// between is called, and may cancel the change.
func useWorkflow(h *enginetest.Harness, between func(cancel func())) {
	h.Runner = func(ticket wire.Ticket) {
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(quiet())
		env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
		// By default, a machine that stalls for a second would fail the workflow.
		env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
		env.SetStartWorkflowOptions(workflows.StartOptions(ticket.ID, ""))
		workflows.Register(env)
		env.RegisterActivity(&activities.Activities{Engine: h.Engine, Faults: func(context.Context, string, wire.Phase) error {
			between(env.CancelWorkflow)
			return nil
		}})
		env.ExecuteWorkflow(wire.WorkflowChange, ticket)
	}
}
