package starter

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"caravan/internal/wire"
)

func (a *app) tokenCommand() *cobra.Command {
	var role string
	create := a.command("create NAME", "Make a token for the project that --project names, and print its secret", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		token, err := call[wire.NewToken](ctx, a, http.MethodPost, "/tokens", wire.TokenRequest{Name: args[0], Role: role})
		if err != nil {
			return err
		}
		a.note("Token %s is a %s of project %s. Its secret, for CARAVAN_TOKEN, is shown only now.", token.Name, token.Role, token.Project)
		return a.show(token, func() { a.say("%s", token.Secret) })
	})
	create.Flags().StringVar(&role, "role", wire.RoleMember, "reader, member or admin")
	return group("token", "Give out and revoke access to projects", create,
		a.removing("revoke NAME", "Revoke a token", "/tokens", "Token %s is revoked."),
		a.command("list", "List the tokens of all projects", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			tokens, err := get[[]wire.Token](ctx, a, "/tokens")
			if err != nil {
				return err
			}
			return showList(a, tokens, newTable("NAME", "PROJECT", "ROLE"), func(t wire.Token) []any { return []any{t.Name, t.Project, t.Role} })
		}),
	)
}
