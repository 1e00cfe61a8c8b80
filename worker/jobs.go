package worker

import (
	"context"
	"time"

	"go.temporal.io/sdk/client"

	"caravan/internal/engine/jobs"
	"caravan/internal/service"
	"caravan/worker/internal/dispatch"
)

func (c *controlPlane) newJobs(temporal client.Client, changes *service.Changes) *service.Jobs {
	return service.NewJobs(c.engine, changes, dispatch.Jobs{Temporal: temporal})
}

func (c *controlPlane) newTransient(changes *service.Changes) jobs.Transient {
	return jobs.Transient{Jobs: c.engine.Jobs, Changes: c.engine.Changes, Submitter: service.OnBehalf{Changes: changes, Actor: jobs.Actor}}
}

func (c *controlPlane) tendJobs(ctx context.Context, temporal client.Client) {
	go every(ctx, 10*time.Second, "resume jobs", func(ctx context.Context) error {
		return c.engine.Jobs.Tend(ctx, dispatch.Jobs{Temporal: temporal})
	})
}
