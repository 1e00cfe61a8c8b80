package api

import (
	"context"
	"encoding/json"

	"caravan/internal/cluster/cloud"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

func (r routes) cloudRoutes() {
	route(r, operation("list-clouds", "GET /clouds", wire.RoleReader, "List clouds, without their secrets"),
		func(ctx context.Context, who caller, _ *nothing) ([]cloud.Cloud, error) {
			return r.Clouds.List(ctx, who)
		})

	// The body is read here, since the usual refusal of one would quote its secret.
	route(r, operation("add-cloud", "PUT /clouds/{name}", wire.RoleMember, "Log in to a cloud, and add it or replace its login"),
		func(ctx context.Context, who caller, input *struct {
			Named
			RawBody []byte
		}) (cloud.Cloud, error) {
			var access cloud.Access
			if json.Unmarshal(input.RawBody, &access) != nil {
				return cloud.Cloud{}, problem.New("the body is not a cloud in JSON", "send the fields of a listed cloud's login, with secret and ca")
			}
			return r.Clouds.Add(ctx, who, input.Name, access)
		})

	route(r, operation("check-cloud", "POST /clouds/{name}/checks", wire.RoleMember, "Try a cloud, and list what no cluster owns there"),
		func(ctx context.Context, who caller, input *struct {
			Named
			Body wire.CloudQuestion
		}) (wire.CloudReport, error) {
			return r.Clouds.Check(ctx, who, input.Name, input.Body)
		})

	route(r, operation("remove-cloud", "DELETE /clouds/{name}", wire.RoleMember, "Forget a cloud in which Caravan has nothing"),
		func(ctx context.Context, who caller, input *struct {
			Named
			Force bool `query:"force" doc:"Even if it has servers or volumes, which are left there"`
		}) (nothing, error) {
			return nothing{}, r.Clouds.Remove(ctx, who, input.Name, input.Force)
		})
}
