package starter

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire/client"
)

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, RunE: helpOrSuggest}
	command.AddCommand(commands...)
	return command
}

func helpOrSuggest(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return command.Help()
	}
	var names []string
	for _, child := range command.Commands() {
		names = append(names, child.Name())
	}
	return fmt.Errorf("there is no command %s; %s", problem.Quote(args[0]), problem.Suggest(args[0], names))
}

type commandAction func(ctx context.Context, args []string) error

// command builds a leaf. Errors from before its action runs are errors of usage.
func (a *app) command(use, short string, args cobra.PositionalArgs, action commandAction) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args: func(command *cobra.Command, given []string) error {
			if args(command, given) != nil {
				return errors.New("usage: " + command.UseLine())
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if a.markdown() && !previewsClusters(command) {
				return errors.New("--output markdown is for --dry-run, of a command that changes a cluster")
			}
			if a.format != "text" && a.format != "json" && !a.markdown() {
				return fmt.Errorf("--output must be text or json, not %s", problem.Quote(a.format))
			}
			a.running = true
			a.changesNothing = isDryRun(command) || slices.Contains(lookingVerbs, command.Name())
			return action(command.Context(), args)
		},
	}
}

// lookingVerbs name the commands that post their question, and yet change nothing.
var lookingVerbs = []string{"check", "convert", "logs"}

func isDryRun(command *cobra.Command) bool {
	dryRun, _ := command.Flags().GetBool("dry-run")
	return dryRun
}

func previewsClusters(command *cobra.Command) bool {
	return isDryRun(command) && command.Flags().Lookup("if-plan") != nil
}

// argOr returns an optional argument, or else its default.
func argOr(args []string, index int, ifAbsent string) string {
	if index < len(args) {
		return args[index]
	}
	return ifAbsent
}

// deleteCommand builds a command that deletes one named item of a list of the API.
func (a *app) deleteCommand(use, short, list, message string) *cobra.Command {
	run := func(ctx context.Context, args []string) error { return a.deleteItem(ctx, list, args[0], message) }
	return a.completing(list, a.command(use, short, cobra.ExactArgs(1), run))
}

func (a *app) deleteItem(ctx context.Context, list, name, message string) error {
	if _, err := call[struct{}](ctx, a, http.MethodDelete, list+client.Path("/%s", name), nil); err != nil {
		return err
	}
	return a.show(map[string]string{"name": name}, func() { a.say(message, name) })
}

// deleteDataCommand is deleteCommand for what holds data, so it asks first.
func (a *app) deleteDataCommand(use, short, kind string) *cobra.Command {
	var yes bool
	list := "/" + kind + "s"
	command := a.command(use, short, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		if !yes {
			if err := a.confirm(ctx, "delete the "+kind+" "+args[0]+", with all its data"); err != nil {
				return err
			}
		}
		return a.deleteItem(ctx, list, args[0], "The "+kind+" %s is deleted.")
	})
	yesFlag(command, &yes)
	return a.completing(list, command)
}
