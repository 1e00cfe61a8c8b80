package worker

import (
	"context"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"caravan/activities"
	"caravan/internal/service"
	"caravan/internal/wire"
	"caravan/worker/internal/dispatch"
	"caravan/workflows"
)

// startWorker works on changes until it is stopped. Activities under way may then go on until grace ends; after that
// they are cancelled, and another worker repeats them.
func (c *controlPlane) startWorker(
	grace context.Context, temporal client.Client, changes *service.Changes, fail func(error),
) (stop func(), err error) {
	worker := sdkworker.New(temporal, wire.TaskQueue, sdkworker.Options{
		// A cancellation reaches an activity only in the reply to a heartbeat.
		MaxHeartbeatThrottleInterval: 500 * time.Millisecond,
		StickyScheduleToStartTimeout: 2 * time.Second,
		WorkerStopTimeout:            c.shutdownTime(),
		BackgroundActivityContext:    grace,
		OnFatalError:                 fail,
	})
	workflows.Register(worker)
	work := &activities.Activities{
		Engine: c.engine, Library: c.library, Trials: c.newTrials(changes), Transient: c.newTransient(changes),
		Queues: dispatch.Lifecycles{Temporal: temporal},
	}
	if dir := os.Getenv("CARAVAN_FAULTS"); dir != "" {
		work.Faults = activities.FaultsIn(dir)
	}
	worker.RegisterActivity(work)
	return func() { within(c.shutdownTime()+time.Second, worker.Stop) }, worker.Start()
}
