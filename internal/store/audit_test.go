package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/wire"
)

func TestTheAuditLogIsSearchedPagedAndExpired(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store, _ string) {
		now := time.Now().UTC()
		for _, entry := range []wire.AuditEntry{
			{ID: "1", Project: "p", Actor: "ci", Targets: []string{"db", "app"}, Time: now.Add(-time.Hour)},
			{ID: "2", Project: "p", Actor: "ops", Targets: []string{"db-2", "100%\x00"}, Time: now},
			{ID: "3", Project: "other", Actor: "ci", Targets: []string{"db"}, Time: now},
		} {
			require.NoError(t, s.SaveAuditEntry(t.Context(), entry))
		}
		found := func(project string, wanted wire.AuditQuery) (ids string) {
			wanted.Limit = 2
			for _, entry := range must(s.AuditEntries(t.Context(), project, wanted)) {
				ids += entry.ID
			}
			return ids
		}

		assert.Equal(t, "21", found("p", wire.AuditQuery{}))
		assert.Equal(t, "32", found("", wire.AuditQuery{}))
		assert.Equal(t, "1", found("", wire.AuditQuery{Before: "2"}))
		assert.Equal(t, "1", found("p", wire.AuditQuery{Target: "db"}))
		assert.Empty(t, found("p", wire.AuditQuery{Target: "%"}))
		assert.Equal(t, "2", found("p", wire.AuditQuery{Actor: "ops"}))
		assert.Equal(t, "2", found("p", wire.AuditQuery{Since: now.Add(-time.Minute)}))
		require.NoError(t, s.ExpireAudit(t.Context(), now.Add(-time.Minute)))
		assert.Equal(t, "2", found("p", wire.AuditQuery{}))
	})
}
