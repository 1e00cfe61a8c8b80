package worker

import (
	"context"

	"go.temporal.io/sdk/client"

	"caravan/internal/bus"
	"caravan/internal/reaction"
)

// startReactors gives the engine its bus, and works for the reactors in the namespace that options name.
func (c *controlPlane) startReactors(ctx context.Context, _ client.Client, _ client.Options) (reactors *reaction.Reactors, stop func(), err error) {
	reactors = &reaction.Reactors{Engine: c.engine}
	ctx, stop = context.WithCancel(context.WithoutCancel(ctx))
	c.engine.Bus = bus.New(ctx, reactors)
	return reactors, stop, nil
}
