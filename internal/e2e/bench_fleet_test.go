package e2e

import (
	"maps"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"caravan/internal/sys/proc"
	"caravan/internal/testkit/testfleet"
	"caravan/internal/testkit/testnet"
)

// The same is measured at a fifth of the size, to show what grows faster than the fleet.
func BenchmarkTenThousandNodes(b *testing.B) {
	if !testnet.Enclose(b) {
		return
	}
	whole := setting(b, "FLEET_CLUSTERS", 1000)
	s := startSimulation(b, whole)
	for _, clusters := range []int{whole / 5, whole} {
		b.Logf("%d clusters, %d nodes:", clusters, clusters*simulatedNodes)
		lastCreate := s.measureGrowth(b, clusters)
		restingCores := s.measureRest(b)
		lastCreate.beyond(restingCores).report(b, "the workers' time for one of the last creates", "s")
		s.measureReads(b)
		s.measureAlerts(b)
		s.measureReconnection(b).beyond(restingCores).report(b, "  the workers' time for that", "s")
	}
}

// effort is the time that some work has taken, on the clock and of the workers' processors.
type effort struct{ seconds, cpuSeconds float64 }

// beyond leaves out what the workers would have used at rest. On a full machine, that says more than the clock does.
func (e effort) beyond(restingCores float64) samples {
	return samples{e.cpuSeconds - restingCores*e.seconds}
}

const workersCores = "both workers, cores"

func (s *simulation) workersCPUSeconds(b *testing.B) float64 {
	return cpuSeconds(b, s.workers[0].PID()) + cpuSeconds(b, s.workers[1].PID())
}

// measureGrowth returns the effort for one cluster of the last apply.
func (s *simulation) measureGrowth(b *testing.B, clusters int) (last effort) {
	var create samples
	for s.clusters < clusters {
		next := min(s.clusters+clustersPerApply, clusters)
		added := float64(next - s.clusters)
		s.addHosts(next)
		before := s.workersCPUSeconds(b)
		create.time(func() { s.createUpTo(next) })
		create[len(create)-1] /= added
		last = effort{seconds: create[len(create)-1], cpuSeconds: (s.workersCPUSeconds(b) - before) / added}
	}
	create.report(b, "create a cluster, 50 at once", "s")
	s.awaitAllGreen()
	return last
}

// counters are all that only goes up.
func (s *simulation) counters(b *testing.B) map[string]float64 {
	database, err := pgx.Connect(b.Context(), s.postgres.Address)
	require.NoError(b, err)
	defer database.Close(b.Context())
	const query = `SELECT sum(xact_commit)::float8, sum(tup_inserted + tup_updated + tup_deleted)::float8,
		(pg_current_wal_lsn() - '0/0')::float8 / 1000 FROM pg_stat_database`
	var transactions, writes, log float64
	require.NoError(b, database.QueryRow(b.Context(), query).Scan(&transactions, &writes, &log))
	return map[string]float64{
		workersCores:                 s.workersCPUSeconds(b),
		"PostgreSQL, cores":          familyCPUSeconds(s.postgres.PID()),
		"Temporal, cores":            cpuSeconds(b, s.temporalServer.PID()),
		"the simulator, cores":       cpuSeconds(b, os.Getpid()),
		"transactions a second":      transactions,
		"rows written a second":      writes,
		"KB of WAL written a second": log,
	}
}

// familyCPUSeconds counts a process with its children, dead and alive.
func familyCPUSeconds(pid int) float64 {
	const ownTime, childrensTime = 13, 15
	seconds := statSeconds(pid, ownTime) + statSeconds(pid, childrensTime)
	for _, other := range proc.Others() {
		if int(procField(other, "status", "PPid")) == pid {
			seconds += statSeconds(other, ownTime)
		}
	}
	return seconds
}

func (s *simulation) measureRest(b *testing.B) (cores float64) {
	const settling, minutes = 20 * time.Second, 3
	time.Sleep(settling)
	rates := map[string]samples{}
	var memory samples
	for range setting(b, "FLEET_MINUTES", minutes) {
		before := s.counters(b)
		time.Sleep(time.Minute)
		for name, after := range s.counters(b) {
			rates[name] = append(rates[name], (after-before[name])/60)
		}
		memory = append(memory, residentMB(s.workers[0].PID()), residentMB(s.workers[1].PID()))
	}
	for _, name := range slices.Sorted(maps.Keys(rates)) {
		rates[name].report(b, "at rest: "+name, "")
	}
	memory.report(b, "at rest: each worker's memory", "MB")
	return rates[workersCores].median()
}

func (s *simulation) measureReads(b *testing.B) {
	for _, path := range []string{"/api/v1/clusters?all_projects=true", "/metrics"} {
		var seconds, size samples
		for range 5 {
			seconds.time(func() {
				status, body := s.fetch(s.workers[0], path, s.token)
				require.Equal(b, http.StatusOK, status, body)
				size = append(size, float64(len(body))/1000)
			})
		}
		seconds.report(b, "GET "+path, "s")
		size.report(b, "  its size", "KB")
	}
}

func (s *simulation) measureAlerts(b *testing.B) {
	const victims = 5
	newest := func(skipped int) (clusters []int) {
		for i := range victims {
			clusters = append(clusters, s.clusters-1-skipped-i)
		}
		return clusters
	}
	s.timeAlerts(newest(0), (*testfleet.Host).FailServices).report(b, "from a service's failure to its alert", "s")
	s.timeAlerts(newest(victims), (*testfleet.Host).CutPower).report(b, "from a power cut to its alert", "s")
	s.awaitAllGreen()
}

func (s *simulation) measureReconnection(b *testing.B) effort {
	var heard, green samples
	alertsBefore := s.alerted()
	green.time(func() {
		heard.time(func() {
			s.restartWorkers()
			s.awaitAllHeard(time.Now())
		})
		s.awaitAllGreen()
	})
	spent := effort{seconds: green[0], cpuSeconds: s.workersCPUSeconds(b)}
	heard.report(b, "both workers killed: until all are heard", "s")
	green.report(b, "  until both vouch for every cluster", "s")
	peaks := samples{procField(s.workers[0].PID(), "status", "VmHWM") / 1000, procField(s.workers[1].PID(), "status", "VmHWM") / 1000}
	peaks.report(b, "  a worker's peak memory", "MB")
	// An alert takes this long to come.
	time.Sleep(30 * time.Second)
	require.Equal(b, alertsBefore, s.alerted(), "there were false alerts")
	return spent
}
