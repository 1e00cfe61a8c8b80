package plantext

import (
	"slices"

	"caravan/internal/wire"
)

// AllFenced reports whether something is left over, and all of it on hosts that have been fenced.
func AllFenced(leftovers []wire.Leftover) bool {
	isUnfenced := func(leftover wire.Leftover) bool { return !leftover.Fenced }
	return len(leftovers) > 0 && !slices.ContainsFunc(leftovers, isUnfenced)
}

// Undone is true of a change that has been rolled back or cancelled.
func Undone(change wire.Change) bool {
	return change.State == wire.StateRolledBack || change.State == wire.StateCancelled
}

// CommandHasRun is true of an exec that has failed or been cancelled after it began.
func CommandHasRun(change wire.Change) bool {
	return Undone(change) && change.Phase != wire.PhaseHold && wire.KindOf(change.Kind).Planning == wire.PlanCommand
}

// HalfDone is true when the second of two changes did nothing in the end, while the first stands.
func HalfDone(change wire.Change) bool {
	return change.Previous > 0 && (Undone(change) || change.State == wire.StateRefused)
}

// Advice says where a change that has not succeeded leaves its cluster, and what to do. NAME stands for the cluster.
func Advice(change wire.Change) string {
	kind := wire.KindOf(change.Kind)
	switch {
	case HalfDone(change) && kind.Planning == wire.PlanRotation:
		return "The rotation stands at the step before. Mend the cause, and go on with `caravan cluster rotate NAME ca`."
	case HalfDone(change):
		return "The nodes that were removed or replaced before this stay so, and the rest was not done. " +
			"Go on with `caravan apply`, or bring the cluster back to size with `caravan cluster scale NAME GROUP=N`."
	case Undone(change) && change.Phase == wire.PhaseHold:
		return "It never began, so nothing was changed."
	case CommandHasRun(change):
		return "Whatever the command has done stays."
	case Undone(change) && change.FromRevision == 0:
		return "Rolled back: no node is left. `caravan cluster logs NAME` shows what the nodes logged."
	case Undone(change):
		return "Rolled back: the cluster is as it was."
	case change.State != wire.StateIncomplete:
		return ""
	case change.Committed && change.Failure != nil:
		return "Ask for the rest again."
	case change.Committed && (kind.Planning == wire.PlanStop || kind.Planning == wire.PlanStart):
		return "Mend the cause, and then run `caravan cluster " + kind.Name + " NAME` again for the rest."
	case change.Committed:
		return "The change is made, except for what is left over. Mend the cause, and then `caravan apply` does the rest."
	case kind.Deletes() && AllFenced(change.Leftovers):
		return "The cluster is off the record, but its data is still there. " +
			"Until it is gone, `caravan host list` shows such a host as fenced, and `caravan cloud check` lists what a cloud has."
	case kind.Deletes():
		return "Mend the cause, and run `caravan cluster delete NAME` again."
	case !change.Stuck && kind.Planning == wire.PlanRoll:
		return "The roll has ended here, and has touched no other node. Mend the cause, and roll the rest with --node."
	case !change.Stuck && kind.Planning != wire.PlanAbandonment:
		return "Rolled back, except for what is left over."
	case change.FromRevision == 0:
		return "Look round with `caravan cluster logs NAME` or `caravan cluster exec NAME`, " +
			"then run `caravan cluster delete NAME`."
	}
	return "Mend the cause and run `caravan change retry NAME`, " +
		"or accept the cluster as it is with `caravan change abandon NAME`."
}
