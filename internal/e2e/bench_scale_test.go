package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/wire"
)

func BenchmarkAThousandNodes(b *testing.B) {
	p := startPlane(b)
	var hundred, create, add, remove, history samples
	for range 3 {
		hundred.time(func() { p.apply(0, bareFile("b", 100, "")) })
		p.ok("cluster", "delete", "b", "--yes")
		create.time(func() { p.apply(0, bareFile("b", 1000, "")) })
		history = append(history, float64(len(p.history(p.lastChange("b").ID, "").Events)))
		add.time(func() { p.ok("cluster", "scale", "b", "n=1001") })
		remove.time(func() { p.ok("cluster", "delete", "b", "--yes") })
	}
	create.report(b, "create 1,000 nodes", "s")
	create.against(hundred, ratio).report(b, "  against 100 nodes", "times")
	history.report(b, "  its history", "events")
	add.report(b, "add one", "s")
	remove.report(b, "delete them", "s")
}

func BenchmarkAHundredClustersAtOnce(b *testing.B) {
	var files []string
	for i := range 100 {
		files = append(files, bareFile(fmt.Sprint("c", i), 3, ""))
	}
	var create samples
	for range 3 {
		p := newPlane(b)
		create.time(func() { p.apply(0, strings.Join(files, "---\n")) })
		clusters := decode[[]wire.ClusterSummary](p, "cluster", "list")
		require.Len(b, clusters, len(files))
		for _, c := range clusters {
			require.Equal(b, wire.StatusActive, c.Status, c.Name)
		}
		p.ok("down", "--destroy", "--yes")
	}
	create.report(b, "create 100 clusters of three nodes", "s")
}

func BenchmarkTenIdleMinutes(b *testing.B) {
	p := startPlane(b)
	p.apply(0, bareFile("b", 1000, ""))
	p.ok("reactor", "load", checkout("examples", "reactor", "key-clean"))
	pid := p.status().PID
	var memory, cores samples
	for range 10 {
		before := cpuSeconds(b, pid)
		time.Sleep(time.Minute)
		cores, memory = append(cores, (cpuSeconds(b, pid)-before)/60), append(memory, procField(pid, "status", "VmRSS")*1024/1e6)
	}
	var agents samples
	for _, agent := range processesOf(p.show("b").UID) {
		agents = append(agents, procField(agent.PID, "smaps_rollup", "Pss")*1024/1e6)
	}
	require.Empty(b, p.actions())
	b.Logf("the worker's resident MB after each minute: %.0f", memory)
	memory.report(b, "worker's memory", "MB")
	cores.report(b, "worker's processor time", "cores")
	agents.report(b, "an agent's PSS", "MB")
}

func cpuSeconds(b *testing.B, pid int) (seconds float64) {
	const ticksPerSecond = 100
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err)
	for _, field := range strings.Fields(string(stat))[13:15] {
		ticks, err := strconv.ParseFloat(field, 64)
		require.NoError(b, err)
		seconds += ticks / ticksPerSecond
	}
	return seconds
}
