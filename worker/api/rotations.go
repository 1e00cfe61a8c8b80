package api

import (
	"context"

	"caravan/internal/wire"
)

func (r routes) rotationRoutes() {
	route(r, operation("get-rotations", "GET /rotations", wire.RoleAdmin, "Describe the control plane's secret key and CA"),
		func(ctx context.Context, who caller, _ *nothing) (wire.Rotations, error) {
			return r.Rotations.Show(ctx, who)
		})
	route(r, operation("rotate-secret-key", "POST /rotations/key", wire.RoleAdmin, "Replace the secret key, or finish replacing it"),
		func(ctx context.Context, who caller, _ *nothing) (wire.SecretKeyRotated, error) {
			return r.Rotations.RotateKey(ctx, who)
		})
	route(r, operation("rotate-ca", "POST /rotations/ca", wire.RoleAdmin, "Take one step in replacing the control plane's CA"),
		func(ctx context.Context, who caller, input *struct{ Body wire.CARequest }) (wire.CAStatus, error) {
			return r.Rotations.RotateCA(ctx, who, input.Body)
		})
}
