package backups

import (
	"context"
	"errors"
	"fmt"

	"caravan/internal/store"
)

// Reseal seals the records and manifests of all backups with the current secret key, and counts those that needed it.
// The files of data have keys of their own, and stay as they are.
func (b *Backups) Reseal(ctx context.Context) (count int, _ error) {
	// A manifest without a record would be passed over. One that cannot be read is not this control plane's to rewrite.
	_ = b.Adopt(ctx)
	all, err := b.store.AllBackups(ctx)
	if err != nil {
		return 0, fmt.Errorf("listing the backups of clusters: %w", err)
	}
	var failures []error
	for _, backup := range all {
		if !backup.HasData() {
			continue
		}
		sealed, err := b.store.Reseal(labelOf(backup.ID), backup.Sealed)
		if sealed != nil {
			count++
			err = b.replaceSealed(ctx, backup, sealed)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			failures = append(failures, fmt.Errorf("backup %s: %w", backup.ID, err))
		}
	}
	return count, errors.Join(failures...)
}

// replaceSealed writes the manifest while no delete can begin, and before the record, which says that the work is done.
func (b *Backups) replaceSealed(ctx context.Context, of store.Backup, sealed []byte) error {
	_, err := b.Edit(ctx, of, func(_ store.Queries, backup *store.Backup) error {
		if !backup.HasData() {
			return nil
		}
		backup.Sealed = sealed
		// A manifest is the record as it was when the data was complete.
		manifest := *backup
		manifest.Verification = nil
		return b.writeManifest(ctx, manifest)
	})
	return err
}
