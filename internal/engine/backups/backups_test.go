package backups_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

func running(t fake.T, policy *cluster.BackupPolicy) *fake.Harness {
	spec := fake.Quorum{}.Spec(3, 1)
	spec.Backup = policy
	return fake.Running(t, spec)
}

func scheduled(t fake.T, h *fake.Harness) store.Backup {
	id, err := h.Engine.Backups.BeginScheduled(t.Context(), h.Ref, rand.Text())
	require.NoError(t, err)
	return h.TakeBackup(id)
}

func read(t fake.T, h *fake.Harness, id string) ([]byte, error) {
	data, err := h.Engine.Backups.Open(t.Context(), h.BackupRecord(id))
	if err != nil {
		return nil, err
	}
	defer data.Close()
	return io.ReadAll(data)
}

func files(t fake.T, h *fake.Harness) []os.DirEntry {
	entries, err := os.ReadDir(string(h.Shelf.Dir))
	require.NoError(t, err)
	return entries
}

func TestABackupStartsOverOnAnotherNodeAndTriesTheLeaderLast(t *testing.T) {
	h := running(t, nil)
	h.World.Elect("c-voter-001")
	h.World.FailSteps(func(node string, _ protocol.Step) bool { return node != "c-voter-001" })
	backup := h.BackUp()
	assert.Equal(t, "c-voter-001", backup.Node)
	data, err := read(t, h, backup.ID)
	require.NoError(t, err)
	assert.Equal(t, backup.SHA256, protocol.Digest(data))
	assert.Len(t, files(t, h), 2, "the file and its manifest")
	assert.Contains(t, h.EventTags(), "caravan/cluster/c/backup/succeeded")
}

func TestARepeatedRequestGetsTheFirstOnesBackup(t *testing.T) {
	h := running(t, nil)
	request := func(key string) store.Backup {
		backup, err := h.Engine.Backups.Request(t.Context(), h.Ref, "test", key)
		require.NoError(t, err)
		return backup
	}
	first := request("a")
	assert.Equal(t, first.ID, request("a").ID)
	h.TakeBackup(first.ID)
	assert.Equal(t, wire.BackupSucceeded, request("a").State)
	assert.NotEqual(t, first.ID, request("b").ID)
}

func TestAFailedBackupSaysWhyAndLeavesNoFile(t *testing.T) {
	for cause, spoil := range map[string]func(*fake.Harness){
		"make room there":     func(h *fake.Harness) { h.Shelf.Full = syscall.ENOSPC },
		"the bucket is away":  func(h *fake.Harness) { h.Shelf.Away = errors.New("the bucket is away") },
		"it was made to fail": func(h *fake.Harness) { h.World.FailSteps(func(string, protocol.Step) bool { return true }) },
	} {
		h := running(t, nil)
		spoil(h)
		backup := h.BackUp()
		assert.Equal(t, wire.BackupFailed, backup.State)
		assert.Contains(t, backup.Reason, cause)
		assert.Empty(t, files(t, h))
		assert.Contains(t, h.EventTags(), "caravan/cluster/c/backup/failed")
		_, err := h.Engine.Backups.Find(t.Context(), h.Ref, wire.LatestBackup)
		assert.ErrorIs(t, err, store.ErrNotFound)
	}
}

func TestAnyDamageIsFoundAndNoWrongByteIsRead(t *testing.T) {
	h := running(t, nil)
	backup := h.BackUp()
	data, err := read(t, h, backup.ID)
	require.NoError(t, err)
	whole, err := os.ReadFile(h.Shelf.Path(backup))
	require.NoError(t, err)
	rapid.Check(t, func(t *rapid.T) {
		damaged := slices.Clone(whole)
		at := rapid.IntRange(0, len(whole)-1).Draw(t, "at")
		if rapid.Bool().Draw(t, "cut") {
			damaged = damaged[:at]
		} else {
			damaged[at] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
		require.NoError(t, os.WriteFile(h.Shelf.Path(backup), damaged, 0o600))
		part, err := read(t, h, backup.ID)
		require.ErrorContains(t, err, "is damaged")
		require.True(t, bytes.HasPrefix(data, part))
		require.Equal(t, wire.BackupDamaged, h.BackupRecord(backup.ID).State)
	})
}

func TestAShelfThatIsAwayDamagesNoBackup(t *testing.T) {
	h := running(t, nil)
	backup := h.BackUp()
	h.Shelf.Away = errors.New("the bucket is away")
	_, err := h.Preview(fake.Restore(backup.ID))
	assert.ErrorContains(t, err, "cannot be read: the bucket is away")
	assert.Equal(t, wire.BackupSucceeded, h.BackupRecord(backup.ID).State)
}

func TestRetentionAlwaysLeavesTheNewestGoodAndVerifiedBackups(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keep := rapid.IntRange(1, 3).Draw(t, "keep")
		h := running(t, &cluster.BackupPolicy{Schedule: "@daily", Keep: &keep})
		byHand := h.BackUp()
		var good []string
		var verified string
		for _, event := range rapid.SliceOfN(rapid.SampledFrom([]string{"good", "failed", "verified"}), 1, 6).Draw(t, "events") {
			h.Shelf.Full = map[string]error{"failed": syscall.ENOSPC}[event]
			backup := scheduled(t, h)
			if event != "failed" {
				good = append(good, backup.ID)
			}
			if event == "verified" {
				verified = backup.ID
				backup.Verification = &wire.Verification{State: wire.BackupSucceeded}
				require.NoError(t, h.Store.SaveBackup(t.Context(), backup))
			}
		}
		require.NoError(t, h.Engine.Backups.Prune(t.Context(), h.Ref))
		want := append([]string{byHand.ID}, good[max(len(good)-keep, 0):]...)
		if verified != "" && !slices.Contains(want, verified) {
			want = append(want, verified)
		}
		for _, id := range want {
			_, err := read(t, h, id)
			require.NoError(t, err)
		}
		require.Len(t, files(t, h), 2*len(want))
	})
}

