package engine

import (
	"context"
	"errors"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/provider"
	"caravan/internal/secret"
	"caravan/internal/wire"
)

const savedLogLines = 200

// Release removes a batch of nodes: the stale ones in the sweep, the new ones in a rollback, and otherwise those that left.
// A node that cannot be removed does not fail it. The node loses its key all the same, and is listed as left over.
func (e *Engine) Release(ctx context.Context, task wire.Task) error {
	j, err := e.load(ctx, task.Change)
	if err != nil {
		return err
	}
	all := map[wire.Phase][]string{wire.PhaseSweep: j.plan.Stale, wire.PhaseRollback: j.plan.Add, wire.PhaseRelease: j.plan.Remove}[task.Phase]
	phase := task.Phase
	if j.change.Kind == wire.KindDelete {
		phase = wire.PhaseRelease
	}
	if err := j.announce(ctx, phase, "release "+plan.Describe(all)); err != nil {
		return err
	}
	names := batchOf(all, task)
	if task.Phase == wire.PhaseRollback && task.Batch == 0 {
		if err := j.saveLogs(ctx, names); err != nil {
			return err
		}
	}
	record, err := e.Store.ClusterByUID(ctx, j.change.ClusterUID)
	if err != nil {
		return err
	}
	source, err := e.provider(record.Provider)
	if err != nil {
		return err
	}
	failures := source.Release(ctx, record.UID, names)
	for _, err := range failures {
		if errors.Is(err, provider.ErrRetry) {
			return err
		}
	}
	current, err := e.currentRevision(ctx, record)
	if err == nil {
		// A node that could not be removed may still write to its volumes, unless its provider keeps others off them.
		loose := func(name string) bool { return failures[name] != nil && !errors.Is(failures[name], provider.ErrFenced) }
		err = j.releaseVolumes(ctx, source, slices.DeleteFunc(slices.Clone(names), loose), &current.Cluster)
	}
	if err != nil {
		return err
	}
	return e.update(ctx, j.change, func(u *update) error {
		for _, name := range names {
			if err := errors.Join(u.DeleteNode(ctx, cluster.NodeID(record.UID, name)), u.DeleteSecret(ctx, record.UID, secret.OfNode(name))); err != nil {
				return err
			}
			e.heard.Delete(cluster.NodeID(record.UID, name))
			if failures[name] != nil && !slices.ContainsFunc(u.change.Leftovers, func(l wire.Leftover) bool { return l.Node == name }) {
				u.change.Leftovers = append(u.change.Leftovers, wire.Leftover{Node: name, What: "the node could not be removed: " + failures[name].Error()})
				if err := u.log(phase, name+" is left over: "+failures[name].Error()); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (j *job) saveLogs(ctx context.Context, names []string) error {
	logs := j.readLogs(ctx, names, savedLogLines)
	if len(logs) == 0 {
		return nil
	}
	for i := range logs {
		logs[i].Saved = true
	}
	return j.Store.SaveLogs(ctx, j.change.ClusterUID, logs)
}
