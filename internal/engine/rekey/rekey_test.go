package rekey_test

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/keyfile"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/engine/rekey"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// forgetOldKeys shows up whatever a rotation has not sealed again.
func forgetOldKeys(t *testing.T, h *fake.Harness) {
	require.NoError(t, h.Store.EditKeyHistory(t.Context(), func(history *store.KeyHistory) error {
		history.Replaced = nil
		return nil
	}))
}

func TestARotationThatIsCutShortLeavesAllReadableAndIsFinishedByTheNext(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3))
	backup := h.BackUp()
	inTemporal := h.Engine.Changes.Seal(fake.Apply(fake.Quorum{}.Spec(3, 1)), "test")

	h.Shelf.Full = errors.New("no room")
	_, err := h.Engine.Rekey.Rotate(t.Context())
	require.ErrorContains(t, err, "run `caravan rotate key` again")
	h.Restore(h.Backup())
	begun, err := h.Engine.Rekey.Status(t.Context())
	require.NoError(t, err)
	assert.True(t, begun.Unfinished)
	h.Must(fake.Restore(backup.ID))

	rotated, err := h.Engine.Rekey.Rotate(t.Context())
	require.NoError(t, err)
	assert.True(t, rotated.Resumed)
	assert.False(t, rotated.Unfinished)
	assert.Equal(t, begun.Fingerprint, rotated.Fingerprint)
	assert.Equal(t, 1, rotated.Backups)
	keys, err := h.KeyFile().Read()
	require.NoError(t, err)
	require.Len(t, keys, 1)
	assert.NotEqual(t, fake.FirstKey(), keys[0])

	ticket, err := h.Engine.Changes.Admit(t.Context(), h.Ref, inTemporal)
	require.NoError(t, err)
	h.Runner(ticket)
	assert.Equal(t, wire.StateSucceeded, h.Change(ticket.ID).State)
}

func TestManifestsAndNotesNeedOnlyTheNewKey(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3))
	backup := h.BackUp()
	rotated, err := h.Engine.Rekey.Rotate(t.Context())
	require.NoError(t, err)
	assert.Empty(t, rotated.OldNotes)
	forgetOldKeys(t, h)

	require.NoError(t, h.Store.DeleteBackup(t.Context(), backup.ID))
	require.NoError(t, h.Engine.Backups.Adopt(t.Context()))
	_, err = h.Engine.Backups.Contents(h.BackupRecord(backup.ID))
	require.NoError(t, err)

	require.NoError(t, h.Store.DeleteCluster(t.Context(), h.Record().UID))
	h.CatchUp(wire.CatchUpRequest{})
	h.RequireSettled()

	h.World.Silence("c-voter-002")
	rotated, err = h.Engine.Rekey.Rotate(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"default/c"}, rotated.OldNotes)
}

func TestARotationKeepsANoteThatIsNewerThanTheRecords(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3))
	before := h.Backup()
	h.Must(fake.Scale(fake.Voter, 4))
	h.Restore(before)
	_, err := h.Engine.Rekey.Rotate(t.Context())
	require.NoError(t, err)
	h.CatchUp(wire.CatchUpRequest{})
	assert.Equal(t, 2, h.Record().Revision)
}

func TestAKeyThatAnotherWorkerLacksIsRefused(t *testing.T) {
	h := fake.New(t)
	worker := func(name string, file keyfile.File) *rekey.Rotator {
		return rekey.New(rekey.Settings{File: file, Lag: 100 * time.Millisecond, Worker: name}, h.Store, h.Engine.Backups, h.Engine.Notes)
	}
	othersFile := keyfile.File(filepath.Join(t.TempDir(), "key"))
	require.NoError(t, othersFile.Write(fake.FirstKey()))
	this, other := worker("this", h.KeyFile()), worker("other", othersFile)
	_, err := this.Rotate(t.Context())
	require.ErrorContains(t, err, "has no new key")

	next := keyfile.NewKey()
	require.NoError(t, h.KeyFile().Write(fake.FirstKey(), next))
	rotate := func() (err error) {
		synctest.Test(t, func(t *testing.T) {
			done := make(chan error)
			go func() {
				_, err := this.Rotate(t.Context())
				done <- err
			}()
			synctest.Wait()
			require.NoError(t, other.KeepUp(t.Context()))
			err = <-done
		})
		return err
	}
	require.ErrorContains(t, rotate(), "not in the key file of the worker on other")
	require.NoError(t, othersFile.Write(fake.FirstKey(), next))
	require.NoError(t, rotate())
	status, err := other.Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, store.Fingerprint(next), status.Fingerprint)
}
