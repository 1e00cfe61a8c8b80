package starter

import (
	"context"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
)

func (a *app) migrateCommand() *cobra.Command {
	run := func(ctx context.Context, _ []string) error {
		moved, err := runWorkerJob[wire.Migrated](ctx, nil, "migrate")
		if err != nil {
			return err
		}
		return a.show(moved, func() {
			a.say("Moved %s, %s, %s and %s. Start the workers with these settings.",
				wire.Plural(moved.Rows, "record"), wire.Plural(moved.ImageFiles, "image file"),
				wire.Plural(moved.Schedules, "schedule"), wire.Plural(moved.Reactors, "reactor"))
		})
	}
	return a.command("migrate", "Move the embedded control plane to the PostgreSQL and Temporal that the settings name",
		cobra.NoArgs, run)
}
