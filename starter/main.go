// Package starter is the caravan command. It starts workflows through the HTTP API, and follows them.
package starter

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/control/build"
	"caravan/internal/problem"
	"caravan/internal/wire"
	"caravan/reactor/formula"
)

// Exit codes.
const (
	exitFailed      = 1
	exitBadInput    = 2
	exitNotUndone   = 3
	exitWouldChange = 4
	exitInterrupted = 130
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	formula.ServeIfRenderer()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	a := newApp(os.Stdin, os.Stdout, os.Stderr)
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	if !a.running {
		err = problem.New(strings.TrimSpace(err.Error()), "see `"+command.CommandPath()+" --help`")
	}
	return a.fail(err)
}

func (a *app) fail(err error) int {
	failure := asAPIError(err)
	a.note("caravan: %s", failure.Message)
	_ = a.showIfJSON(map[string]any{"error": failure})
	if _, isLost := errors.AsType[lostAnswer](err); isLost {
		a.note("An answer was lost, so what was asked for may have been carried out. Look before you ask again.")
		return exitNotUndone
	}
	if failure.Status >= http.StatusBadRequest && failure.Status < http.StatusInternalServerError {
		return exitBadInput
	}
	return exitFailed
}

// asAPIError gives the command line's own errors the shape of the server's.
func asAPIError(err error) *wire.Error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		refusal.Message = err.Error()
		return refusal
	}
	if problems, ok := problem.From(err); ok {
		return &wire.Error{Status: http.StatusUnprocessableEntity, Message: err.Error(), Problems: problems}
	}
	return &wire.Error{Status: http.StatusInternalServerError, Message: err.Error()}
}

func (a *app) rootCommand() *cobra.Command {
	root := group("caravan",
		"Build and run clusters, with changes that can be previewed, survive a crash, and complete or are undone",
		a.upCommand(), a.downCommand(), a.statusCommand(), a.doctorCommand(), a.versionCommand(),
		a.backupCommand(), a.restoreCommand(), a.catchUpCommand(), a.migrateCommand(), a.rotateCommand(),
		a.applyCommand(), a.clusterCommand(), a.changeCommand(), a.imageCommand(), a.pluginCommand(), a.flavorCommand(),
		a.volumeCommand(), a.templateCommand(), a.hookCommand(), a.tokenCommand(), a.secretCommand(),
		a.hostCommand(), a.cloudCommand(), a.reactorCommand(), a.eventCommand(), a.keyCommand(), a.notificationCommand(),
		a.auditCommand(), a.jobCommand(), a.dashboardCommand(),
	)
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.Version = build.Version()
	flags := root.PersistentFlags()
	flags.StringVarP(&a.format, "output", "o", "text", "text or json; for the preview of a change, also markdown")
	flags.StringVar(&a.project, "project", os.Getenv("CARAVAN_PROJECT"),
		"act in this project rather than the token's (admins only)")
	formats := cobra.FixedCompletions([]string{"text", "json", "markdown"}, cobra.ShellCompDirectiveNoFileComp)
	_ = root.RegisterFlagCompletionFunc("output", formats)
	return root
}
