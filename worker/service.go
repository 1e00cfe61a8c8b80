package worker

import (
	"go.temporal.io/sdk/client"

	"caravan/internal/engine/reactors"
	"caravan/internal/service"
	"caravan/worker/internal/dispatch"
	"caravan/worker/internal/stalls"
)

// lifecycles is all that the service asks of the clusters' workflows.
type lifecycles struct {
	dispatch.Lifecycles
	stalls.Checker
}

func (c *controlPlane) newChanges(temporal client.Client, access temporalAccess) *service.Changes {
	calls := lifecycles{dispatch.Lifecycles{Temporal: temporal}, stalls.Checker{Store: c.store, Temporal: temporal}}
	return service.NewChanges(c.store, c.engine, c.library, calls, access.webUI())
}

func (c *controlPlane) newService(
	temporal client.Client, access temporalAccess, changes *service.Changes, running *reactors.Reactors,
) service.Service {
	return service.New(service.Dependencies{
		Store:     c.store,
		Engine:    c.engine,
		Library:   c.library,
		Plugins:   c.plugins,
		Files:     c.files,
		Pool:      c.pool,
		OpenStack: c.clouds,
		Reactors:  running,
		Changes:   changes,
		Keystone:  c.keystone,
		Jobs:      c.newJobs(temporal, changes),
		Trials:    c.newTrials(changes),
		Backups:   dispatch.Backups{Temporal: temporal},
		Syncs:     dispatch.Syncs{Temporal: temporal},
		UI:        access.webUI(),
	})
}
