package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

func TestSetsStartInTheirOrderWithTheFoundingStepsBetween(t *testing.T) {
	_, created := newWorld(t, 3, 1)
	assert.Equal(t, []string{"start store on 3 nodes", "format", "start app on 3 nodes", "start worker on c-worker-001"}, deeds(created))
}

func TestAFileRestartsOnlyItsOwnServiceAndEachSetEndsWithItsOwnLeader(t *testing.T) {
	w, _ := newWorld(t, 3, 1)
	w.live.Facts = plugin.Facts{Leader: "c-core-001", Leaders: map[string]string{"store": "c-core-002"}}
	p := w.set("worker", "app", "store").build()
	assert.Equal(t, []string{
		"restart store on c-core-001", "restart store on c-core-003", "restart store on c-core-002",
		"restart app on c-core-002", "restart app on c-core-003", "restart app on c-core-001",
		"drain for restart", "restart worker on c-worker-001", "uncordon",
	}, deeds(p))
	assert.Equal(t, []string{"stop app", "write app", "start app", "wait for app"}, stepsOf(p, "restart app on c-core-001"))
}

func TestAReloadStopsNothingAndIsRepeatedByItsUndoOnceTheFileIsBack(t *testing.T) {
	w, _ := newWorld(t, 1, 5)
	p := w.set("worker-live").build()
	assert.Equal(t, []string{"reload worker on c-worker-001", "reload worker on 3 nodes", "reload worker on c-worker-005"}, deeds(p))
	assert.Empty(t, p.Rolled(len(p.Stages)))
	steps := p.Stages[0].Work[0].Steps
	assert.Equal(t, []string{"hup", "worker"}, steps[0].Run.Undo.Args)
	assert.Equal(t, "worker-live", steps[1].WriteFile.Path)
	assert.Equal(t, []string{"hup", "worker"}, steps[2].Run.Args)
	assert.Equal(t, []wire.ItemPreview{{Name: "worker", Action: wire.ActionReload}}, p.Preview().Nodes[0].Services)
}

func TestAServiceThatIsDownIsRestartedRatherThanReloaded(t *testing.T) {
	w, _ := newWorld(t, 1, 2)
	w.down("c-worker-002", "worker")
	assert.Equal(t, []string{"reload worker on c-worker-001", "restart worker on c-worker-002"}, deeds(w.set("worker-live").build()))
}

func TestAQuorumCountsOnlyItsOwnService(t *testing.T) {
	w, _ := newWorld(t, 3, 0)
	w.down("c-core-001", "app")
	w.down("c-core-002", "app")
	assert.Len(t, deeds(w.set("store").build()), 3)

	w, _ = newWorld(t, 3, 0)
	w.live.Nodes["c-core-001"] = plan.Report{Unready: "down", Down: []string{"store"}}
	assert.Len(t, deeds(w.set("app").build()), 3)
	p := w.draft()
	p.Restart = []string{"c-core-002"}
	assert.ErrorContains(t, p.Build(t.Context(), plugin.Guard(w.software)), "2 of 3 store voters are healthy (not c-core-001)")
}

func TestAHostThatRebootsMustBeSparedByEachOfItsQuorums(t *testing.T) {
	w, _ := newWorld(t, 2, 0,
		cluster.NodeGroup{Name: "both", NodeProcesses: []string{"store", "log"}, Count: 1},
		cluster.NodeGroup{Name: "log", NodeProcesses: []string{"log"}, Count: 2})
	roll := func() (*plan.Plan, error) {
		p := &plan.Plan{From: w.from, Live: w.live}
		work := plan.Maintenance{Roll: wire.Roll{Command: []string{"patch"}}, Nodes: []string{"c-both-001"}, Named: true}
		return p, p.BuildMaintenance(t.Context(), plugin.Guard(w.software), work)
	}
	p, err := roll()
	require.NoError(t, err)
	quorum := p.Stages[1].Quorum
	assert.Equal(t, []string{"c-log-001", "c-log-002"}, quorum.Others)
	assert.Equal(t, []string{"c-core-001", "c-core-002"}, quorum.And.Others)

	w.down("c-log-001", "log")
	_, err = roll()
	assert.ErrorContains(t, err, "2 of 3 log voters are healthy")
}

func TestAnUpgradeGoesSetBySetAndADowngradeTheOtherWayOrAsDeclared(t *testing.T) {
	w, _ := newWorld(t, 1, 1)
	w.software.upgrade = plugin.Upgrade{From: "1", To: "2", NoReturn: plugin.FirstNode, Set: "app"}
	w.spec.PluginVersion = "2"
	p := w.build()
	assert.Equal(t, []string{
		"restart store on c-core-001", "prepare the upgrade", "stop and update app on c-core-001", "start version 2 on c-core-001",
		"drain for upgrade", "restart worker on c-worker-001", "uncordon",
	}, deeds(p))
	first := slices.IndexFunc(p.Stages, func(stage plan.Stage) bool { return stage.Irreversible })
	assert.Equal(t, "start version 2 on c-core-001", p.Stages[first].Summary)

	w.from = p.To
	w.spec.PluginVersion = "1"
	restarts := func() []string {
		return slices.DeleteFunc(deeds(w.build()), func(line string) bool { return line[0] != 'r' })
	}
	assert.Equal(t, []string{"restart worker on c-worker-001", "restart app on c-core-001", "restart store on c-core-001"}, restarts())
	w.software.goingBack = []string{"app", "worker", "store", "log"}
	assert.Equal(t, []string{"restart app on c-core-001", "restart worker on c-worker-001", "restart store on c-core-001"}, restarts())
}

