package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/engine/changes"
	"caravan/internal/engine/volumes"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// stopWhereVolumesStay lets the software on a batch of nodes write its data out, since a release kills it.
// A node on which that fails must not block its own removal, so it only gets a warning.
func (j *job) stopWhereVolumesStay(ctx context.Context, task wire.Task, leaving volumes.Leaving, names []string) error {
	// The nodes may be gone when a release is tried again, and that is no reason for a warning.
	batch := fmt.Sprintf("%s/%d", task.Phase, task.Batch)
	if slices.Contains(j.change.StoppedBatches, batch) {
		return nil
	}
	keeping, err := j.runner.volumes.Keeping(ctx, leaving, names)
	if err != nil {
		return err
	}
	// A node without a key has never run anything, or has been through this before.
	keeping = slices.DeleteFunc(keeping, func(name string) bool { return j.fleet.Nodes[name].KeyState != store.KeyAccepted })
	if len(keeping) == 0 {
		return nil
	}
	failures := fanout.Regardless(wire.BatchSize, keeping, func(name string) error { return j.stopForRelease(ctx, leaving, name) })
	return j.update(ctx, func(u *changes.Update) error {
		u.Change.StoppedBatches = append(u.Change.StoppedBatches, batch)
		for i, failure := range failures {
			if failure != nil {
				cause := strings.ReplaceAll(j.fleet.Redact(failure.Error()), "\n", "; ")
				u.Warn("the kept volumes of " + keeping[i] + " may lack what it had not saved, as " + cause)
			}
		}
		return nil
	})
}

func (j *job) stopForRelease(ctx context.Context, leaving volumes.Leaving, name string) error {
	revision := leaving.Current
	if slices.Contains(j.plan.Add, name) {
		revision = &j.plan.To
	}
	// A rollback has closed the change's own journal.
	journal := j.change.ID + "/release"
	return j.fleet.StopServices(ctx, revision, name, journal)
}
