package api

import (
	"context"

	"caravan/internal/secret"
	"caravan/internal/wire"
)

func (r routes) secretRoutes() {
	route(r, operation("list-secrets", "GET /secrets", wire.RoleReader, "List secrets and what uses them, without their values"),
		func(ctx context.Context, who caller, _ *nothing) ([]wire.Secret, error) {
			return r.Secrets.List(ctx, who)
		})

	// The body is the value itself, since the refusal of a JSON body would quote it.
	set := operation("set-secret", "PUT /secrets/{name}", wire.RoleMember, "Give a secret a new value, which is the body")
	set.MaxBodyBytes = 2 * secret.MaxValueBytes
	route(r, set, func(ctx context.Context, who caller, input *struct {
		Named
		RawBody []byte
	}) (wire.SecretSet, error) {
		return r.Secrets.Set(ctx, who, input.Name, string(input.RawBody))
	})

	route(r, operation("delete-secret", "DELETE /secrets/{name}", wire.RoleMember, "Delete a secret that nothing uses"),
		func(ctx context.Context, who caller, input *Named) (nothing, error) {
			return nothing{}, r.Secrets.Delete(ctx, who, input.Name)
		})
}