func TestRetentionDeletesNothingForANewestBackupThatIsGone(t *testing.T) {
	h := running(t, &cluster.BackupPolicy{Schedule: "@daily", Keep: new(1)})
	older := scheduled(t, h)
	id, err := h.Engine.Backups.BeginScheduled(t.Context(), h.Ref, "next")
	require.NoError(t, err)
	require.NoError(t, h.Engine.Backups.Take(t.Context(), id))
	require.NoError(t, os.Remove(h.Shelf.Path(h.BackupRecord(id))))
	for range 2 {
		require.NoError(t, h.Engine.Backups.Prune(t.Context(), h.Ref))
	}
	latest, err := h.Engine.Backups.Find(t.Context(), h.Ref, wire.LatestBackup)
	require.NoError(t, err)
	assert.Equal(t, older.ID, latest.ID)
}

func TestADeleteThatPruningOvertakesHasSucceeded(t *testing.T) {
	h := running(t, nil)
	backup := h.BackUp()
	h.Shelf.BeforeRemove = func() { require.NoError(t, h.Engine.Backups.Prune(t.Context(), h.Ref)) }
	require.NoError(t, h.Engine.Backups.Delete(t.Context(), backup))
	assert.Empty(t, files(t, h))
}

func TestABackupInUseIsNotDeletedAndOnlyItsClusterReadsIt(t *testing.T) {
	h := running(t, nil)
	backup, other := h.BackUp(), h.BackUp()
	nodes, err := h.Store.Nodes(t.Context(), backup.ClusterUID)
	require.NoError(t, err)
	_, err = h.Engine.Backups.OpenFor(t.Context(), nodes["c-voter-001"], backup.ID)
	assert.ErrorIs(t, err, store.ErrNotFound)

	ticket, err := h.Admit(fake.Restore(backup.ID))
	require.NoError(t, err)
	assert.ErrorContains(t, h.Engine.Backups.Delete(t.Context(), backup), "uses backup")
	_, err = h.Plan(ticket.ID)
	require.NoError(t, err)
	_, err = h.Engine.Backups.OpenFor(t.Context(), nodes["c-voter-001"], other.ID)
	assert.ErrorIs(t, err, store.ErrNotFound)
	require.NoError(t, h.Engine.Backups.Delete(t.Context(), other))
	assert.Len(t, files(t, h), 2)
}

func TestARestoredControlPlaneFindsTheBackupsThatAreNewerThanItself(t *testing.T) {
	h := running(t, nil)
	records := h.Backup()
	backup := h.BackUp()
	h.Restore(records)
	require.NoError(t, h.Engine.Backups.Adopt(t.Context()))
	_, err := read(t, h, backup.ID)
	assert.NoError(t, err)
}

func TestNoBackupIsTakenOfDataThatMayBeUndone(t *testing.T) {
	h := running(t, nil)
	restore := fake.Restore(h.BackUp().ID)
	restore.KeepFailed = true
	h.World.FailSteps(func(_ string, step protocol.Step) bool { return strings.HasPrefix(step.Summary, plugin.Verify) })
	require.True(t, h.Run(restore).Stuck)
	assert.Contains(t, h.BackUp().Reason, "a restore is stuck")
	h.Must(wire.Request{Kind: wire.KindAbandon})
	assert.Equal(t, wire.BackupSucceeded, h.BackUp().State)
}

func TestLatestIsNoGuessAfterAFailedVerification(t *testing.T) {
	h := running(t, nil)
	h.BackUp()
	doubtful := h.BackUp()
	doubtful.Verification = &wire.Verification{State: wire.BackupFailed}
	require.NoError(t, h.Store.SaveBackup(t.Context(), doubtful))
	_, err := h.Preview(fake.Restore(wire.LatestBackup))
	assert.ErrorContains(t, err, doubtful.ID+", has failed its verification")
	_, err = h.Preview(fake.Restore(doubtful.ID))
	assert.NoError(t, err)
}

func TestABadImportLeavesNothing(t *testing.T) {
	h := running(t, nil)
	for cause, data := range map[string]io.Reader{
		"the file is empty":  strings.NewReader(""),
		"the file's SHA-256": strings.NewReader("other"),
		"the data broke off": io.MultiReader(strings.NewReader("{"), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		_, err := h.Engine.Backups.Import(t.Context(), h.Ref, "test", wire.BackupImport{SHA256: protocol.Digest([]byte("{}"))}, data)
		assert.ErrorContains(t, err, cause)
	}
	assert.Empty(t, files(t, h))
	left, err := h.Store.Backups(t.Context(), h.Ref)
	require.NoError(t, err)
	assert.Empty(t, left)
}

type startedWorkflows []string

func (s *startedWorkflows) Start(_ context.Context, _, id string, _ wire.BackupOrder) error {
	*s = append(*s, id)
	return nil
}

func TestABackupWhoseWorkflowWasNeverStartedGetsOne(t *testing.T) {
	h := running(t, nil)
	h.BackUp()
	backup, err := h.Engine.Backups.Request(t.Context(), h.Ref, "test", "")
	require.NoError(t, err)
	var started startedWorkflows
	require.NoError(t, h.Engine.Backups.Tend(t.Context(), &started, time.Now()))
	assert.Empty(t, started, "its caller is about to")
	require.NoError(t, h.Engine.Backups.Tend(t.Context(), &started, time.Now().Add(time.Minute)))
	assert.Equal(t, startedWorkflows{backup.WorkflowID}, started)
}
