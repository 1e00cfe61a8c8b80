package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const (
	reasonDeleted = "it is being deleted"
	// keptFailures is how many records of failed backups a cluster keeps.
	keptFailures = 10
)

// Delete deletes a backup, and stops one that is being taken. It refuses one that is in use.
func (b *Backups) Delete(ctx context.Context, of store.Backup) error {
	// From here on it counts as no good one, whatever becomes of its file.
	doomed, err := b.Edit(ctx, of, func(q store.Queries, backup *store.Backup) error {
		if err := checkUnused(ctx, q, *backup); err != nil {
			return err
		}
		fail(backup, reasonDeleted)
		return nil
	})
	if err != nil {
		return err
	}
	if err := cmp.Or(b.sweep(ctx, doomed), b.trimArchive(ctx, doomed)); err != nil {
		return problem.New("the file of backup "+of.ID+" cannot be deleted: "+err.Error(), "delete it again later")
	}
	return b.store.DeleteBackup(ctx, of.ID)
}

func checkUnused(ctx context.Context, q store.Queries, backup store.Backup) error {
	if backup.Verified(wire.BackupRunning) {
		return problem.New("backup "+backup.ID+" is being verified", "wait for that")
	}
	open, err := q.AllOpenChanges(ctx)
	for _, change := range open {
		if change.Request.Backup == backup.ID && change.Project == backup.Project {
			cause := fmt.Sprintf("change %d of cluster %s uses backup %s", change.Number, change.Cluster, backup.ID)
			return problem.New(cause, "wait for it")
		}
	}
	return err
}

// sweep removes the files of a backup's earlier attempts.
func (b *Backups) sweep(ctx context.Context, of store.Backup) error {
	if len(of.Litter) == 0 {
		return nil
	}
	for _, file := range of.Litter {
		if err := b.removeFile(ctx, file); err != nil {
			return err
		}
	}
	_, err := b.Edit(ctx, of, func(_ store.Queries, backup *store.Backup) error {
		backup.Litter = slices.DeleteFunc(backup.Litter, func(file string) bool { return slices.Contains(of.Litter, file) })
		return nil
	})
	// Pruning also finishes deletes, and may have been quicker.
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// Prune deletes the scheduled backups that a cluster's policy no longer keeps, and what failed ones have left.
// What it cannot delete now, it deletes after the next backup.
func (b *Backups) Prune(ctx context.Context, ref wire.ClusterRef) error {
	all, err := b.store.Backups(ctx, ref)
	if err != nil {
		return fmt.Errorf("listing the backups of cluster %s: %w", ref.Name, err)
	}
	record, revision, err := b.store.FindWithRevision(ctx, ref)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	expired := oldFailures(all)
	if policy := revision.Spec.Backup; policy != nil {
		isSound := func(backup store.Backup) bool { return b.Check(ctx, backup) == nil }
		expired = append(expired, beyondPolicy(all, record.UID, policy.Kept(), isSound)...)
	}
	for _, backup := range all {
		if slices.Contains(expired, backup.ID) {
			err = b.Delete(ctx, backup)
		} else {
			err = b.sweep(ctx, backup)
		}
		if err != nil {
			slog.Warn("cannot prune a backup yet", "backup", backup.ID, "error", err)
		}
	}
	return ctx.Err()
}

func oldFailures(all []store.Backup) (ids []string) {
	seen := 0
	for _, backup := range slices.Backward(all) {
		if backup.State != wire.BackupFailed {
			continue
		}
		seen++
		if seen > keptFailures || backup.Reason == reasonDeleted {
			ids = append(ids, backup.ID)
		}
	}
	return ids
}

// beyondPolicy lists the scheduled backups of one cluster that are older than so many good ones.
// It spares the newest that has passed a verification, and lists none unless the newest good one is sound just now.
func beyondPolicy(all []store.Backup, clusterUID string, keep int, isSound func(store.Backup) bool) (ids []string) {
	good := 0
	hasVerified := false
	for _, backup := range slices.Backward(all) {
		if backup.ClusterUID != clusterUID || backup.Origin != wire.BackupScheduled || !backup.HasData() {
			continue
		}
		isGood := backup.State == wire.BackupSucceeded
		isVerified := isGood && backup.Verified(wire.BackupSucceeded)
		if isGood && good == 0 && !isSound(backup) {
			return nil
		}
		if good >= keep && (hasVerified || !isVerified) {
			ids = append(ids, backup.ID)
		}
		if isGood {
			good++
		}
		hasVerified = hasVerified || isVerified
	}
	return ids
}
