package backups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// source is a cluster as a backup finds it.
type source struct {
	record    store.Cluster
	revision  plan.Revision
	software  plugin.Guarded
	operation plugin.Operation
	warnings  []string
	// ended has the ids of the changes that had ended when the backup began.
	ended map[string]bool
}

// upsetsBackups is true of a change during which nobody can say which data a node has, or which password goes with it.
func upsetsBackups(change store.Change) bool {
	return wire.KindOf(change.Kind).ReplacesData() || change.Request.Rotate == wire.RotatePasswords
}

// awaitSource waits out a change that would upset the backup.
func (b *Backups) awaitSource(ctx context.Context, uid string) (from source, err error) {
	var open []store.Change
	for {
		if open, err = b.store.OpenChanges(ctx, uid); err != nil {
			return from, fmt.Errorf("listing the cluster's open changes: %w", err)
		}
		if len(open) == 0 || !upsetsBackups(open[0]) {
			break
		}
		if !wait.Sleep(ctx, time.Second) {
			return from, ctx.Err()
		}
	}
	if from.ended, err = b.endedChanges(ctx, uid); err != nil {
		return from, err
	}
	from.record, err = b.store.ClusterByUID(ctx, uid)
	if errors.Is(err, store.ErrNotFound) {
		return from, problem.New("the cluster has been deleted", "")
	}
	if err != nil {
		return from, err
	}
	if err := b.checkNotHalfRestored(ctx, from.record); err != nil {
		return from, err
	}
	if from.revision, err = b.store.CurrentRevision(ctx, from.record); err != nil {
		return from, err
	}
	if from.software, from.operation, err = b.operationOf(ctx, from.record, from.revision); err != nil {
		return from, err
	}
	if len(open) > 0 {
		const format = "change %d was under way; the backup has the settings from before it"
		from.warnings = append(from.warnings, fmt.Sprintf(format, open[0].Number))
	}
	restore, _ := from.software.Operation(plugin.Restore)
	for _, lack := range b.fleets.Lacks(ctx, &from.revision, restore) {
		from.warnings = append(from.warnings, lack.Cause+"; "+lack.Fix)
	}
	return from, nil
}

func (b *Backups) endedChanges(ctx context.Context, uid string) (map[string]bool, error) {
	changes, err := b.store.Changes(ctx, uid)
	ended := map[string]bool{}
	for _, change := range changes {
		ended[change.ID] = change.Finished()
	}
	return ended, err
}

// checkNotHalfRestored refuses while the nodes have data that a rollback may yet take away. It would become the latest backup.
func (b *Backups) checkNotHalfRestored(ctx context.Context, record store.Cluster) error {
	if record.Stuck == "" {
		return nil
	}
	stuck, err := b.store.Change(ctx, record.Stuck)
	if err != nil {
		return err
	}
	p, err := b.store.Plan(ctx, record.Stuck)
	if err != nil {
		return err
	}
	hasSwapped := slices.ContainsFunc(p.Stages[:stuck.Reached], func(stage plan.Stage) bool { return stage.Swaps })
	if hasSwapped && !p.PastReturn(stuck.Reached) {
		return problem.New("a "+stuck.Kind+" is stuck, so the nodes' data may yet be undone",
			"run `caravan change retry "+record.Name+"` or `caravan change abandon "+record.Name+"` first")
	}
	return nil
}

// checkSameData has a backup start over if the data may have been replaced since it began.
func (b *Backups) checkSameData(ctx context.Context, from source) error {
	changes, err := b.store.Changes(ctx, from.record.UID)
	for _, change := range changes {
		if !from.ended[change.ID] && change.PlanOf != "" && upsetsBackups(change) {
			return fmt.Errorf("change %d has begun to replace the data or its passwords", change.Number)
		}
	}
	return err
}

// healthyNodes puts the leader last, since it is the busiest. After a crash it waits for the nodes to come back too.
func (b *Backups) healthyNodes(ctx context.Context, from source, afterCrash bool) (live plan.Survey, nodes []string, err error) {
	all := from.revision.Cluster.NodeNames()
	wait.Until(ctx, b.timeouts.Unreachable, func() bool {
		live, err = b.fleets.SettledSurvey(ctx, from.record.UID, &from.revision, all)
		return err != nil || !afterCrash || slices.ContainsFunc(all, live.Healthy)
	})
	for _, node := range all {
		if live.Healthy(node) && node != live.Leader {
			nodes = append(nodes, node)
		}
	}
	if live.Leader != "" && live.Healthy(live.Leader) {
		nodes = append(nodes, live.Leader)
	}
	return live, nodes, err
}
