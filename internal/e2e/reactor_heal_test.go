package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// silence is long enough for the beacons of a live node on a busy machine.
const silence = 8 * time.Second

// outlastSilence keeps the control plane down for longer than nodes may be silent, and then lets as long again go by.
func (p *plane) outlastSilence() {
	testkit.Await(p.t, "every beacon has come", func() bool { return p.reactorStatus().Events > 20 })
	p.killWorker()
	down := time.Now()
	testkit.Await(p.t, "the time-out has passed", func() bool { return time.Since(down) > silence*3/2 })
	p.up()
	up := time.Now()
	testkit.Await(p.t, "the reactor has run for as long", func() bool { return p.reactorStatus().LastPass.Sub(up) > silence })
}

func TestADeadEtcdMemberIsReplacedButDowntimeIsNotDeath(t *testing.T) {
	p, view := startEtcd(t)
	p.apply(0, bareFile("pair", 2, ""))
	p.loadExample("heal", "{silence: 8}")
	p.outlastSilence()
	assert.Empty(t, p.actions())

	p.switchOff(view.UID, "db-m-002")
	p.switchOff(p.show("pair").UID, "pair-n-001")
	testkit.Await(t, "one node is replaced, and the other is not", func() bool {
		actions := p.actions()
		return slices.ContainsFunc(actions, func(a wire.Action) bool { return a.Status == wire.ActionSucceeded }) &&
			slices.ContainsFunc(actions, func(a wire.Action) bool {
				return strings.Contains(a.Reason, "1 of the 2 nodes of cluster pair look dead")
			})
	})
	p.requireHealthy("db", 3)
	p.requireNodes(view.UID, "db-m-001", "db-m-003", "db-m-004")
	assert.NotContains(t, p.members("db"), "db-m-002")
	assert.Equal(t, 1, p.lastChange("pair").Number)
}

func TestHealingGivesUpAfterItsRetries(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 3, ""))
	p.switchOff(p.show("b").UID, "b-n-001")
	p.inject("b", wire.PhaseSpawn, "fail")
	p.load(onTag(map[string]string{"heal": "runner.cmd func: cluster.replace_node, kwarg: {node: b-n-001, retries: 2}"}))
	for i, status := range []string{wire.ActionFailed, wire.ActionFailed, wire.ActionSkipped} {
		p.ok("event", "send", "heal")
		testkit.Await(t, "the action has ended", func() bool { return len(p.actions()) > i && p.actions()[0].Status != wire.ActionRunning })
		require.Equal(t, status, p.actions()[0].Status, p.actions()[0].Reason)
	}
	assert.Contains(t, p.actions()[0].Reason, "the limit")
}

func TestASilentNodeLosesItsKeyButDowntimeIsNotSilence(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 2, ""))
	p.loadExample("key-clean", "{silence: 8}")
	p.outlastSilence()
	assert.Empty(t, p.actions())
	p.switchOff(p.show("b").UID, "b-n-002")
	assert.Equal(t, wire.ActionSucceeded, p.awaitAction("forget").Status)
	assert.Equal(t, map[string]string{"b-n-001": "accepted"}, p.keyStates())
}

func TestSparkGrowsUnderLoadAndShrinksAfter(t *testing.T) {
	needSpark(t)
	testkit.Program(t, "curl")
	p, folder := newPlane(t), openDir(t) // Not in parallel, like the other test that runs a job.
	p.apply(0, "name: compute\nplugin_name: spark\nplugin_version: 4.1\nnode_groups: [{name: worker, node_processes: [worker], count: 1, flavor: m1.small}]")
	p.loadExample("spark-scale", "{seconds: 1, most: 2}")
	job := make(chan result, 1)
	go func() {
		job <- p.run("cluster", "exec", "compute", "--", "spark-submit", p.file("job.py", heldJob), folder)
	}()
	awaitWorkers := func(count, revision int) {
		testkit.Await(t, "the cluster has been scaled", func() bool { return decode[[]wire.ClusterSummary](p, "cluster", "list")[0].Revision >= revision })
		p.requireHealthy("compute", count+1)
	}
	awaitWorkers(2, 2)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "go"), nil, 0o600))
	assert.Contains(t, (<-job).stdout, "total 42")
	awaitWorkers(1, 3)
}
