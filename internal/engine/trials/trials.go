// Package trials verifies backups: it restores one into a throwaway cluster, checks that, and deletes it.
package trials

import (
	"cmp"
	"context"
	"errors"
	"time"

	"caravan/internal/engine/backups"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/throwaway"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Dependencies are what Trials works with.
type Dependencies struct {
	Store     *store.Store
	Plugins   *plugin.Registry
	Backups   *backups.Backups
	Changes   *changes.Recorder
	Submitter throwaway.Submitter
}

// Trials has a method for each activity of the VerifyBackup workflow. All are safe to repeat.
type Trials struct {
	store     *store.Store
	plugins   *plugin.Registry
	backups   *backups.Backups
	changes   *changes.Recorder
	submitter throwaway.Submitter
}

// Actor is who the changes of a trial are on record as asked by.
const Actor = "verify-backup"

// New returns the trials.
func New(d Dependencies) *Trials {
	return &Trials{store: d.Store, plugins: d.Plugins, backups: d.Backups, changes: d.Changes, submitter: d.Submitter}
}

// Begin records that a workflow is to verify a backup, unless one is at it.
func (t *Trials) Begin(ctx context.Context, of store.Backup, workflowID string) (store.Backup, error) {
	if _, err := t.backups.Copy(of, of.Cluster); err != nil {
		return of, err
	}
	return t.backups.Edit(ctx, of, func(_ store.Queries, backup *store.Backup) error {
		if !backup.Verified(wire.BackupRunning) {
			backup.Verification = &wire.Verification{State: wire.BackupRunning, Cluster: "verify-" + backup.ID, StartedAt: time.Now().UTC()}
			backup.TrialWorkflowID = workflowID
		}
		return nil
	})
}

// BeginScheduled is Begin for a cluster's latest backup. It returns no id if there is nothing to do.
func (t *Trials) BeginScheduled(ctx context.Context, ref wire.ClusterRef, workflowID string) (string, error) {
	backup, err := t.backups.Latest(ctx, ref)
	if err == nil {
		backup, err = t.Begin(ctx, backup, workflowID)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && backup.TrialWorkflowID != workflowID {
		return "", nil
	}
	return backup.ID, err
}

// End records how a trial went.
func (t *Trials) End(ctx context.Context, ending wire.BackupEnding) error {
	backup, err := t.store.Backup(ctx, ending.ID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = t.backups.Edit(ctx, backup, func(_ store.Queries, backup *store.Backup) error {
		if !backup.Verified(wire.BackupRunning) {
			return nil
		}
		ended := *backup.Verification
		ended.State = wire.BackupSucceeded
		if ending.Failure != "" {
			ended.State = wire.BackupFailed
		}
		ended.Detail = cmp.Or(ending.Failure, ending.Detail)
		ended.FinishedAt = time.Now().UTC()
		backup.Verification = &ended
		return nil
	})
	return err
}
