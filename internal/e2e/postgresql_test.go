package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
)

func startPostgreSQL(t testing.TB, nodes int) (*plane, *ledger) {
	needPostgreSQL(t)
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, postgresFile(nodes))
	return p, startLedger(t, p.postgresClient("db", "db-app"), false)
}

// onEachServer asks every server the same.
func (p *plane) onEachServer(statement string) (answers []string) {
	for _, client := range eachServer(p.postgresClient("db", "db")) {
		answers = append(answers, mustQuery[string](p.t, client, statement)...)
	}
	return answers
}

func TestPostgreSQLsSettingsReloadRestartOrAreRolledBack(t *testing.T) {
	p, writes := startPostgreSQL(t, 3)
	view := p.requireHealthy("db", 3)
	assert.Len(t, roleHolders(view, "synchronous standby"), 1)
	assert.Equal(t, "on|on|128MB", p.psql("db", "select current_setting('data_checksums'), current_setting('ssl'), current_setting('shared_buffers')"))
	const startTimes = "select pg_postmaster_start_time()::text"
	started := p.onEachServer(startTimes)

	reloaded := `patroni: {ttl: 25}, postgresql.unlisted: {log_line_prefix: "it's \\ %m "}, access: {a: hostssl shop app all scram-sha-256}`
	p.apply(0, postgresFile(3, reloaded))
	assert.Equal(t, []string{`it's \ %m `, `it's \ %m `, `it's \ %m `}, p.onEachServer("show log_line_prefix"))
	elsewhere := p.postgresClient("db", "db-app")
	elsewhere.Database = "postgres"
	_, err := queryAll[int](elsewhere, "select 1")
	require.ErrorContains(t, err, "no pg_hba.conf entry")
	assert.Contains(t, p.apply(1, postgresFile(3, reloaded, "postgresql: {work_mem: plenty}")).text, `invalid value for parameter "work_mem"`)
	assert.Contains(t, p.apply(1, postgresFile(3, "access: {a: host all all all sesame}")).text, "sesame")
	assert.ElementsMatch(t, started, p.onEachServer(startTimes), "nothing has restarted")

	primaries, _ := writes.during(func() {
		refused := p.apply(1, postgresFile(3, reloaded, "postgresql: {max_connections: 150, shared_preload_libraries: nonesuch}"))
		assert.Contains(t, refused.text, `could not access file "nonesuch"`)
	})
	assert.Len(t, primaries, 1)
	p.requireHealthy("db", 3)

	lift := p.inject("db", wire.PhaseVerify, "fail")
	p.apply(1, postgresFile(3, reloaded, "postgresql: {max_connections: 150}"))
	lift()
	assert.Equal(t, []string{"100", "100", "100"}, p.onEachServer("show max_connections"), "a rollback takes a raised limit back")
	p.requireHealthy("db", 3)

	primaries, pause := writes.during(func() { p.apply(0, postgresFile(3, reloaded, "postgresql: {max_connections: 150}")) })
	t.Logf("the restart held writes up for %s", pause)
	assert.Len(t, primaries, 2, "one switchover")
	assert.Equal(t, []string{"150", "150", "150"}, p.onEachServer("show max_connections"))
	p.apply(0, postgresFile(3, reloaded))
	assert.Equal(t, []string{"100", "100", "100"}, p.onEachServer("show max_connections"))
	assert.Equal(t, pidsOf(view, "etcd"), pidsOf(p.requireHealthy("db", 3), "etcd"), "etcd has not restarted")
	assert.Contains(t, p.apply(2, strings.Replace(postgresFile(3), "15", "16", 1)).text, "move the data with pg_dump")
	writes.requireWhole()
}

func TestARollbackTakesARaisedLimitOfPostgreSQLBack(t *testing.T) {
	p, writes := startPostgreSQL(t, 1)
	p.inject("db", wire.PhaseVerify, "fail")
	p.apply(1, postgresFile(1, "postgresql: {max_connections: 150}"))
	assert.Equal(t, []string{"100"}, p.onEachServer("show max_connections"))
	p.requireHealthy("db", 1)
	writes.requireWhole()
}

// pidsOf maps each node to the process of one of its services.
func pidsOf(view wire.ClusterView, service string) map[string]int {
	pids := map[string]int{}
	for _, node := range view.Health.Nodes {
		pids[node.Name] = node.Services[service].PID
	}
	return pids
}

