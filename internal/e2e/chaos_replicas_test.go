package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"caravan/internal/sys/proc"
	"caravan/internal/testkit"
)

const failoverFault = "fail the database over"

// replicasArena has two workers on a PostgreSQL with a synchronous standby, behind an address that follows the primary.
type replicasArena struct {
	localNodes
	*replicas
	address          *testkit.Relay
	primary, standby *testkit.Server
}

func startReplicasArena(t *testing.T, _ software) (*plane, arena) {
	a := &replicasArena{primary: testkit.PostgresServer(t)}
	a.standby = testkit.PostgresStandby(t, a.primary.Address)
	runSQL(t, a.primary, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
	a.address = testkit.NewRelay(t, hostOfURL(t, a.primary.Address))
	database := strings.Replace(a.primary.Address, hostOfURL(t, a.primary.Address), a.address.Address, 1)
	faults := t.TempDir()
	a.replicas = newReplicas(t, replicaOptions{database: database, env: []string{chaosSoak, "CARAVAN_FAULTS=" + faults}})
	a.plane.faults = faults
	return a.plane, a
}

func runSQL(t testing.TB, server *testkit.Server, statements ...string) {
	connection, err := pgx.Connect(t.Context(), server.Address)
	require.NoError(t, err)
	defer connection.Close(t.Context())
	for _, statement := range statements {
		_, err := connection.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
}

// keepUp starts a worker again that has met an outage during its start, as its systemd unit would. No other may exit.
func (a *replicasArena) keepUp(r *round) {
	for _, w := range a.workers {
		if !w.Exited() {
			continue
		}
		log := readFile(r.t, w.log)
		require.False(r.t, strings.Contains(log, "Caravan is going down"), "a worker that was up has exited")
		require.Regexp(r.t, `caravan-worker: .*(database|Temporal)`, log[max(0, len(log)-1000):], "a worker has exited")
		require.Equal(r.t, 1, w.Signal(syscall.SIGKILL), "its unit does not restart it after exit code 2")
		r.note("recoveries", "start a worker again")
		w.Start()
	}
}

func (a *replicasArena) faults(r *round, _ operation) []fault {
	worker := func(victim int) []proc.ID {
		id, _ := proc.Identify(a.workers[victim%len(a.workers)].PID())
		return []proc.ID{id}
	}
	once := func(name string, strike func(victim int) func(time.Duration)) fault {
		return fault{name, func(victim int) func(time.Duration) {
			if r.struck[name] {
				return nil
			}
			r.struck[name] = true
			return strike(victim)
		}}
	}
	failover := once(failoverFault, a.failOver)
	return append(a.nodeFaults(r), failover, failover, failover, failover,
		fault{"pause a worker", pausing(worker)},
		once("kill a worker", func(victim int) func(time.Duration) { return restarting(a.workers[victim%len(a.workers)].Server) }),
		once("kill Temporal", func(int) func(time.Duration) { return restarting(a.temporalServer) }),
	)
}

func restarting(server *testkit.Server) func(time.Duration) {
	server.Stop()
	return func(length time.Duration) {
		time.Sleep(length)
		server.Start()
	}
}

// failOver crashes the primary. Commits wait until the new one has a standby of its own.
func (a *replicasArena) failOver(int) func(time.Duration) {
	a.primary.Signal(syscall.SIGQUIT)
	return func(length time.Duration) {
		time.Sleep(length)
		a.primary = a.standby
		runSQL(a.t, a.primary, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()", "SELECT pg_promote()")
		a.address.Redirect(hostOfURL(a.t, a.primary.Address))
		a.standby = testkit.PostgresStandby(a.t, a.primary.Address)
	}
}
