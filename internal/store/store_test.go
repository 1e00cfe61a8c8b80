package store

import (
	"bytes"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// onBoth runs a test on SQLite and on a real PostgreSQL.
func onBoth(t *testing.T, test func(t *testing.T, s *Store, database string)) {
	t.Parallel()
	for name, locate := range map[string]func(testing.TB) string{
		"sqlite":     func(t testing.TB) string { return filepath.Join(t.TempDir(), "a ?%#.db") },
		"postgresql": testkit.Postgres,
	} {
		t.Run(name, func(t *testing.T) {
			database := locate(t)
			s, err := Open(t.Context(), database, make([]byte, KeySize))
			require.NoError(t, err)
			defer s.Close()
			test(t, s, database)
		})
	}
}

func record(project, name, uid string) Cluster {
	return Cluster{ClusterSummary: wire.ClusterSummary{Name: name, ClusterState: wire.ClusterState{Project: project, UID: uid}}}
}

func TestAClusterOwnsItsRecordsButNotItsHistory(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store, _ string) {
		ctx, ref := t.Context(), wire.ClusterRef{Project: "p", Name: "c"}
		revision := plan.Revision{Number: 1, Spec: cluster.Cluster{Description: "'; \x00 é", Extra: cluster.Extra{"id": "9007199254740993"}}}
		change := Change{Change: wire.Change{ID: "id", Project: "p", Cluster: "c", ClusterUID: "u1", Number: 1, State: wire.StateQueued, CreatedAt: time.Now().UTC()}, Request: wire.Request{Key: "k"}}
		require.NoError(t, errors.Join(
			s.SaveCluster(ctx, record("p", "c", "u1")), s.SaveCluster(ctx, record("q", "c", "u2")), s.SaveRevision(ctx, "u1", revision),
			s.SaveChange(ctx, change), s.SavePlan(ctx, change, &plan.Plan{Add: []string{"n"}}), s.SaveNode(ctx, Node{ID: "n.u1", ClusterUID: "u1", Name: "n"}),
			s.AddProgress(ctx, "id", wire.Progress{Sequence: 1}), s.AddProgress(ctx, "id", wire.Progress{Sequence: 2}),
			s.SetImageUses(ctx, "u1", "d", "d"),
			s.SaveLogs(ctx, "u1", []wire.NodeLog{{Text: "\x00"}}),
		))
		require.Error(t, s.SaveCluster(ctx, record("p", "c", "u3")), "a name is unique in its project")
		twin := change
		twin.ID, twin.Number = "other", 2
		require.Error(t, s.SaveChange(ctx, twin), "an idempotency key is unique")

		assert.Equal(t, revision, must(s.Revision(ctx, "u1", 1)))
		assert.Len(t, must(s.Clusters(ctx, "p")), 1)
		assert.Len(t, must(s.Clusters(ctx, "")), 2)
		assert.Len(t, must(s.OpenChanges(ctx, "u1")), 1)
		assert.Equal(t, []wire.Progress{{Sequence: 2}}, must(s.Progress(ctx, "id", 1)))
		assert.Len(t, must(s.ImageUsers(ctx, "d")), 1)
		assert.Equal(t, "m1.small", must(s.Flavors(ctx))[1].Name)
		_, err := s.Cluster(ctx, wire.ClusterRef{Project: "p", Name: "\x00\xff"})
		require.ErrorIs(t, err, ErrNotFound)

		require.NoError(t, s.DeleteCluster(ctx, "u1"))
		assert.Empty(t, must(s.AllNodes(ctx)))
		assert.Empty(t, must(s.ImageUsers(ctx, "d")))
		assert.Empty(t, must(s.SavedLogs(ctx, "u1")))
		assert.Equal(t, change, must(s.LatestChange(ctx, ref)))
		assert.Equal(t, change, must(s.ChangeByKey(ctx, ref, "k")))
	})
}

func TestTransactionsTakeTurnsAndRollBack(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store, _ string) {
		require.NoError(t, s.SaveCluster(t.Context(), record("p", "c", "u")))
		var writers sync.WaitGroup
		for i := range 20 {
			writers.Go(func() {
				_ = s.Write(t.Context(), "c", func(q Queries) error {
					c := must(q.ClusterByUID(t.Context(), "u"))
					c.LastChange++
					if err := q.SaveCluster(t.Context(), c); err != nil || i%2 == 0 {
						return err
					}
					return errors.New("changed my mind")
				})
			})
		}
		writers.Wait()
		assert.Equal(t, 10, must(s.ClusterByUID(t.Context(), "u")).LastChange)
	})
}

func TestSecretsNeedTheKeyAndANewerSchemaIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store, database string) {
		ctx := t.Context()
		assert.Equal(t, "first", must(s.KeepSecret(ctx, "u", "n", "first")))
		assert.Equal(t, "first", must(s.KeepSecret(ctx, "u", "n", "second")))
		stranger := must(Open(ctx, database, bytes.Repeat([]byte{1}, KeySize)))
		defer stranger.Close()
		_, err := stranger.Secrets(ctx, "u")
		require.ErrorContains(t, err, "cannot be decrypted")

		require.NoError(t, s.exec(ctx, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`))
		_, err = Open(ctx, database, make([]byte, KeySize))
		require.ErrorContains(t, err, "the database has schema 9999")
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
