package starter

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
)

func (a *app) keyCommand() *cobra.Command {
	return group("key", "Decide which nodes are heard and called",
		a.command("list", "List the nodes' keys", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			keys, err := get[[]wire.Key](ctx, a, "/keys")
			if err != nil {
				return err
			}
			return a.showKeys(keys)
		}),
		a.keyChangeCommand("accept", "accepted", "Let nodes in again, by name, id or glob"),
		a.keyChangeCommand("reject", "rejected", "Shut nodes out until their keys are accepted"),
		a.keyChangeCommand("delete", "deleted", "Shut nodes out and unlist their keys; one that calls again shows as pending"),
	)
}

func (a *app) keyChangeCommand(verb, state, short string) *cobra.Command {
	yes := verb == "accept"
	var override string
	command := a.command(verb+" NODE", short, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		send := func(dryRun bool) ([]wire.Key, error) {
			request := wire.KeyChange{Match: args[0], State: state, DryRun: dryRun, Override: override}
			return call[[]wire.Key](ctx, a, http.MethodPost, "/keys", request)
		}
		if !yes {
			matching, err := send(true)
			if err != nil {
				return err
			}
			if err := a.confirm(ctx, verb+" the keys of "+wire.Plural(len(matching), "node")); err != nil {
				return err
			}
		}
		keys, err := send(false)
		if err != nil {
			return err
		}
		return a.showKeys(keys)
	})
	command.Flags().BoolVarP(&yes, "yes", "y", yes, "do not ask")
	if verb != "accept" {
		overrideFlag(command, &override)
	}
	return command
}

func (a *app) showKeys(keys []wire.Key) error {
	const fingerprintLength = 24
	return showList(a, keys, newTable("ID", "CLUSTER", "STATE", "FINGERPRINT"), func(k wire.Key) []any {
		return []any{k.ID, k.Cluster, k.State, wire.Abridge(k.Fingerprint, fingerprintLength)}
	})
}
