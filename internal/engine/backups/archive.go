package backups

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"filippo.io/age"

	"caravan/agent/protocol"
	"caravan/internal/engine/archive"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// archiveSecret is the name of a cluster's key for its archive. Its backups have copies, which outlive it.
const archiveSecret = "archive/key"

// clockSkew is allowed between the worker that took a backup and the one that took a file.
const clockSkew = time.Minute

func (b *Backups) archiveOf(clusterUID string) archive.Archive {
	return archive.Archive{Shelf: b.shelf, ClusterUID: clusterUID}
}

// basesOf lists the backups that a cluster's archive goes on from, or will, the oldest first.
func (b *Backups) basesOf(ctx context.Context, ref wire.ClusterRef, clusterUID string) ([]store.Backup, error) {
	all, err := b.store.Backups(ctx, ref)
	return slices.DeleteFunc(all, func(backup store.Backup) bool {
		isBase := backup.State == wire.BackupRunning || backup.HasData() && backup.HasArchive
		return backup.ClusterUID != clusterUID || !isBase
	}), err
}

// archiveKey prefers a backup's copy, as the control plane may have been restored to a time before the key was made.
func (b *Backups) archiveKey(ctx context.Context, clusterUID string, bases []store.Backup) (*age.X25519Identity, error) {
	for _, base := range bases {
		if contents, err := b.Contents(base); err == nil {
			return age.ParseX25519Identity(contents.ArchiveKey)
		}
	}
	fresh, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	kept, err := b.store.KeepSecret(ctx, clusterUID, archiveSecret, fresh.String())
	if err != nil {
		return nil, fmt.Errorf("keeping the archive's key: %w", err)
	}
	return age.ParseX25519Identity(kept)
}

// openArchive makes a backup that is about to be taken one that the cluster's archive goes on from, if that has one.
func (b *Backups) openArchive(ctx context.Context, from source, backup *store.Backup, contents *Contents) error {
	if !from.revision.Layout.HasArchive() {
		return nil
	}
	bases, err := b.basesOf(ctx, backup.Ref(), backup.ClusterUID)
	if err != nil {
		return err
	}
	key, err := b.archiveKey(ctx, backup.ClusterUID, bases)
	if err != nil {
		return err
	}
	backup.HasArchive = true
	contents.ArchiveKey = key.String()
	return nil
}

// Archive stores a file that a node has shipped. While its cluster has no backup, nothing could use it, and it is dropped.
func (b *Backups) Archive(ctx context.Context, node store.Node, name string, content io.Reader) error {
	if !protocol.IsArchivedName(name) {
		return problem.New(problem.Quote(name)+" is not a plain name", "")
	}
	record, err := b.store.ClusterByUID(ctx, node.ClusterUID)
	if err != nil {
		return err
	}
	bases, err := b.basesOf(ctx, record.Ref(), record.UID)
	if err != nil {
		return err
	}
	if len(bases) == 0 {
		_, err := io.Copy(io.Discard, content)
		return err
	}
	key, err := b.archiveKey(ctx, record.UID, bases)
	if err != nil {
		return err
	}
	if err := b.archiveOf(record.UID).Put(ctx, name, content, key.Recipient()); err != nil {
		return problem.New("the archive cannot take it: "+err.Error(), "see that the place for backups has room, and can be reached")
	}
	return nil
}

// ArchiveFor lists, for a node whose cluster is being restored from a backup, the files that came after that.
func (b *Backups) ArchiveFor(ctx context.Context, node store.Node, id string) ([]protocol.Archived, error) {
	backup, err := b.seedOf(ctx, node, id)
	if err != nil {
		return nil, err
	}
	return b.archiveOf(backup.ClusterUID).Since(ctx, backup.CreatedAt.Add(-clockSkew))
}

// OpenArchivedFor reads one of those.
func (b *Backups) OpenArchivedFor(ctx context.Context, node store.Node, id, file string) (io.ReadCloser, error) {
	backup, err := b.seedOf(ctx, node, id)
	if err != nil {
		return nil, err
	}
	contents, err := b.Contents(backup)
	if err != nil {
		return nil, err
	}
	key, err := age.ParseX25519Identity(contents.ArchiveKey)
	if err != nil {
		return nil, store.ErrNotFound
	}
	content, err := b.archiveOf(backup.ClusterUID).Open(ctx, file, key)
	if err != nil {
		return nil, unreadable(err)
	}
	return archivedFile{content}, nil
}

// archivedFile says what is wrong in a way that reaches the user.
type archivedFile struct{ io.ReadCloser }

func (f archivedFile) Read(data []byte) (int, error) {
	count, err := f.ReadCloser.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreadable(err)
	}
	return count, err
}

func unreadable(err error) error {
	return problem.New("it cannot be read: "+err.Error(), "try again; if it is damaged, use a later backup")
}

// trimArchive deletes what only a backup that is being deleted could use. One on demand that is older than all scheduled ones
// loses its share too, or it would keep the archive growing for as long as it is kept.
func (b *Backups) trimArchive(ctx context.Context, deleted store.Backup) error {
	if !deleted.HasArchive {
		return nil
	}
	bases, err := b.basesOf(ctx, deleted.Ref(), deleted.ClusterUID)
	if err != nil {
		return err
	}
	first := 0
	if deleted.Origin == wire.BackupScheduled {
		first = max(0, slices.IndexFunc(bases, func(base store.Backup) bool {
			return base.Origin == wire.BackupScheduled || base.CreatedAt.After(deleted.CreatedAt)
		}))
	}
	for _, cutOff := range bases[:first] {
		_, err := b.Edit(ctx, cutOff, func(q store.Queries, backup *store.Backup) error {
			backup.HasArchive = false
			return checkUnused(ctx, q, *backup)
		})
		if err != nil {
			return err
		}
	}
	before := time.Now()
	if len(bases) > 0 {
		before = bases[first].CreatedAt.Add(-clockSkew)
	}
	return b.archiveOf(deleted.ClusterUID).Trim(ctx, before)
}

// Before finds the good backup of a cluster's name from which the archive leads to a time soonest.
func (b *Backups) Before(ctx context.Context, ref wire.ClusterRef, moment time.Time) (store.Backup, error) {
	all, err := b.store.Backups(ctx, ref)
	if err != nil {
		return store.Backup{}, fmt.Errorf("listing the backups of cluster %s: %w", ref.Name, err)
	}
	for _, backup := range slices.Backward(all) {
		if backup.State == wire.BackupSucceeded && backup.HasArchive && !backup.FinishedAt.After(moment) {
			return backup, nil
		}
	}
	cause := "cluster " + ref.Name + " has no good backup from before that time that an archive goes on from"
	return store.Backup{}, problem.New(cause, "`caravan cluster backups "+ref.Name+"` lists those that it has")
}
