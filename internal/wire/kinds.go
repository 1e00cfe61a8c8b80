package wire

import (
	"errors"
	"slices"

	"caravan/internal/problem"
)

// Names of the kinds of request.
const (
	KindApply     = "apply"
	KindCreate    = "create"
	KindScale     = "scale"
	KindReplace   = "replace"
	KindRestart   = "restart"
	KindHook      = "hook"
	KindDelete    = "delete"
	KindRetry     = "retry"
	KindAbandon   = "abandon"
	KindOperation = "operation"
	KindRestore   = "restore"
	KindRecover   = "recover"
	KindRoll      = "roll"
	KindStop      = "stop"
	KindStart     = "start"
	KindRotate    = "rotate"
	KindAdopt     = "adopt"
	KindRetire    = "retire"
	KindExec      = "exec"
)

// Planning is a way in which a request becomes a plan.
type Planning int

// The ways of planning. The zero value is none, so that a kind has to name its own.
const (
	// PlanConvergence takes the cluster to a definition, and repairs its drift on the way.
	PlanConvergence Planning = iota + 1
	// PlanScripts runs users' scripts, and leaves the revision as it is.
	PlanScripts
	// PlanDeletion releases every node.
	PlanDeletion
	// PlanRetry takes up the plan of the change that is stuck.
	PlanRetry
	// PlanAbandonment accepts that change as it stands.
	PlanAbandonment
	// PlanOperation runs the steps of one of the plugin's operations, and leaves the revision as it is.
	PlanOperation
	// PlanRestore starts the cluster anew from a backup, and PlanRecovery from the data of one node.
	PlanRestore
	PlanRecovery
	// PlanRoll takes a command or a reboot from node to node, and leaves the revision as it is.
	PlanRoll
	// PlanStop stops all services until PlanStart starts them.
	PlanStop
	PlanStart
	// PlanRotation replaces some of the cluster's own secrets, and nothing else.
	PlanRotation
	// PlanAdoption creates a cluster whose nodes join one that runs. PlanRetirement takes that one's old members out.
	PlanAdoption
	PlanRetirement
	// PlanCommand runs a command on one node, and leaves the revision as it is.
	PlanCommand
)

// Kind is all that is particular to one kind of request.
type Kind struct {
	Name     string
	Planning Planning
	// Fields lists those of Request's that say what to do, and that this kind takes. One that takes a cluster needs it.
	Fields []string
	// MustBeNew refuses a cluster that exists.
	MustBeNew bool
	// Restarts starts the agents that are down first, and restarts the services of the named nodes, or else of all.
	Restarts bool
	// Replaces gives the nodes that the request names for removal a successor each.
	Replaces bool
	// KeepsNodes says that nobody need be asked first.
	KeepsNodes bool
}

// Fields of Request, as Kind.Fields names them.
const (
	FieldCluster    = "cluster"
	FieldCounts     = "counts"
	FieldRemove     = "remove"
	FieldNodes      = "nodes"
	FieldStage      = "stage"
	FieldOperation  = "operation"
	FieldParameters = "parameters"
	FieldBackup     = "backup"
	FieldImage      = "image"
	FieldRoll       = "roll"
	FieldRotate     = "rotate"
	FieldFrom       = "from"
	FieldCommand    = "command"
)

// Kinds declares every kind of request. The enum of Request.Kind repeats the names, for the API's document.
func Kinds() []Kind {
	return []Kind{
		{Name: KindApply, Planning: PlanConvergence, Fields: []string{FieldCluster, FieldRemove, FieldNodes}},
		{Name: KindCreate, Planning: PlanConvergence, Fields: []string{FieldCluster, FieldRemove, FieldBackup}, MustBeNew: true},
		{Name: KindScale, Planning: PlanConvergence, Fields: []string{FieldCounts, FieldRemove, FieldNodes}},
		{Name: KindReplace, Planning: PlanConvergence, Fields: []string{FieldRemove, FieldNodes}, Replaces: true},
		{Name: KindRestart, Planning: PlanConvergence, Fields: []string{FieldRemove, FieldNodes}, Restarts: true, KeepsNodes: true},
		{Name: KindHook, Planning: PlanScripts, Fields: []string{FieldStage, FieldNodes, FieldRoll}, KeepsNodes: true},
		{Name: KindDelete, Planning: PlanDeletion},
		{Name: KindRetry, Planning: PlanRetry},
		{Name: KindAbandon, Planning: PlanAbandonment},
		{Name: KindOperation, Planning: PlanOperation, Fields: []string{FieldOperation, FieldParameters}},
		{Name: KindRestore, Planning: PlanRestore, Fields: []string{FieldBackup, FieldParameters, FieldCounts, FieldRemove, FieldImage}},
		{Name: KindRecover, Planning: PlanRecovery, Fields: []string{FieldNodes, FieldCounts, FieldRemove}},
		{Name: KindRoll, Planning: PlanRoll, Fields: []string{FieldNodes, FieldRoll}, KeepsNodes: true},
		{Name: KindStop, Planning: PlanStop, KeepsNodes: true},
		{Name: KindStart, Planning: PlanStart, Fields: []string{FieldNodes}, KeepsNodes: true},
		{Name: KindRotate, Planning: PlanRotation, Fields: []string{FieldRotate}},
		{Name: KindAdopt, Planning: PlanAdoption, Fields: []string{FieldCluster, FieldFrom}, MustBeNew: true},
		{Name: KindRetire, Planning: PlanRetirement},
		{Name: KindExec, Planning: PlanCommand, Fields: []string{FieldNodes, FieldCommand}, KeepsNodes: true},
	}
}

