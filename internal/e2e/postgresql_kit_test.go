package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"caravan/internal/sys/wait"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func needPostgreSQL(t testing.TB) {
	testkit.Program(t, "/usr/lib/postgresql/15/bin/pg_ctl", "/usr/pgsql-15/bin/pg_ctl")
	testkit.Program(t, "patroni")
}

// postgresFile has the user app with the database shop, and some more targets.
func postgresFile(nodes int, targets ...string) string {
	const format = "name: db\nplugin_name: postgresql\nplugin_version: 15\n" +
		"node_groups: [{name: m, node_processes: [postgresql, etcd], flavor: m1.tiny, count: %d}]\n" +
		"cluster_configs: {users: {app: login}, databases: {shop: app}, %s}\n"
	return fmt.Sprintf(format, nodes, strings.Join(targets, ", "))
}

func (p *plane) psql(name, statement string) string {
	p.t.Helper()
	return strings.TrimSpace(p.ok("cluster", "exec", name, "--", "psql", "-XAtq", "-c", statement).stdout)
}

// postgresClient reads a service of the credentials that a cluster has now.
func (p *plane) postgresClient(name, service string) *pgx.ConnConfig {
	dir := openDir(p.t)
	p.ok("cluster", "credentials", name, "--dir", dir)
	config, err := pgx.ParseConfig("servicefile=" + filepath.Join(dir, "pg_service.conf") + " service=" + service)
	require.NoError(p.t, err)
	if p.dial != nil {
		config.DialFunc = pgconn.DialFunc(p.dial)
	}
	return config
}

// eachServer has a client for each of the servers of one, which takes whatever role that has.
func eachServer(config *pgx.ConnConfig) map[string]*pgx.ConnConfig {
	clients := map[string]*pgx.ConnConfig{}
	for _, server := range append(slices.Clone(config.Fallbacks), &pgconn.FallbackConfig{Host: config.Host, TLSConfig: config.TLSConfig}) {
		client := config.Copy()
		client.Host, client.TLSConfig = server.Host, server.TLSConfig
		client.Fallbacks, client.ValidateConnect = nil, nil
		clients[server.Host] = client
	}
	return clients
}

// queryAll runs one statement in a connection of its own.
func queryAll[T any](config *pgx.ConnConfig, statement string) ([]T, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	connection, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer connection.Close(ctx)
	rows, _ := connection.Query(ctx, statement)
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

func mustQuery[T any](t testing.TB, config *pgx.ConnConfig, statement string) []T {
	t.Helper()
	values, err := queryAll[T](config, statement)
	require.NoError(t, err)
	return values
}

// receipt is for a commit that a server has acknowledged.
type receipt struct {
	id     int64
	server string
	at     time.Time
}

// ledger has clients insert rows, and remembers which they were told are committed.
type ledger struct {
	t       testing.TB
	client  atomic.Pointer[pgx.ConnConfig]
	stop    func()
	nextID  atomic.Int64
	mu      sync.Mutex
	commits []receipt
}

// startLedger writes through a client that finds the primary, or else to every server whatever its role.
func startLedger(t testing.TB, client *pgx.ConnConfig, toEveryServer bool) *ledger {
	l := &ledger{t: t}
	l.client.Store(client)
	mustQuery[int](t, client, "create table ledger (id bigint primary key)")
	ctx, cancel := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	l.stop = func() {
		cancel()
		writers.Wait()
	}
	t.Cleanup(l.stop)
	if toEveryServer {
		for _, direct := range eachServer(client) {
			writers.Go(func() { l.keepWriting(ctx, func() *pgx.ConnConfig { return direct }) })
		}
	} else {
		writers.Go(func() { l.keepWriting(ctx, l.client.Load) })
	}
	l.awaitCommit()
	return l
}

func (l *ledger) keepWriting(ctx context.Context, client func() *pgx.ConnConfig) {
	for wait.Sleep(ctx, 100*time.Millisecond) {
		if connection, err := pgx.ConnectConfig(ctx, client()); err == nil {
			for l.insert(ctx, connection) {
				if !wait.Sleep(ctx, 30*time.Millisecond) {
					break
				}
			}
			_ = connection.Close(ctx)
		}
	}
}

// insert goes on through a refusal by a replica, so that it is there the moment that the server takes writes.
func (l *ledger) insert(ctx context.Context, connection *pgx.Conn) (isConnected bool) {
	done := receipt{id: l.nextID.Add(1)}
	err := connection.QueryRow(ctx, "insert into ledger values ($1) returning host(inet_server_addr())", done.id).Scan(&done.server)
	if err != nil {
		return !connection.IsClosed() && connection.Config().ValidateConnect == nil
	}
	done.at = time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commits = append(l.commits, done)
	return true
}

// since lists the commits from some time on, after the last one before it.
func (l *ledger) since(moment time.Time) []receipt {
	l.mu.Lock()
	defer l.mu.Unlock()
	first, _ := slices.BinarySearchFunc(l.commits, moment, func(c receipt, moment time.Time) int { return c.at.Compare(moment) })
	return slices.Clone(l.commits[max(first-1, 0):])
}

func (l *ledger) awaitCommit() {
	now := time.Now()
	testkit.Await(l.t, "a commit is acknowledged", func() bool {
		commits := l.since(now)
		return len(commits) > 0 && commits[len(commits)-1].at.After(now)
	})
}

// during lists the servers that took the writes while something was done, in turn, and the longest time without a commit.
func (l *ledger) during(deed func()) (servers []string, pause time.Duration) {
	began := time.Now()
	deed()
	l.awaitCommit()
	commits := l.since(began)
	for i, done := range commits {
		servers = append(servers, done.server)
		pause = max(pause, done.at.Sub(commits[max(i-1, 0)].at))
	}
	return slices.Compact(servers), pause
}

// requireWhole ends the writing, and checks that every acknowledged commit can be read.
func (l *ledger) requireWhole() {
	l.awaitCommit()
	l.stop()
	l.requireStored()
}

func (l *ledger) requireStored() {
	stored := mustQuery[int64](l.t, l.client.Load(), "select id from ledger order by id")
	for _, done := range l.commits {
		_, found := slices.BinarySearch(stored, done.id)
		require.True(l.t, found, "commit %d, which %s acknowledged, is lost", done.id, done.server)
	}
	l.t.Logf("all %d acknowledged commits were read back", len(l.commits))
}

// roleHolders lists the nodes that have a role.
func roleHolders(view wire.ClusterView, role string) (nodes []string) {
	for _, node := range view.Health.Nodes {
		if node.Role == role {
			nodes = append(nodes, node.Name)
		}
	}
	return nodes
}
