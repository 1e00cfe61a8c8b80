package enginetest

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"caravan/internal/control/shelf"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Shelf is a directory that can be made to fail.
type Shelf struct {
	shelf.Dir
	// Away, if it is set, is the error of every call. Full is that of a write, once it has begun.
	Away, Full error
	// BeforeRemove, if set, is called once.
	BeforeRemove func()
}

// Write implements shelf.Shelf.
func (s *Shelf) Write(ctx context.Context, name string, content io.Reader) error {
	if err := cmp.Or(s.Away, s.Full); err != nil {
		content = io.MultiReader(io.LimitReader(content, 100), iotest.ErrReader(err))
	}
	return s.Dir.Write(ctx, name, content)
}

// Open implements shelf.Shelf.
func (s *Shelf) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	if s.Away != nil {
		return nil, 0, s.Away
	}
	return s.Dir.Open(ctx, name)
}

// Remove implements shelf.Shelf.
func (s *Shelf) Remove(ctx context.Context, name string) error {
	if before := s.BeforeRemove; before != nil {
		s.BeforeRemove = nil
		before()
	}
	if s.Away != nil {
		return s.Away
	}
	return s.Dir.Remove(ctx, name)
}

// Path returns that of a backup's file.
func (s *Shelf) Path(backup store.Backup) string { return filepath.Join(string(s.Dir), backup.File) }

func (h *Harness) download(nodeID, id string) ([]byte, error) {
	node, err := h.Store.Node(h.ctx, nodeID)
	if err != nil {
		return nil, err
	}
	data, err := h.Engine.Backups.OpenFor(h.ctx, node, id)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	return io.ReadAll(data)
}

// BackUp takes a backup on demand, and returns its record however that went.
func (h *Harness) BackUp() store.Backup {
	backup, err := h.Engine.Backups.Request(h.ctx, h.Ref, "test", "")
	require.NoError(h.t, err)
	return h.TakeBackup(backup.ID)
}

// TakeBackup does for a backup that is on record what its workflow does.
func (h *Harness) TakeBackup(id string) store.Backup {
	if err := h.Engine.Backups.Take(h.ctx, id); err != nil {
		require.NoError(h.t, h.Engine.Backups.End(h.ctx, wire.BackupEnding{ID: id, Failure: err.Error()}))
	}
	require.NoError(h.t, h.Engine.Backups.Prune(h.ctx, h.Ref))
	return h.BackupRecord(id)
}

// BackupRecord reads a backup's record.
func (h *Harness) BackupRecord(id string) store.Backup {
	backup, err := h.Store.Backup(h.ctx, id)
	require.NoError(h.t, err)
	return backup
}

// Restore is the request to restore the cluster from a backup.
func Restore(id string) wire.Request { return wire.Request{Kind: wire.KindRestore, Backup: id} }
