// Package wire holds what the CLI, the API and the workflows share: types, workflow names and ids.
package wire

import "fmt"

// Where Caravan's workflows live in Temporal.
const (
	Namespace = "default"
	TaskQueue = "caravan"
)

// Workflow types.
const (
	WorkflowLifecycle    = "ClusterLifecycle"
	WorkflowChange       = "Change"
	WorkflowHookRun      = "HookRun"
	WorkflowTemplateSync = "TemplateSync"
	WorkflowBackup       = "Backup"
	WorkflowVerifyBackup = "VerifyBackup"
)

// ErrorSetsRefused is the type of the error of a TemplateSync that ran to its end and refused some sets.
const ErrorSetsRefused = "SetsRefused"

// Updates that a ClusterLifecycle takes.
const (
	UpdateSubmit = "submit"
	UpdateCancel = "cancel"
)

// Search attributes, all keywords.
const (
	AttributeProject = "CaravanProject"
	AttributeCluster = "CaravanCluster"
	AttributePlugin  = "CaravanPlugin"
	AttributeStatus  = "CaravanStatus"
)

// DefaultProject is the project of the token that "caravan up" makes.
const DefaultProject = "default"

// ClusterRef names a cluster.
type ClusterRef struct {
	Project string `json:"project"`
	Name    string `json:"name"`
}

// LifecycleID is the id of the cluster's ClusterLifecycle workflow.
func (c ClusterRef) LifecycleID() string { return "cluster/" + c.Project + "/" + c.Name }

// ChangeID is the id of one change, and of its workflow.
func (c ClusterRef) ChangeID(uid string, number int) string {
	return fmt.Sprintf("%s/%s/%d", c.LifecycleID(), uid, number)
}

// Phase is a named part of a change.
type Phase string

// The phases. The planner alone says in which order a change goes through them.
const (
	PhaseHold         Phase = "hold"
	PhaseValidate     Phase = "validate"
	PhaseSweep        Phase = "sweep"
	PhaseSpawn        Phase = "spawn"
	PhaseWait         Phase = "wait"
	PhasePrepare      Phase = "prepare"
	PhasePre          Phase = "pre"
	PhaseConfigure    Phase = "configure"
	PhaseStart        Phase = "start"
	PhaseJoin         Phase = "join"
	PhaseRoll         Phase = "roll"
	PhaseAddons       Phase = "addons"
	PhasePost         Phase = "post"
	PhaseVerify       Phase = "verify"
	PhaseDecommission Phase = "decommission"
	PhaseRelease      Phase = "release"
	PhaseRollback     Phase = "rollback"
	PhaseOperate      Phase = "operate"
	PhaseLoad         Phase = "load"
	PhaseStop         Phase = "stop"
	PhaseSwap         Phase = "swap"
	PhaseDiscard      Phase = "discard"
	PhaseMaintain     Phase = "maintain"
	PhaseShutDown     Phase = "shutdown"
)

// StatusHeld is the status that the Web UI shows for a change that is held. No cluster has it.
const StatusHeld = "Held"

// Statuses of a cluster at rest. The others are given by Phase.Status.
const (
	StatusActive   = "Active"
	StatusStopped  = "Stopped"
	StatusError    = "Error"
	StatusDegraded = "Degraded"
	StatusDeleting = "Deleting"
	StatusDeleted  = "Deleted"
)

// Status is a cluster's status during the phase.
func (p Phase) Status() string {
	switch p {
	case PhaseHold:
		return StatusHeld
	case PhaseValidate, PhaseSweep:
		return "Validating"
	case PhaseSpawn:
		return "Spawning"
	case PhaseWait:
		return "Waiting"
	case PhasePrepare:
		return "Preparing"
	case PhaseConfigure:
		return "Configuring"
	case PhaseJoin:
		return "Scaling"
	case PhaseRoll:
		return "Updating"
	case PhasePre, PhaseAddons, PhasePost:
		return "Customizing"
	case PhaseVerify:
		return "Verifying"
	case PhaseDecommission, PhaseRelease:
		return "Decommissioning"
	case PhaseOperate:
		return "Operating"
	case PhaseLoad, PhaseStop, PhaseSwap, PhaseDiscard:
		return "Restoring"
	case PhaseMaintain:
		return "Maintaining"
	case PhaseShutDown:
		return "Stopping"
	case PhaseRollback:
		return "RollingBack"
	default:
		return "Starting"
	}
}

// Plural writes a count with its noun.
func Plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
