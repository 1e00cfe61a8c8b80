package starter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/sys/shell"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

// How much an explanation shows.
const (
	maxOutputLines      = 15
	maxOutputLineLength = 400
	maxLeftovers        = 30
)

// report says how a change has ended, and returns the exit status for it.
func (a *app) report(ctx context.Context, change wire.Change) error {
	a.explain(change)
	switch {
	case change.State == wire.StateIncomplete || halfDone(change) || commandHasRun(change):
		return exitStatus(exitNotUndone)
	case change.State == wire.StateRefused:
		return exitStatus(exitBadInput)
	case undone(change):
		return exitStatus(exitFailed)
	}
	if a.json() {
		return nil
	}
	return a.saySuccess(ctx, change)
}

func (a *app) saySuccess(ctx context.Context, change wire.Change) error {
	kind := wire.KindOf(change.Kind)
	seconds := change.FinishedAt.Sub(change.CreatedAt).Seconds()
	if kind.Deletes() {
		a.say("Cluster %s is deleted.", change.Cluster)
		return nil
	}
	if kind.Planning == wire.PlanScripts {
		a.say("The scripts have run, in %.1f s. For their output: caravan hook logs %s", seconds, change.Cluster)
		return nil
	}
	if slices.Contains([]wire.Planning{wire.PlanOperation, wire.PlanRoll, wire.PlanCommand}, kind.Planning) {
		for _, output := range change.Outputs {
			a.say("%s: %s", output.Node, output.Text)
		}
		a.say("Done, in %.1f s.", seconds)
		return nil
	}
	view, err := get[wire.ClusterView](ctx, a, "/clusters/%s", change.Cluster)
	if err != nil {
		return err
	}
	a.say("Cluster %s is %s at revision %d, after %.1f s.", view.Name, view.Status, view.Revision, seconds)
	a.sayRotation(view)
	if view.Status != wire.StatusStopped {
		a.sayEndpoints(view)
	}
	return nil
}

func (a *app) sayEndpoints(view wire.ClusterView) {
	var rows table
	for _, name := range slices.Sorted(maps.Keys(view.Endpoints)) {
		rows.add(name, view.Endpoints[name])
	}
	if len(view.Try) > 0 {
		rows.add("try", "caravan cluster exec "+view.Name+" -- "+shell.Join(view.Try))
	}
	if len(rows) > 0 {
		a.say("%s", plantext.Indent(rows.String(), "  "))
	}
}

func (a *app) explain(change wire.Change) {
	if text := explanation(change); text != "" {
		a.note("%s", text)
	}
}

// explanation says what went wrong with a change, what is left of it, and what to do next.
func explanation(change wire.Change) string {
	var lines []string
	for _, warning := range change.Warnings {
		lines = append(lines, "Warning: "+warning)
	}
	if len(change.Problems) > 0 {
		lines = append(lines, "Refused, and nothing was changed: "+change.Problems.Error())
	}
	if change.Failure != nil {
		lines = append(lines, describeFailure(change.Failure)...)
	}
	if len(change.Leftovers) > 0 {
		lines = append(lines, describeLeftovers(change.Leftovers)...)
	}
	if advice := advise(change); advice != "" {
		lines = append(lines, strings.ReplaceAll(advice, "NAME", change.Cluster))
	}
	return strings.Join(lines, "\n")
}

func describeFailure(failure *wire.Failure) []string {
	when := "before it began"
	if failure.Phase != "" {
		when = "in the " + string(failure.Phase) + " phase"
	}
	lines := []string{"Stopped " + when + ": " + failure.Error()}
	if failure.Output == "" {
		return lines
	}
	output := strings.Split(strings.TrimSpace(failure.Output), "\n")
	for _, line := range output[max(0, len(output)-maxOutputLines):] {
		lines = append(lines, "  | "+wire.Abridge(line, maxOutputLineLength))
	}
	return lines
}

func describeLeftovers(leftovers []wire.Leftover) []string {
	lines := []string{"Left over:"}
	for _, leftover := range leftovers[:min(maxLeftovers, len(leftovers))] {
		lines = append(lines, "  "+leftover.Node+": "+leftover.What)
	}
	if more := len(leftovers) - maxLeftovers; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more, which -o json lists", more))
	}
	return lines
}

// allFenced reports whether something is left over, and all of it on hosts that have been fenced.
func allFenced(leftovers []wire.Leftover) bool {
	isUnfenced := func(leftover wire.Leftover) bool { return !leftover.Fenced }
	return len(leftovers) > 0 && !slices.ContainsFunc(leftovers, isUnfenced)
}

func undone(change wire.Change) bool {
	return change.State == wire.StateRolledBack || change.State == wire.StateCancelled
}

// commandHasRun is true of an exec that has failed or been cancelled after it began.
func commandHasRun(change wire.Change) bool {
	return undone(change) && change.Phase != wire.PhaseHold && wire.KindOf(change.Kind).Planning == wire.PlanCommand
}

// halfDone is true when the second of two changes did nothing in the end, while the first stands.
func halfDone(change wire.Change) bool {
	return change.Previous > 0 && (undone(change) || change.State == wire.StateRefused)
}

func advise(change wire.Change) string {
	kind := wire.KindOf(change.Kind)
	switch {
	case halfDone(change) && kind.Planning == wire.PlanRotation:
		return "The rotation stands at the step before. Mend the cause, and go on with `caravan cluster rotate NAME ca`."
	case halfDone(change):
		return "The nodes that were removed or replaced before this stay so, and the rest was not done. " +
			"Go on with `caravan apply`, or bring the cluster back to size with `caravan cluster scale NAME GROUP=N`."
	case undone(change) && change.Phase == wire.PhaseHold:
		return "It never began, so nothing was changed."
	case commandHasRun(change):
		return "Whatever the command has done stays."
	case undone(change) && change.FromRevision == 0:
		return "Rolled back: no node is left. `caravan cluster logs NAME` shows what the nodes logged."
	case undone(change):
		return "Rolled back: the cluster is as it was."
	case change.State != wire.StateIncomplete:
		return ""
	case change.Committed && change.Failure != nil:
		return "Ask for the rest again."
	case change.Committed && (kind.Planning == wire.PlanStop || kind.Planning == wire.PlanStart):
		return "Mend the cause, and then run `caravan cluster " + kind.Name + " NAME` again for the rest."
	case change.Committed:
		return "The change is made, except for what is left over. Mend the cause, and then `caravan apply` does the rest."
	case kind.Deletes() && allFenced(change.Leftovers):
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