// KindOf finds a kind by name. For an unknown name it returns one without a name or a way of planning.
func KindOf(name string) Kind {
	for _, kind := range Kinds() {
		if kind.Name == name {
			return kind
		}
	}
	return Kind{}
}

// Takes reports whether a request of this kind may have a field.
func (k Kind) Takes(field string) bool { return slices.Contains(k.Fields, field) }

// Deletes reports whether the kind ends its cluster. Such a request goes before all others, and cancels the running one.
func (k Kind) Deletes() bool { return k.Planning == PlanDeletion }

// Resumes reports whether the kind carries out another change's plan.
func (k Kind) Resumes() bool { return k.Planning == PlanRetry }

// IsWayOut reports whether the kind is for a cluster whose change is stuck.
func (k Kind) IsWayOut() bool { return k.Planning == PlanRetry || k.Planning == PlanAbandonment }

// ReplacesData reports whether the kind starts the cluster anew, with other data.
func (k Kind) ReplacesData() bool { return k.Planning == PlanRestore || k.Planning == PlanRecovery }

// AsksPlugin reports whether the kind's plan is the plugin's work, and so changes with it.
func (k Kind) AsksPlugin() bool {
	others := []Planning{PlanConvergence, PlanOperation, PlanRotation, PlanAdoption, PlanRetirement, PlanRoll}
	return k.ReplacesData() || slices.Contains(others, k.Planning)
}

// IsFinal reports whether the kind always has something to do, and can be neither cancelled nor rolled back.
func (k Kind) IsFinal() bool { return k.Deletes() || k.IsWayOut() }

// Check refuses an unknown kind, and the parts of a request that its kind would leave undone.
func (r Request) Check() problem.List {
	var problems problem.List
	kind := KindOf(r.Kind)
	if kind.Name == "" {
		var names []string
		for _, known := range Kinds() {
			names = append(names, known.Name)
		}
		problems.Add("kind", "there is no kind "+problem.Quote(r.Kind), problem.Suggest(r.Kind, names))
		return problems
	}
	if kind.Takes(FieldCluster) != (r.Cluster != nil) {
		problems.Add(FieldCluster, "apply, create and adopt take a cluster, and no other kind does", "correct the kind")
	}
	refuseUnlessTaken := func(field string, given bool) {
		if given && !kind.Takes(field) {
			problems.Add(field, "a request of the kind "+r.Kind+" does not take it", "ask for that in a request of its own")
		}
	}
	refuseUnlessTaken(FieldCounts, len(r.Counts) > 0)
	refuseUnlessTaken(FieldRemove, len(r.Remove) > 0)
	refuseUnlessTaken(FieldNodes, len(r.Nodes) > 0)
	refuseUnlessTaken(FieldStage, r.Stage != "")
	refuseUnlessTaken(FieldOperation, r.Operation != "")
	refuseUnlessTaken(FieldParameters, len(r.Parameters) > 0)
	refuseUnlessTaken(FieldBackup, r.Backup != "")
	if r.PointInTime != "" && r.Backup == "" {
		problems.Add("point_in_time", "it takes a backup to start from", "name one")
	}
	refuseUnlessTaken(FieldImage, r.Image != "")
	refuseUnlessTaken(FieldRoll, r.Roll != nil)
	refuseUnlessTaken(FieldRotate, r.Rotate+r.Until != "")
	refuseUnlessTaken(FieldFrom, len(r.From) > 0)
	refuseUnlessTaken(FieldCommand, len(r.Command) > 0)
	CheckReason(&problems, "override", r.Override)
	problems.Merge(r.checkExec())
	problems.Merge(r.checkFrom())
	problems.Merge(r.checkRoll())
	problems.Merge(r.checkRotation())
	return problems
}

// ErrBusy means that a request is sound, but that its plan depends on a change that is still under way.
var ErrBusy = errors.New("another change of this cluster is under way")

// BusyRefusal is ErrBusy for a request that would not wait. It is a problem.List too.
type BusyRefusal struct{}

func (BusyRefusal) Error() string { return ErrBusy.Error() }

// Unwrap lets callers find either meaning.
func (BusyRefusal) Unwrap() []error { return []error{ErrBusy, problem.New(ErrBusy.Error(), "")} }