func TestPostgreSQLGrowsShrinksAndChangesItsPrimary(t *testing.T) {
	p, writes := startPostgreSQL(t, 3)
	follow := func() { writes.client.Store(p.postgresClient("db", "db-app")) }
	const slots = "select count(*)::text from pg_replication_slots where slot_name in ('db_m_001', 'db_m_005')"
	p.ok("cluster", "scale", "db", "m=5")
	follow()
	heir := roleHolders(p.requireHealthy("db", 5), "replica")[0]
	p.ok("cluster", "run", "db", "switchover", "to="+heir)
	assert.Equal(t, heir, p.show("db").Health.Leader)
	p.requireNoRestartForAFormerStandby(heir)
	p.apply(0, postgresFile(5, "postgresql: {work_mem: 8MB}"))
	p.ok("cluster", "run", "db", "switchover", "to=db-m-001")

	p.ok("cluster", "scale", "db", "m=3", "--remove", "db-m-001,db-m-005", "--yes")
	assert.Equal(t, []string{"0", "0", "0"}, p.onEachServer(slots))
	view := p.requireHealthy("db", 3)
	assert.Contains(t, p.exits(2, "cluster", "run", "db", "reinit", "node="+view.Health.Leader, "--yes").text, "is no replica")
	p.ok("cluster", "run", "db", "reinit", "node="+roleHolders(view, "replica")[0], "--yes")

	old := p.postgresClient("db", "db")
	p.ok("cluster", "rotate", "db", "passwords", "--yes")
	follow()
	_, err := queryAll[int](old, "select 1")
	require.ErrorContains(t, err, "password authentication failed")
	writes.requireWhole()

	bare := strings.Replace(postgresFile(3), "users: {app: login}, databases: {shop: app},", "", 1)
	assert.Contains(t, p.exits(2, "cluster", "run", "db", "drop-database", "name=shop", "--yes").text, "file lists the database")
	assert.Contains(t, p.apply(0, bare).text, "lock the user app; keep the database shop")
	const left = "select count(*), bool_or(rolcanlogin) from pg_database, pg_roles where datname = 'shop' and rolname = 'app'"
	assert.Equal(t, "1|f", p.psql("db", left))
	p.ok("cluster", "run", "db", "drop-database", "name=shop", "--yes")
	assert.Equal(t, "0|", p.psql("db", left))
}

// A standby's settings no longer matter to a new primary. Yet if they are taken out of its file, they stay pending.
func (p *plane) requireNoRestartForAFormerStandby(primary string) {
	const rewrite = `sed -i /^recovery_target/d "$(psql -Atc 'show config_file')" && psql -c 'select pg_reload_conf()'`
	p.ok("cluster", "exec", "db", "--node", primary, "--", "sh", "-c", rewrite)
	testkit.Await(p.t, "PostgreSQL has reloaded", func() bool {
		const pending = "select name from pg_settings where pending_restart"
		return strings.Contains(p.ok("cluster", "exec", "db", "--node", primary, "--", "psql", "-Atc", pending).stdout, "recovery_target")
	})
	assert.NotContains(p.t, p.ok("cluster", "show", "db").text, "needs a restart")
}

func TestPostgreSQLFailsOverWithoutTheControlPlane(t *testing.T) {
	needPostgreSQL(t)
	s := startSystemdSite(t, 3)
	s.addAll("h1", "h2", "h3")
	s.importEtcd()
	s.apply(0, onHosts(postgresFile(3, "patroni: {ttl: 20}"), ""))
	client := s.postgresClient("db", "db-app")
	writes := startLedger(t, client, true)
	s.ok("down")
	t.Cleanup(func() {
		for _, h := range s.hosts {
			if t.Failed() {
				log, _ := h.Try(`grep -Ev 'no action|read-only|STATEMENT' "$1/var/log/postgresql.log" | tail -n 60`, protocol.HostRoot)
				t.Logf("the log of %s ends:\n%s", h.Name, log)
			}
		}
	})

	for name, strike := range map[string]func(*testnet.Host) (lift func()){
		"killed": func(h *testnet.Host) func() {
			h.CutPower()
			return h.PowerOn
		},
		// Clients still reach it.
		"cut off": func(h *testnet.Host) func() { return h.Block("ip saddr != " + testnet.Hub) },
	} {
		var primary *testnet.Host
		testkit.Await(t, "a replica is synchronous", func() bool {
			primary = s.primaryWithStandby()
			return primary != nil
		})
		var lift func()
		servers, pause := writes.during(func() {
			lift = strike(primary)
			testkit.Await(t, "another server takes writes", func() bool {
				commits := writes.since(time.Now())
				return commits[len(commits)-1].server != primary.Address
			})
			lift()
			testkit.Await(t, "the old primary follows", func() bool {
				answers, _ := queryAll[int](client, "select count(*)::int from pg_stat_replication")
				return slices.Equal(answers, []int{2})
			})
		})
		t.Logf("with the primary %s, writes resumed after %s", name, pause)
		assert.Len(t, servers, 2, "the old primary acknowledged nothing after the new one had")
	}
	writes.requireWhole()
	s.up()
	assert.Len(t, roleHolders(s.awaitGreen("db"), "primary"), 1)
	s.ok("cluster", "delete", "db", "--yes")
	s.requireClean("h1", "h2", "h3")
}

// primaryWithStandby asks Patroni, as a load balancer would, and returns nil unless one replica could take over.
func (s *site) primaryWithStandby() (primary *testnet.Host) {
	hasStandby := false
	for _, h := range s.hosts {
		is := func(role string) bool {
			return exec.Command("curl", "-fskm2", "https://"+h.Address+":8008/"+role).Run() == nil
		}
		if is("primary") {
			primary = h
		}
		hasStandby = hasStandby || is("synchronous")
	}
	if !hasStandby {
		return nil
	}
	return primary
}
