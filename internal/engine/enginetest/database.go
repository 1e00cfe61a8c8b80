package enginetest

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"

	"github.com/stretchr/testify/require"

	"caravan/internal/control/keyfile"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Backup is the store's file at some moment.
type Backup []byte

// FirstKey is the secret key until a test rotates it.
func FirstKey() []byte { return make([]byte, store.KeySize) }

// KeyFile holds the secret key.
func (h *Harness) KeyFile() keyfile.File { return keyfile.File(filepath.Join(h.dir, "secret.key")) }

// makeDir prefers memory, as the store waits for its disk after every write.
func makeDir() (string, error) {
	if dir, err := os.MkdirTemp("/dev/shm", "enginetest"); err == nil {
		return dir, nil
	}
	return os.MkdirTemp("", "enginetest")
}

// emptyDatabase spares each harness the migrations.
var emptyDatabase = sync.OnceValues(func() (Backup, error) {
	dir, err := makeDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "db")
	records, err := store.Open(context.Background(), path, FirstKey())
	if err != nil {
		return nil, err
	}
	if err := records.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

func (h *Harness) newPath() string { return filepath.Join(h.dir, rand.Text()) }

func (h *Harness) open(database Backup) {
	h.path = h.newPath()
	require.NoError(h.t, os.WriteFile(h.path, database, 0o600))
	var err error
	h.Store, err = store.OpenWithKeys(h.ctx, h.path, h.KeyFile().Read)
	require.NoError(h.t, err)
	h.buildEngine()
}

// Backup copies the store, even during a change.
func (h *Harness) Backup() Backup {
	// There is no Temporal, whose file would be the second.
	file := store.Copy{From: h.path, To: h.newPath()}
	require.NoError(h.t, store.CopyTogether(h.ctx, file, file))
	backup, err := os.ReadFile(file.To)
	require.NoError(h.t, err)
	return backup
}

// Restore puts a backup in the store's place, and takes it over as a worker does. It does not catch up.
func (h *Harness) Restore(backup Backup) {
	lastChange := h.Record().LastChange
	require.NoError(h.t, h.Store.Close())
	h.open(backup)
	open, err := h.Store.AllOpenChanges(h.ctx)
	require.NoError(h.t, err)
	for _, change := range open {
		h.Finish(wire.Ending{Change: change.ID, How: wire.EndLost, Reason: "it was restored", Restored: true})
	}
	// A worker skips a number for each second of the backup's age, and no time passes here.
	if record := h.Record(); record.UID != "" {
		record.LastChange = max(record.LastChange, lastChange)
		require.NoError(h.t, h.Store.SaveCluster(h.ctx, record))
	}
}
