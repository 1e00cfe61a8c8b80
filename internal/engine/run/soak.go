package run

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// soak fails if a service of a node exits, or the node cannot be asked, within some time.
func (j *job) soak(ctx context.Context, stage int, node string, duration time.Duration) error {
	// A retry is a second chance, and a roll's command may restart services. Neither holds earlier exits against the node.
	var forgiven map[string]protocol.ServiceStatus
	if j.kind().Resumes() || j.isRoll() {
		forgiven, _ = j.fleet.Services(ctx, node)
	}
	var failure error
	wait.Until(ctx, duration, func() bool {
		failure = j.checkSteady(ctx, stage, node, forgiven)
		return failure != nil || !wait.Sleep(ctx, min(duration/10, time.Second))
	})
	return cmp.Or(ctx.Err(), failure)
}

// checkRolled fails if a node that the change has restarted has had an exit since. Before a restart it looks at the
// first and the latest, lest a long roll ask everyone again and again. The last check of a change looks at all.
func (j *job) checkRolled(ctx context.Context, task wire.Task) error {
	if task.Batch > 0 || j.kind().Resumes() {
		return nil
	}
	rolled := j.plan.Rolled(task.Stage)
	if half := wire.BatchSize / 2; len(rolled) > wire.BatchSize && task.Phase != wire.PhaseVerify {
		rolled = slices.Concat(rolled[:half], rolled[len(rolled)-half:])
	}
	return onEach(ctx, rolled, func(ctx context.Context, node string) error { return j.checkSteady(ctx, task.Stage, node, nil) })
}

// checkSteady passes over a service that the change has yet to restart, whose exits were none of its doing.
func (j *job) checkSteady(ctx context.Context, stage int, node string, forgiven map[string]protocol.ServiceStatus) error {
	services, err := j.fleet.Services(ctx, node)
	if err != nil {
		return j.fleet.Failure(node, nil, err)
	}
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if services[name].Relapses > forgiven[name].Relapses && (j.isRoll() || j.plan.Started(node, name, stage)) {
			result := protocol.Result{
				Summary: "watch " + name, Error: "it exited after it had been ready", Output: services[name].LastWords,
			}
			return j.fleet.Failure(node, []protocol.Result{result}, nil)
		}
	}
	return nil
}
