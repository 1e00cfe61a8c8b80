package starter

import (
	"context"

	"github.com/spf13/cobra"

	"caravan/internal/control/build"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

func (a *app) statusCommand() *cobra.Command {
	run := func(ctx context.Context, _ []string) error {
		return a.showStatus(ctx)
	}
	return a.command("status", "Say whether the control plane is up, and where", cobra.NoArgs, run)
}

func (a *app) showStatus(ctx context.Context) error {
	status, err := get[wire.ServerStatus](ctx, a, "/status")
	if err != nil {
		return err
	}
	if h, err := localHome(); err == nil {
		running, _ := h.Running()
		status.TokenFile = running.Status.TokenFile
	}
	return a.show(status, func() {
		facts := table{
			{"API", status.APIURL},
			{"Web UI", status.UIURL},
			{"Temporal", status.TemporalAddress},
			{"Token file", status.TokenFile},
		}
		a.say("Caravan is up, as process %d (version: %s).\n%s", status.PID, status.Version, plantext.Indent(facts.String(), "  "))
	})
}

func (a *app) versionCommand() *cobra.Command {
	run := func(context.Context, []string) error {
		info := build.Describe()
		return a.show(info, func() {
			a.say("%s\n%s on %s", info.Version, info.Go, info.Platform)
			if info.Commit != "" {
				a.say("commit %s of %s", info.Commit, info.CommitTime)
			}
		})
	}
	return a.command("version", "Print the version, and what it was built from", cobra.NoArgs, run)
}
