package api

import (
	"context"

	"caravan/internal/wire"
)

func (r routes) applyRoutes() {
	route(r, operation("apply", "POST /apply", wire.RolePlanner,
		"Preview what some files or a saved plan describe, or as a member bring it about"),
		func(ctx context.Context, who caller, input *struct{ Body wire.ApplyRequest }) (wire.ApplyReply, error) {
			return r.Applier.Apply(ctx, who, input.Body)
		})
}
