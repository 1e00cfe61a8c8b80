package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/engine/reactors/cases"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
	"caravan/reactor/eval"
)

func (a *app) reactorCommand() *cobra.Command {
	return group("reactor", "React to events with Salt's Thorium formulas",
		a.loadCommand(), a.unloadCommand(), a.registersCommand(), a.actionsCommand(),
		a.reactorStatusCommand("status", "Describe the reactor", http.MethodGet, "/reactor"),
		a.reactorStatusCommand("pause", "Hold all actions back; registers are still fed", http.MethodPost, "/reactor/pause"),
		a.reactorStatusCommand("resume", "Let actions fire again", http.MethodPost, "/reactor/resume"),
		a.command("explain", "Say how each state fared in the last pass, and why", cobra.NoArgs, a.explainReactor),
		a.command("test DIR", "Run a test case, or a folder of them, offline", cobra.ExactArgs(1), a.testFormulas),
	)
}

func (a *app) reactorStatusCommand(use, short, method, path string) *cobra.Command {
	return a.command(use, short, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		status, err := call[wire.ReactorStatus](ctx, a, method, path, nil)
		if err != nil {
			return err
		}
		return a.show(status, func() { a.sayReactor(status) })
	})
}

func (a *app) sayReactor(status wire.ReactorStatus) {
	if status.State == wire.ReactorNone {
		a.say("Project %s has no reactor. Start one with `caravan reactor load DIR`.", status.Project)
		return
	}
	rows := &table{
		{"State:", status.State},
		{"Formulas:", status.Sources},
		{"States:", status.States},
		{"Loaded:", status.LoadedAt},
		{"Passes:", status.Passes},
		{"Events:", fmt.Sprintf("%d, of which %d skipped", status.Events, status.Skipped)},
		{"Actions:", fmt.Sprintf("%d, of which %d unfinished", status.Actions, status.PendingActions)},
		{"Web UI:", status.UIURL},
	}
	a.say("%s", rows)
	if status.Failure != "" {
		a.say("Passes fail, and events wait: %s", status.Failure)
	}
	if status.Interruption != nil {
		a.say("%s", status.Interruption)
	}
	for _, warning := range status.Warnings {
		a.say("Warning: %s", warning)
	}
	if len(status.RefreshProblems) > 0 {
		a.say("The last refresh was refused, so the formulas from before it still run:\n%s",
			plantext.Indent(status.RefreshProblems.Error(), "  "))
	}
}

func (a *app) registersCommand() *cobra.Command {
	var saved string
	run := func(ctx context.Context, _ []string) error {
		registers, err := get[json.RawMessage](ctx, a, "/reactor/registers?saved=%s", saved)
		if err != nil {
			return err
		}
		indented, err := json.MarshalIndent(registers, "", "  ")
		if err != nil {
			return err
		}
		return a.show(registers, func() { a.say("%s", indented) })
	}
	command := a.command("registers", "Print the registers as JSON", cobra.NoArgs, run)
	command.Flags().StringVar(&saved, "saved", "", "print what the file.save of this name last wrote")
	return command
}

func (a *app) explainReactor(ctx context.Context, _ []string) error {
	states, err := get[[]eval.Explanation](ctx, a, "/reactor/states")
	if err != nil {
		return err
	}
	return showList(a, states, newTable("STATE", "RESULT", "LAST FIRED", "WHY"), func(e eval.Explanation) []any {
		var result, fired any = "-", "-"
		if e.Result != nil {
			result = *e.Result
		}
		if !e.FiredAt.IsZero() {
			fired = e.FiredAt
		}
		return []any{e.State, result, fired, e.Why}
	})
}

func (a *app) actionsCommand() *cobra.Command {
	var limit int
	run := func(ctx context.Context, _ []string) error {
		actions, err := get[[]wire.Action](ctx, a, "/reactor/actions?limit=%d", limit)
		if err != nil {
			return err
		}
		rows := newTable("STARTED", "STATE", "ACTION", "STATUS", "REASON")
		return showList(a, actions, rows, func(action wire.Action) []any {
			return []any{action.StartedAt, action.State, action.Summary, action.Status, action.Reason}
		})
	}
	command := a.command("actions", "List the newest actions and their outcomes", cobra.NoArgs, run)
	command.Flags().IntVarP(&limit, "lines", "n", 20, "how many")
	return command
}

func (a *app) testFormulas(ctx context.Context, args []string) error {
	results, err := cases.Run(ctx, args[0])
	if err != nil {
		return err
	}
	passed := func(result cases.Result) bool { return len(result.Differences) == 0 }
	failed := slices.DeleteFunc(slices.Clone(results), passed)
	err = a.show(results, func() {
		for _, result := range failed {
			a.say("%s fails:\n%s", result.Case, plantext.Indent(strings.Join(result.Differences, "\n"), "  "))
		}
		a.say("%d of %s passed.", len(results)-len(failed), wire.Plural(len(results), "case"))
	})
	if err == nil && len(failed) > 0 {
		return exitStatus(exitFailed)
	}
	return err
}
