package starter

import (
	"context"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
)

func (a *app) backupCommand() *cobra.Command {
	var encrypt bool
	var passphraseFile string
	run := func(ctx context.Context, args []string) (err error) {
		var passphrase string
		advice := "It holds the secret key, so guard it."
		if encrypt || passphraseFile != "" {
			if passphrase, err = a.choosePassphrase(ctx, passphraseFile); err != nil {
				return err
			}
			a.warnOfPadding("passphrase", passphrase)
			advice = "It cannot be restored without its passphrase."
		}
		backup, err := runBackupJob[wire.Backup](ctx, "backup", args[0], passphrase)
		if err != nil {
			return err
		}
		err = a.show(backup, func() {
			a.say("Wrote %s, with %s and %s. %s",
				args[0], wire.Plural(backup.Clusters, "cluster"), wire.Plural(backup.ImageFiles, "image file"), advice)
			for _, id := range backup.OpenChanges {
				a.note("Change %s is under way, and a restore would not resume it. Back up again once it has ended.", id)
			}
		})
		if err != nil || len(backup.Damaged) == 0 {
			return err
		}
		a.warnOfDamage(backup.Damaged)
		a.note("The backup holds all the rest, and can be restored.")
		if backup.Earlier != "" {
			a.note("The earlier backup may hold what is damaged, so it is kept as %s.", backup.Earlier)
		}
		return exitStatus(exitNotUndone)
	}
	command := a.command("backup FILE", "Write the embedded control plane's state to a file, whether it is up or down",
		cobra.ExactArgs(1), run)
	command.Flags().BoolVar(&encrypt, "encrypt", false, "ask for a passphrase, and encrypt the backup with it")
	passphraseFlag(command, &passphraseFile, "encrypt the backup with the passphrase in this file")
	return command
}

func (a *app) warnOfDamage(found []wire.Damage) {
	for _, damage := range found {
		a.note("Warning: %s", damage)
	}
}
