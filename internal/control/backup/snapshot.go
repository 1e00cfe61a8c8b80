package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"caravan/internal/control/build"
	"caravan/internal/control/damage"
	"caravan/internal/control/home"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// snapshot copies both databases, and says what they hold, what is damaged, and which image files are whole.
func snapshot(ctx context.Context, state State, to home.Home) (manifest wire.Backup, whole []string, err error) {
	manifest = wire.Backup{Format: format, Version: build.Version(), CreatedAt: time.Now().UTC()}
	if manifest.Damaged, err = copyDatabases(ctx, state.Home, to); err != nil {
		return manifest, nil, err
	}
	records, err := store.OpenWithKeys(ctx, to.Path(home.Database), store.FixedKeys(state.SecretKeys...))
	if err != nil {
		return manifest, nil, unrestorable(err)
	}
	// Closing moves what opening has written into the file that is saved.
	defer func() { err = errors.Join(err, records.Close()) }()
	if err := state.Approve(records); err != nil {
		return manifest, nil, unrestorable(err)
	}
	digests, err := takeInventory(ctx, records, &manifest)
	if err != nil && len(manifest.Damaged) > 0 {
		// The damage may be in the very records that say which files are needed.
		digests, err = state.Images.Digests(ctx)
	}
	if err != nil {
		return manifest, nil, err
	}
	files := damage.Files{Records: records.Queries, Files: state.Images}
	for _, digest := range digests {
		damaged, err := files.Check(ctx, digest)
		if err != nil {
			return manifest, nil, err
		}
		if damaged != nil {
			manifest.Damaged = append(manifest.Damaged, *damaged)
		} else {
			whole = append(whole, digest)
		}
	}
	manifest.ImageFiles = len(whole)
	return manifest, whole, nil
}

func unrestorable(err error) error {
	return fmt.Errorf("a backup of this state could not be restored, so none is written: %w", err)
}

// copyDatabases mends damaged indexes in the copies, and returns the damage that remains.
func copyDatabases(ctx context.Context, from, to home.Home) ([]wire.Damage, error) {
	copyOf := func(entry string) store.Copy { return store.Copy{From: from.Path(entry), To: to.Path(entry)} }
	if err := os.Mkdir(to.Path(home.TemporalDir), 0o700); err != nil {
		return nil, err
	}
	if err := store.CopyTogether(ctx, copyOf(home.Database), copyOf(temporalDatabase)); err != nil {
		return nil, fmt.Errorf("copying the databases: %w", err)
	}
	found, err := damage.InDatabases(ctx, to)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	for _, database := range found {
		// Where this fails, the second check says why.
		_ = store.Reindex(ctx, to.Path(database.What))
	}
	return damage.InDatabases(ctx, to)
}

// takeInventory counts the clusters and open changes into a manifest, and lists the image files that the records need.
func takeInventory(ctx context.Context, records *store.Store, manifest *wire.Backup) ([]string, error) {
	clusters, clustersErr := records.Clusters(ctx, "")
	changes, changesErr := records.AllOpenChanges(ctx)
	digests, err := records.DigestsOf(ctx, "")
	manifest.Clusters = len(clusters)
	for _, change := range changes {
		manifest.OpenChanges = append(manifest.OpenChanges, change.ID)
	}
	return digests, errors.Join(clustersErr, changesErr, err)
}
