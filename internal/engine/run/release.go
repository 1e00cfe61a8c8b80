package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/engine/changes"
	"caravan/internal/plan"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

const savedLogLines = 200

// Release removes a batch of nodes. A node that cannot be removed does not fail it: the node loses its key all the same,
// and is listed as left over.
func (r *Runner) Release(ctx context.Context, task wire.Task) error {
	j, err := r.load(ctx, task.Change)
	if err != nil {
		return err
	}
	all := j.releasedIn(task.Phase)
	phase := task.Phase
	if j.kind().Deletes() {
		phase = wire.PhaseRelease
	}
	if err := j.announce(ctx, phase, "release "+plan.Describe(all)); err != nil {
		return err
	}
	if err := j.checkRelease(ctx, task.Phase, all); err != nil {
		return j.recordFailure(ctx, phase, err)
	}
	names := wire.BatchOf(all, task)
	if task.Phase == wire.PhaseRollback && task.Batch == 0 {
		if err := j.saveLogs(ctx, names); err != nil {
			return fmt.Errorf("saving the logs of the new nodes: %w", err)
		}
	}
	failures, err := j.destroy(ctx, task, names)
	if errors.Is(err, provider.ErrRetry) {
		return errors.Join(err, j.announce(ctx, phase, err.Error()))
	}
	if err != nil {
		return err
	}
	return j.update(ctx, func(u *changes.Update) error {
		for _, name := range names {
			r.fleets.Forget(cluster.NodeID(j.change.ClusterUID, name))
			u.Cluster.Ordinals.Skip(u.Cluster.Name, name)
			if err := recordRelease(ctx, u, phase, name, failures[name]); err != nil {
				return fmt.Errorf("recording the release of %s: %w", name, err)
			}
		}
		return nil
	})
}

func (j *job) releasedIn(phase wire.Phase) []string {
	switch phase {
	case wire.PhaseSweep:
		return j.plan.Stale
	case wire.PhaseRollback:
		return j.plan.Add
	case wire.PhaseRelease:
		return j.plan.Remove
	}
	return nil
}

// checkRelease looks once more before nodes are destroyed, since those that were to keep the data may have failed meanwhile.
func (j *job) checkRelease(ctx context.Context, phase wire.Phase, names []string) error {
	if phase == wire.PhaseSweep {
		return nil
	}
	owner, err := j.runner.store.Change(ctx, j.change.PlanOf)
	if err != nil {
		return err
	}
	if phase == wire.PhaseRollback && j.plan.PastReturn(owner.Furthest) {
		return errPastReturn()
	}
	if phase == wire.PhaseRelease && owner.Reached < len(j.plan.Stages) {
		return changes.StagesLeft()
	}
	if j.change.Request.AllowDataLoss || j.kind().Deletes() {
		return nil
	}
	existing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !j.fleet.Has(name) })
	var losses []wire.Loss
	wait.Until(ctx, j.runner.timeouts.Quorum, func() bool {
		losses = j.runner.drafts.LastCopies(ctx, j.change.ClusterUID, j.plan, owner, existing)
		return len(losses) == 0
	})
	if len(losses) > 0 {
		return &wire.Failure{Node: losses[0].Node, Cause: "it was not released: " + losses[0].Cause}
	}
	return nil
}

// destroy has the provider remove nodes and their volumes, and returns why any node could not be removed.
func (j *job) destroy(ctx context.Context, task wire.Task, names []string) (map[string]error, error) {
	record, err := j.runner.store.ClusterByUID(ctx, j.change.ClusterUID)
	if err != nil {
		return nil, err
	}
	source, err := j.runner.providers.Get(record.Provider)
	if err != nil {
		return nil, err
	}
	leaving, err := j.runner.volumes.LeavingFrom(ctx, record, j.change.Request.AllowDataLoss)
	if err != nil {
		return nil, err
	}
	if err := j.stopWhereVolumesStay(ctx, task, leaving, names); err != nil {
		return nil, err
	}
	failures := map[string]error{}
	maps.Copy(failures, source.Release(ctx, record.UID, names))
	for _, err := range failures {
		if errors.Is(err, provider.ErrRetry) {
			return nil, err
		}
	}
	return failures, j.runner.volumes.Release(ctx, leaving, names, failures)
}

// recordRelease forgets a node only once it is gone, or its provider has taken over the duty to remove it.
func recordRelease(ctx context.Context, u *changes.Update, phase wire.Phase, name string, failure error) error {
	id := cluster.NodeID(u.Change.ClusterUID, name)
	fenced := errors.Is(failure, provider.ErrFenced)
	var err error
	if failure == nil || fenced {
		err = u.DeleteNode(ctx, id)
	} else {
		err = markReleased(ctx, u, id, name)
	}
	listed := slices.ContainsFunc(u.Change.Leftovers, func(l wire.Leftover) bool { return l.Node == name })
	if err != nil || failure == nil || listed {
		return err
	}
	leftover := wire.Leftover{Node: name, What: "the node could not be removed: " + failure.Error(), Fenced: fenced}
	u.Change.Leftovers = append(u.Change.Leftovers, leftover)
	return u.Log(ctx, phase, name+" is left over: "+failure.Error())
}

func markReleased(ctx context.Context, u *changes.Update, id, name string) error {
	node, err := u.Node(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		node = newNode(u.Change, u.Cluster.Provider, name)
	} else if err != nil {
		return err
	}
	node.KeyState, node.Released = store.KeyRejected, true
	return u.SaveNode(ctx, node)
}

func (j *job) saveLogs(ctx context.Context, names []string) error {
	logs := j.fleet.ReadLogs(ctx, names, savedLogLines)
	if len(logs) == 0 {
		return nil
	}
	for i := range logs {
		logs[i].Saved = true
	}
	return j.runner.store.SaveLogs(ctx, j.change.ClusterUID, logs)
}
