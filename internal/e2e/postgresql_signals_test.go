package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/sys/proc"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestPostgreSQLComesBackWholeFromSignalsThatPatroniHasNotSent(t *testing.T) {
	p, writes := startPostgreSQL(t, 3)
	view := p.requireHealthy("db", 3)

	// In this order, which a host's shutdown may choose, a standby waits for processes that it has not told to stop.
	const stopUnevenly = `pid=$(psql service=self -Atc "select pid from pg_stat_activity where backend_type = 'startup'")
kill "$(head -n 1 data/postgresql/pgdata/postmaster.pid)" "$pid"`
	replica := roleHolders(view, "replica")[0]
	p.ok("cluster", "exec", "db", "--node", replica, "--", "sh", "-ec", stopUnevenly)
	// systemd also signals each process that appears meanwhile.
	group := -pidsOf(view, "postgresql")[replica]
	allHaveEnded := func() bool { return syscall.Kill(group, syscall.SIGTERM) != nil }
	require.Eventually(t, allHaveEnded, time.Minute, 5*time.Millisecond, "Patroni still runs")
	p.awaitNewPatroni(view, replica)

	require.NoError(t, syscall.Kill(pidsOf(view, "postgresql")[view.Health.Leader], syscall.SIGKILL))
	p.awaitNewPatroni(view, view.Health.Leader)
	p.apply(0, postgresFile(3, "postgresql: {work_mem: 8MB}"))
	assert.NotEmpty(t, p.psql("db", "show synchronous_standby_names"), "commits still wait for a replica")
	writes.requireWhole()
}

// awaitNewPatroni waits until the agent has started it again, and the cluster is green.
func (p *plane) awaitNewPatroni(before wire.ClusterView, node string) {
	old := pidsOf(before, "postgresql")[node]
	testkit.Await(p.t, "Patroni runs again on "+node, func() bool {
		pid := pidsOf(p.show("db"), "postgresql")[node]
		return pid != 0 && pid != old
	})
	p.awaitGreen("db")
}

func TestAServerThatHasLostItsPatroniEndsWithARestoreOrAStop(t *testing.T) {
	needPostgreSQL(t)
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, postgresFile(1))
	backup := p.backUpCluster("db")

	server := p.orphanPostgreSQL("db-m-001")
	p.ok("cluster", "restore", "db", "--from", backup.ID, "--yes")
	assert.False(t, server.Alive(), "it runs on the data that was set aside")
	p.requireHealthy("db", 1)

	server = p.orphanPostgreSQL("db-m-001")
	p.ok("cluster", "stop", "db")
	testkit.Await(t, "the server has ended", func() bool { return !server.Alive() })
}

// orphanPostgreSQL kills Patroni, and holds the service at the moment before its next start would end the server that is left.
func (p *plane) orphanPostgreSQL(node string) proc.ID {
	onNode := func(script string) string {
		return p.ok("cluster", "exec", "db", "--node", node, "--", "sh", "-ec", script).stdout
	}
	pid, err := strconv.Atoi(strings.TrimSpace(onNode("head -n 1 data/postgresql/pgdata/postmaster.pid")))
	require.NoError(p.t, err)
	server, err := proc.Identify(pid)
	require.NoError(p.t, err)

	onNode(`mv bin/run-patroni bin/real
printf '#!/bin/sh\ntouch var/patroni/held; exec sleep 600\n' >bin/run-patroni
chmod 755 bin/run-patroni`)
	require.NoError(p.t, syscall.Kill(-pidsOf(p.show("db"), "postgresql")[node], syscall.SIGKILL))
	onNode("until [ -e var/patroni/held ]; do sleep 0.1; done; rm var/patroni/held; mv bin/real bin/run-patroni")
	require.True(p.t, server.Alive())
	return server
}
