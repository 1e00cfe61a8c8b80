package backups_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/engine/archive"
	"caravan/internal/store"
)

func TestTheArchiveReachesBackToTheOldestScheduledBackupThatIsKept(t *testing.T) {
	h := running(t, &cluster.BackupPolicy{Schedule: "@daily", Keep: new(2)})
	// taken makes a backup some days old, with one file of the log from an hour later.
	taken := func(days int, backup store.Backup) store.Backup {
		backup.CreatedAt = time.Now().AddDate(0, 0, -days)
		backup.HasArchive = true
		require.NoError(t, h.Store.SaveBackup(t.Context(), backup))
		key := fmt.Sprintf("log.%s.%019d.day%d.age", backup.ClusterUID, backup.CreatedAt.Add(time.Hour).UnixNano(), days)
		require.NoError(t, h.Shelf.Write(t.Context(), key, strings.NewReader("log")))
		return backup
	}
	byHand := taken(4, h.BackUp())
	expiring := taken(3, scheduled(t, h))
	kept := taken(2, scheduled(t, h))
	archived := func() (names []string) {
		files, err := archive.Archive{Shelf: h.Shelf, ClusterUID: kept.ClusterUID}.Since(t.Context(), time.Time{})
		require.NoError(t, err)
		for _, file := range files {
			names = append(names, file.Name)
		}
		return names
	}
	require.Equal(t, []string{"day4", "day3", "day2"}, archived())

	taken(1, scheduled(t, h))
	_, err := h.Store.Backup(t.Context(), expiring.ID)
	require.ErrorIs(t, err, store.ErrNotFound)
	assert.Equal(t, []string{"day2", "day1"}, archived())
	assert.False(t, h.BackupRecord(byHand.ID).HasArchive)
	_, err = read(t, h, byHand.ID)
	assert.NoError(t, err, "it can still be restored, without the log")
}
