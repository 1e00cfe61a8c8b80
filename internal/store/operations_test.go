package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/plan"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func opened(t *testing.T, database string) *Store {
	s, err := Open(t.Context(), database, make([]byte, KeySize))
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestWorkersThatStartTogetherAgreeAndOutlastARestart(t *testing.T) {
	t.Parallel()
	server, kept := testkit.PostgresServer(t), make([]string, 4)
	var workers sync.WaitGroup
	for i := range kept {
		workers.Go(func() {
			if s, err := Open(t.Context(), server.Address, make([]byte, KeySize)); assert.NoError(t, err) {
				kept[i] = must(s.KeepSecret(t.Context(), "scope", "ca", fmt.Sprint(i)))
				_ = s.Close()
			}
		})
	}
	workers.Wait()
	assert.Equal(t, []string{kept[0], kept[0], kept[0], kept[0]}, kept)

	s, waits := opened(t, server.Address), WaitForOutages(t.Context())
	server.Stop()
	_, err := s.Clusters(t.Context(), "")
	require.ErrorIs(t, err, ErrAway)
	workers.Go(func() { assert.NoError(t, s.SaveCluster(waits, record("p", "a", "1"))) })
	workers.Go(func() {
		assert.NoError(t, s.Write(waits, "b", func(q Queries) error { return q.SaveCluster(waits, record("p", "b", "2")) }))
	})
	server.Start()
	workers.Wait()
	assert.Len(t, must(s.Clusters(t.Context(), "")), 2)
}

// fill puts rows in a table, whatever its columns. Rows of the same number refer to each other.
func fill(t *testing.T, s *Store, table string, count int) {
	types := must(bodies[string](t.Context(), s.Queries, `SELECT json_quote(type) FROM pragma_table_info($1)`, table))
	require.NoError(t, s.Write(t.Context(), "", func(q Queries) (err error) {
		for i := range count {
			var row statement
			values := make([]any, len(types))
			for c, kind := range types {
				values[c] = map[string]any{"TEXT": fmt.Sprintf("'é\\ %d", i), "BIGINT": 1<<60 + i, "BOOLEAN": i%2 == 0, "BYTEA": []byte{0, 255, byte(i), byte(i >> 8)}}[kind]
			}
			err = errors.Join(err, q.exec(t.Context(), `INSERT INTO `+table+` VALUES (`+row.bind(values...)+`)`, row.args...))
		}
		return err
	}), table)
}

func dump(t *testing.T, s *Store, table string) map[string]bool {
	all := map[string]bool{}
	require.NoError(t, s.each(t.Context(), `SELECT * FROM `+table, nil, func(rows *sql.Rows) error {
		var values []any
		for _, column := range must(rows.ColumnTypes()) {
			if column.DatabaseTypeName() == "BOOLEAN" {
				values = append(values, new(bool))
			} else {
				values = append(values, new(any))
			}
		}
		err := rows.Scan(values...)
		all[encode(values)] = true
		return err
	}))
	return all
}

func TestEveryTableMovesToPostgreSQL(t *testing.T) {
	t.Parallel()
	from, to := opened(t, filepath.Join(t.TempDir(), "db")), opened(t, testkit.Postgres(t))
	require.NoError(t, from.exec(t.Context(), `DELETE FROM flavors WHERE id = '2'`))
	tables := must(from.tables(t.Context()))
	assert.ElementsMatch(t, append([]string{"goose_db_version"}, tables...),
		must(bodies[string](t.Context(), to.Queries, `SELECT to_json(tablename)::text FROM pg_tables WHERE schemaname = 'public'`)))
	for _, table := range tables {
		fill(t, from, table, 700)
	}
	assert.Equal(t, 700*len(tables)+4, must(from.TransferTo(t.Context(), to)))
	for _, table := range tables {
		assert.Equal(t, dump(t, from, table), dump(t, to, table), table)
	}
	_, err := from.TransferTo(t.Context(), to)
	require.ErrorIs(t, err, ErrOccupied)
}

func TestTwoBusyDatabasesAreCopiedAsOfOneMoment(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	paths := []string{filepath.Join(dir, "a ?%#"), filepath.Join(dir, "b")}
	stores := []*Store{opened(t, paths[0]), opened(t, paths[1])}
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			_ = stores[i%2].SaveCluster(ctx, record("p", fmt.Sprint(i), fmt.Sprint(i)))
		}
	})
	for round := range 10 {
		testkit.Await(t, "more is written", func() bool { return must(stores[1].count(ctx, "clusters")) > round })
		copies := []string{fmt.Sprint(paths[0], round), fmt.Sprint(paths[1], round)}
		require.NoError(t, CopyTogether(ctx, Copy{paths[0], copies[0]}, Copy{paths[1], copies[1]}))
		first, second := must(opened(t, copies[0]).count(ctx, "clusters")), must(opened(t, copies[1]).count(ctx, "clusters"))
		assert.Greater(t, second, round)
		assert.Contains(t, []int{0, 1}, first-second, "they are written in turns")
	}
}

func TestOldLogsExpireButNotThoseStillNeeded(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store, _ string) {
		ctx, now := t.Context(), time.Now()
		old := now.Add(-2 * time.Hour)
		for uid, c := range map[string]wire.Change{
			"old": {CreatedAt: old, State: wire.StateSucceeded}, "young": {CreatedAt: now, State: wire.StateSucceeded}, "open": {CreatedAt: old, State: wire.StateQueued},
			"stuck": {CreatedAt: old, State: wire.StateIncomplete}, "deleted": {CreatedAt: old, State: wire.StateSucceeded},
		} {
			c.ID, c.ClusterUID, c.Cluster, c.Number = uid, uid, uid, 1
			require.NoError(t, errors.Join(
				s.SaveCluster(ctx, record("p", uid, uid)), s.SaveChange(ctx, Change{Change: c}), s.AddProgress(ctx, uid, wire.Progress{Sequence: 1}),
				s.SaveLogs(ctx, uid, []wire.NodeLog{{}}), s.SaveScriptLogs(ctx, Change{Change: c}, wire.Task{}, []wire.ScriptLog{{}}),
			))
		}
		require.NoError(t, errors.Join(s.SavePlan(ctx, must(s.Change(ctx, "stuck")), &plan.Plan{}), s.DeleteCluster(ctx, "deleted")))
		require.NoError(t, s.Expire(ctx, now.Add(-time.Hour)))
		for uid, want := range map[string][]int{"old": {1, 0, 0, 0}, "deleted": {0, 0, 0, 0}, "young": {1, 1, 1, 1}, "open": {1, 1, 1, 1}, "stuck": {1, 1, 1, 1}} {
			assert.Equal(t, want, []int{len(must(s.Changes(ctx, uid))), len(must(s.Progress(ctx, uid, 0))), len(must(s.SavedLogs(ctx, uid))), len(must(s.ScriptLogs(ctx, uid, 0)))}, uid)
		}
	})
}
