package starter

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

func (a *app) changeCommand() *cobra.Command {
	return group("change", "Look at, approve, cancel or rescue changes",
		a.command("list", "List the project's changes that have not ended, and what each waits for", cobra.NoArgs, a.listPending),
		a.changeShowCommand(),
		a.changeApproveCommand(),
		a.changeRejectCommand(),
		a.changeCancelCommand(),
		a.requestCommand("retry NAME",
			"Take up a stuck change: finish it if it is past its point of no return, else its rollback",
			cobra.ExactArgs(1), bareRequest(wire.KindRetry)),
		a.requestCommand("abandon NAME", "Give a stuck change up, and accept the cluster as it is",
			cobra.ExactArgs(1), bareRequest(wire.KindAbandon)),
	)
}

// onChange builds a command about one change: the numbered one, or else the running one, or else the last.
func (a *app) onChange(verb, short string, action func(context.Context, wire.Change) error) *cobra.Command {
	return a.onChosenChange(verb, short, "the running one, or else the last", currentChange, action)
}

// onChosenChange is onChange with another way to choose the change when no number is given.
func (a *app) onChosenChange(
	verb, short, byDefault string, choose func([]wire.Change) (wire.Change, error), action func(context.Context, wire.Change) error,
) *cobra.Command {
	var number int
	command := a.onCluster(verb, short, func(ctx context.Context, name string) error {
		changes, err := get[[]wire.Change](ctx, a, "/clusters/%s/changes", name)
		if err != nil {
			return err
		}
		if number == 0 {
			chosen, err := choose(changes)
			if err != nil {
				return err
			}
			return action(ctx, chosen)
		}
		i := slices.IndexFunc(changes, func(c wire.Change) bool { return c.Number == number })
		if i < 0 {
			return problem.New("cluster "+name+" has no change of that number",
				"`caravan cluster history "+name+"` lists them")
		}
		return action(ctx, changes[i])
	})
	command.Flags().IntVar(&number, "number", 0, "which change; by default "+byDefault)
	return command
}

// currentChange is the running one, or else the first that is queued, or else the last.
func currentChange(changes []wire.Change) (wire.Change, error) {
	if i := slices.IndexFunc(changes, func(c wire.Change) bool { return c.State == wire.StateRunning }); i >= 0 {
		return changes[i], nil
	}
	if i := slices.IndexFunc(changes, isUnfinished); i >= 0 {
		return changes[i], nil
	}
	return lastToEnd(changes), nil
}

// lastToEnd need not be the newest, since a change that is held lets others go first.
func lastToEnd(changes []wire.Change) wire.Change {
	last := changes[len(changes)-1]
	for _, change := range changes {
		if change.WasHeld && change.FinishedAt.After(last.FinishedAt) {
			last = change
		}
	}
	return last
}

func isUnfinished(change wire.Change) bool { return !change.Finished() }

func (a *app) listPending(ctx context.Context, _ []string) error {
	changes, err := get[[]wire.Change](ctx, a, "/changes")
	if err != nil {
		return err
	}
	return showList(a, changes, newTable("CLUSTER", "CHANGE", "WHEN", "WHO", "REQUEST", "STATE"), func(c wire.Change) []any {
		return []any{c.Cluster, c.Number, c.CreatedAt, c.Actor, c.Summary, stateOf(c)}
	})
}

func stateOf(change wire.Change) string {
	if change.Waiting != nil {
		return change.Waiting.String()
	}
	return change.State
}

func (a *app) changeShowCommand() *cobra.Command {
	run := func(ctx context.Context, change wire.Change) error {
		const route = "/clusters/%s/changes/%d?uid=%s"
		full, err := get[wire.ChangeProgress](ctx, a, route, change.Cluster, change.Number, change.ClusterUID)
		if err != nil {
			return err
		}
		if err := a.show(full, func() { a.sayChange(full) }); err != nil || full.Waiting == nil || a.json() {
			return err
		}
		pending, err := a.pendingPlan(ctx, change)
		if err != nil {
			a.note("\nIts plan is not shown: %s", err)
		} else {
			a.say("\n%s", describePending(pending))
		}
		return nil
	}
	return a.onChange("show", "Show a change with its log, and what it left", run)
}

func (a *app) sayChange(full wire.ChangeProgress) {
	facts := table{
		{"state", full.State},
		{"asked by", full.Actor},
		{"asked at", full.CreatedAt},
		{"web UI", full.UIURL},
	}
	if full.Waiting != nil {
		facts.add("held", "it "+full.Waiting.String())
	}
	if full.Decision != nil {
		facts.add("decided", full.Decision.String())
	}
	a.say("Change %s: %s\n%s\n", full.ID, full.Summary, plantext.Indent(facts.String(), "  "))
	for _, line := range full.Progress {
		a.say("%s", progressLine(full.CreatedAt, line))
	}
	if text := explanation(full.Change); text != "" {
		a.say("\n%s", text)
	}
}

func (a *app) changeCancelCommand() *cobra.Command {
	var detach bool
	run := func(ctx context.Context, change wire.Change) error {
		change, err := call[wire.Change](ctx, a, http.MethodPost, changePath(change, "cancel"), nil)
		if err != nil {
			return err
		}
		if detach {
			return a.show(change, func() { a.say("Change %s is being cancelled.", change.ID) })
		}
		change, err = a.follow(ctx, change)
		switch change.State {
		case wire.StateCancelled:
			err = nil
		case wire.StateSucceeded:
			a.note("The change was past its point of no return, so it was completed.")
			err = exitStatus(exitFailed)
		}
		return a.showEnded(change, err)
	}
	command := a.onChange("cancel", "Cancel a change and roll it back, unless it is past its point of no return", run)
	command.Flags().BoolVarP(&detach, "detach", "d", false, "do not wait for the rollback")
	return command
}

// showEnded adds the JSON result to a change whose end has been reported as text.
func (a *app) showEnded(result any, verdict error) error {
	if _, reported := errors.AsType[exitStatus](verdict); verdict != nil && !reported {
		return verdict
	}
	return errors.Join(a.showIfJSON(result), verdict)
}
