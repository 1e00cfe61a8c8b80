package worker

import (
	"context"
	"time"

	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"caravan/activities"
	"caravan/internal/control/home"
	"caravan/internal/engine/reactors"
	"caravan/internal/engine/reactors/actions"
	"caravan/internal/service"
	"caravan/internal/wire"
	"caravan/reactor"
	"caravan/worker/internal/dispatch"
)

// runningReactors are the reactors that this process works for.
type runningReactors struct {
	reactors  *reactors.Reactors
	workflows dispatch.Reactors
	stop      func()
}

// startReactors starts the engine's bus, and works for the reactors in the namespace that options name.
func (c *controlPlane) startReactors(
	ctx context.Context, clusters client.Client, options client.Options, changes *service.Changes,
) (runningReactors, error) {
	temporal, err := client.NewClientFromExistingWithContext(ctx, clusters, options)
	if err != nil {
		return runningReactors{}, err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	running := runningReactors{workflows: dispatch.Reactors{Temporal: temporal}}
	runner := actions.New(c.store, c.engine, service.OnBehalf{Changes: changes, Actor: actions.Actor})
	runner.Jobs = service.ReactorJobs{Jobs: c.newJobs(clusters, changes)}
	running.reactors = reactors.New(life, reactors.Dependencies{
		Store:     c.store,
		Bus:       c.engine.Bus,
		Actions:   runner,
		Workflows: running.workflows,
		Namespace: options.Namespace,
		SavesDir:  c.home.Path(home.SavesDir),
	})
	c.engine.Bus.Start(life, running.reactors)

	worker := sdkworker.New(temporal, wire.ReactorQueue, sdkworker.Options{
		StickyScheduleToStartTimeout: 2 * time.Second,
		// Packing full registers can take more than the default second on a busy machine.
		DeadlockDetectionTimeout: 5 * time.Second,
	})
	reactor.Register(worker)
	worker.RegisterActivity(&activities.Reactor{Reactors: running.reactors})
	if err := worker.Start(); err != nil {
		end()
		return runningReactors{}, err
	}
	go running.reactors.Tend()
	running.stop = func() {
		end()
		within(2*time.Second, worker.Stop)
		temporal.Close()
	}
	return running, nil
}
