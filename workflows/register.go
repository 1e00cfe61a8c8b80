// Package workflows holds Caravan's Temporal workflows. All of it is deterministic: plans are made, and side
// effects had, in activities. A change to the order of activities needs workflow.GetVersion.
package workflows

import (
	"errors"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"caravan/activities"
	"caravan/internal/wire"
)

// Registry is a worker, a replayer or a test environment.
type Registry interface {
	RegisterWorkflowWithOptions(workflow any, options workflow.RegisterOptions)
}

// Register registers every workflow under its public name.
func Register(registry Registry) {
	registry.RegisterWorkflowWithOptions(clusterLifecycle, workflow.RegisterOptions{Name: wire.WorkflowLifecycle})
	registry.RegisterWorkflowWithOptions(changeWorkflow, workflow.RegisterOptions{Name: wire.WorkflowChange})
	registry.RegisterWorkflowWithOptions(noticeDelivery, workflow.RegisterOptions{Name: wire.WorkflowDelivery})
	registry.RegisterWorkflowWithOptions(hookRun, workflow.RegisterOptions{Name: wire.WorkflowHookRun})
	registry.RegisterWorkflowWithOptions(templateSync, workflow.RegisterOptions{Name: wire.WorkflowTemplateSync})
	registry.RegisterWorkflowWithOptions(backup, workflow.RegisterOptions{Name: wire.WorkflowBackup})
	registry.RegisterWorkflowWithOptions(verifyBackup, workflow.RegisterOptions{Name: wire.WorkflowVerifyBackup})
	registry.RegisterWorkflowWithOptions(job, workflow.RegisterOptions{Name: wire.WorkflowJob})
}

// StartOptions are those that a client starts any of the workflows with.
func StartOptions(id, summary string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{ID: id, StaticSummary: summary, TaskQueue: wire.TaskQueue, WorkflowTaskTimeout: TaskTimeout}
}

// do names the activities. It is never dereferenced.
func do() *activities.Activities { return nil }

// Reason strips Temporal's wrapping from an error.
func Reason(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	switch {
	case err == nil:
		return ""
	case temporal.IsCanceledError(err):
		return "it was cancelled"
	case temporal.IsTerminatedError(err):
		return "its workflow was terminated"
	}
	return err.Error()
}

func keyword(name, value string) temporal.SearchAttributeUpdate {
	return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
}

func unset(name string) temporal.SearchAttributeUpdate {
	return temporal.NewSearchAttributeKeyKeyword(name).ValueUnset()
}

// SearchAttributes are those that every workflow of a cluster starts with.
func SearchAttributes(cluster wire.ClusterRef) temporal.SearchAttributes {
	return temporal.NewSearchAttributes(keyword(wire.AttributeProject, cluster.Project), keyword(wire.AttributeCluster, cluster.Name))
}
