package backups

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"

	"filippo.io/age"

	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const useAnother = "`caravan cluster backups` lists the others"

// Open reads a backup's data. Whatever comes out is as it was written: damage ends the reading with a problem.List,
// and is put on record.
func (b *Backups) Open(ctx context.Context, backup store.Backup) (io.ReadCloser, error) {
	contents, err := b.Contents(backup)
	if err != nil {
		return nil, err
	}
	key, err := age.ParseX25519Identity(contents.Key)
	if err != nil {
		return nil, err
	}
	file, size, err := b.shelf.Open(ctx, backup.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, b.damaged(ctx, backup, "its file "+backup.File+" is gone")
	}
	if err != nil {
		return nil, cannotRead(backup, err)
	}
	r := &reader{Closer: file, backups: b, ctx: ctx, backup: backup, stored: &counter{Reader: bufio.NewReaderSize(file, bufferBytes)}}
	if size != backup.StoredBytes {
		_ = file.Close()
		return nil, b.damaged(ctx, backup, fmt.Sprintf("its file has %d bytes, and should have %d", size, backup.StoredBytes))
	}
	if r.plain, err = age.Decrypt(r.stored, key); err != nil {
		_ = file.Close()
		return nil, r.explain()
	}
	return r, nil
}

// Check finds out quickly whether a backup's file is there and has its size.
func (b *Backups) Check(ctx context.Context, backup store.Backup) error {
	data, err := b.Open(ctx, backup)
	if err != nil {
		return err
	}
	return data.Close()
}

// OpenFor is Open for a node.
func (b *Backups) OpenFor(ctx context.Context, node store.Node, id string) (io.ReadCloser, error) {
	backup, err := b.seedOf(ctx, node, id)
	if err != nil {
		return nil, err
	}
	return b.Open(ctx, backup)
}

// seedOf finds a backup for a node, which may read only the one that its cluster is just being restored from.
func (b *Backups) seedOf(ctx context.Context, node store.Node, id string) (store.Backup, error) {
	open, err := b.store.OpenChanges(ctx, node.ClusterUID)
	if err != nil {
		return store.Backup{}, fmt.Errorf("listing the cluster's open changes: %w", err)
	}
	if len(open) == 0 || open[0].PlanOf == "" {
		return store.Backup{}, store.ErrNotFound
	}
	running, err := b.store.Plan(ctx, open[0].PlanOf)
	if err != nil {
		return store.Backup{}, err
	}
	if running.Seed == nil || running.Seed.Backup.ID != id {
		return store.Backup{}, store.ErrNotFound
	}
	return b.store.Backup(ctx, id)
}

type reader struct {
	io.Closer
	backups *Backups
	ctx     context.Context
	backup  store.Backup
	stored  *counter
	plain   io.Reader
}

func (r *reader) Read(data []byte) (int, error) {
	count, err := r.plain.Read(data)
	switch {
	case err == nil:
		return count, nil
	case !errors.Is(err, io.EOF):
		return count, r.explain()
	case r.backup.State == wire.BackupDamaged:
		// Somebody has put a good file back.
		r.backup.State = wire.BackupSucceeded
		r.backups.setState(r.ctx, r.backup, wire.BackupSucceeded, "")
	}
	return count, io.EOF
}

// explain tells a shelf that has failed from a file that does not decrypt.
func (r *reader) explain() error {
	if r.stored.err != nil {
		return cannotRead(r.backup, r.stored.err)
	}
	return r.backups.damaged(r.ctx, r.backup, "its file does not match its checksums")
}

func cannotRead(backup store.Backup, err error) error {
	return problem.New("backup "+backup.ID+" cannot be read: "+err.Error(), "see that the place for backups can be reached")
}

func (b *Backups) damaged(ctx context.Context, backup store.Backup, how string) error {
	b.setState(ctx, backup, wire.BackupDamaged, how)
	return problem.New("backup "+backup.ID+" is damaged: "+how, useAnother)
}

// setState only logs a failure: the next reader finds the same.
func (b *Backups) setState(ctx context.Context, of store.Backup, state, reason string) {
	_, err := b.Edit(ctx, of, func(_ store.Queries, backup *store.Backup) error {
		if backup.HasData() {
			backup.State = state
			backup.Reason = reason
		}
		return nil
	})
	if err != nil {
		slog.Warn("cannot record the state of a backup", "backup", of.ID, "state", state, "error", err)
	}
}