func TestTheUndoOfALaterSetStartsItOnTheOldImage(t *testing.T) {
	w, _ := newWorld(t, 1, 0)
	w.from.Images = map[string]plan.Image{"": {Name: "old", Digest: "1"}}
	p := w.draft()
	p.To.Images = map[string]plan.Image{"": {Name: "new", Digest: "2"}}
	require.NoError(t, p.Build(t.Context(), plugin.Guard(w.software)))
	assert.Equal(t, []string{"use the image old", "stop app", "use the image new", "start app", "wait for app"},
		stepsOf(p, "restart app on c-core-001"))
}

func TestThePluginMayRefuseAStop(t *testing.T) {
	w, _ := newWorld(t, 1, 1)
	w.live.Findings = map[string]string{"busy": "yes"}
	assert.ErrorContains(t, w.set("worker").refusal(), "it is busy")
}

func TestVotersJoinAloneAndTheRestInOneCall(t *testing.T) {
	w, _ := newWorld(t, 1, 0)
	w.software.calls = new(0)
	w.spec.NodeGroups[0].Count = 50
	w.spec.NodeGroups[1].Count = 2
	assert.Equal(t, []string{"start the store", "promote", "start app on c-core-002", "start on 50 nodes"}, deeds(w.build()))
	assert.Equal(t, 2, *w.software.calls)
}

func TestAllThatLeaveAreDrainedBeforeThePointOfNoReturn(t *testing.T) {
	w, _ := newWorld(t, 1, 3)
	w.live.Nodes["c-worker-001"] = plan.Report{Unreachable: "it is away"}
	w.spec.NodeGroups[0].Count = 0
	p := w.build()
	assert.Equal(t, []string{
		"drain for leave", "drain for leave", "forget [c-worker-001 c-worker-002 c-worker-003] [c-worker-001]", "stop 3 nodes",
	}, deeds(p))
	assert.False(t, p.PastReturn(2))
	assert.True(t, p.MustUndo(p.Stages[0], p.Stages[0].Work[0]))
}

func TestARedCheckStopsARollUnlessTheChangeMendsIt(t *testing.T) {
	w, _ := newWorld(t, 3, 0)
	w.live.Checks = []plugin.Check{{Name: "primaries", Status: plugin.Red, Detail: "there are two", MendedBy: "store"}}
	w.set("app-live").build()
	require.ErrorContains(t, w.set("app").refusal(), "--ignore-check primaries")

	p := w.draft()
	p.IgnoredChecks = []string{"primaries"}
	require.NoError(t, p.Build(t.Context(), plugin.Guard(w.software)))

	w.down("c-core-002", "app")
	p = w.build()
	assert.Contains(t, p.Warnings[0], "the check primaries is red")
	assert.False(t, p.Stages[0].Gated, "the broken node goes first, whatever is red")
	assert.True(t, p.Stages[1].Gated)

	clear(w.live.Nodes)
	assert.Empty(t, w.set("store").build().Warnings)
}

func TestNoBatchIsLargerThanAnyOfItsSetsAllows(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		apps := cluster.NodeGroup{Name: "app", NodeProcesses: []string{"app", "worker"}, Count: rapid.IntRange(0, 4).Draw(r, "apps")}
		more := cluster.NodeGroup{Name: "more", NodeProcesses: []string{"worker"}, Count: rapid.IntRange(0, 5).Draw(r, "more")}
		w, _ := newWorld(t, 3, rapid.IntRange(0, 7).Draw(r, "workers"), apps, more)
		size := rapid.IntRange(1, 4).Draw(r, "size")
		w.from.Cluster.RollingBatchSize = size
		p := &plan.Plan{From: w.from}
		work := plan.Maintenance{Roll: wire.Roll{Command: []string{"patch"}}, Nodes: w.from.Cluster.NodeNames()}
		require.NoError(r, p.BuildMaintenance(t.Context(), plugin.Guard(w.software), work))
		var rolled []string
		for _, stage := range p.Stages {
			if !stage.Maintains {
				continue
			}
			rolled = append(rolled, stage.Nodes()...)
			require.LessOrEqual(r, len(stage.Work), size)
			for _, node := range stage.Nodes() {
				if _, runsApp := w.from.Layout.Nodes[node].Service("app"); runsApp {
					require.Len(r, stage.Work, 1)
				}
			}
		}
		require.ElementsMatch(r, work.Nodes, rolled)
	})
}

func BenchmarkPlanningAThousandJoins(b *testing.B) {
	w, _ := newWorld(b, 3, 0)
	w.spec.NodeGroups[0].Count = 1000
	for b.Loop() {
		require.Len(b, w.build().Preview().Nodes, 1000)
	}
}
