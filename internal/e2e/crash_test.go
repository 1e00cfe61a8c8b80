package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

var createPhases = []wire.Phase{
	wire.PhaseValidate, wire.PhaseSpawn, wire.PhaseWait, wire.PhasePrepare, wire.PhaseConfigure, wire.PhaseStart, wire.PhaseVerify,
}

// hangEach starts one create per phase, named after the phase, and holds it up there.
func (p *plane) hangEach(phases []wire.Phase) (lift func()) {
	var lifts []func()
	for _, phase := range phases {
		lifts = append(lifts, p.inject(string(phase), phase, "hang"))
		p.apply(0, etcdFile(string(phase), 3, ""), "--detach")
		p.awaitHang(string(phase), phase)
	}
	return func() {
		for _, lift := range lifts {
			lift()
		}
	}
}

func (p *plane) requireEachCreated(phases []wire.Phase) {
	for _, phase := range phases {
		p.ok("cluster", "wait", string(phase))
		view := p.requireHealthy(string(phase), 3)
		assert.Equal(p.t, string(phase)+"-m-003", view.NodeNames()[2])
	}
}

func TestACreateSurvivesTheWorkerBeingKilledInEachPhase(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	lift := p.hangEach(createPhases)
	p.killWorker()
	lift()
	p.up()
	p.requireEachCreated(createPhases)
}

func TestACreateSurvivesAnAgentBeingKilledInEachPhase(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	withAgents := createPhases[1:]
	lift := p.hangEach(withAgents)
	for _, phase := range withAgents {
		kill(t, p.recorded(p.show(string(phase)).UID, string(phase)+"-m-002", protocol.AgentRecord))
	}
	lift()
	p.requireEachCreated(withAgents)
}

func TestAFailureInEachPhaseLeavesNothingButItsReason(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	for _, phase := range createPhases {
		lift := p.inject("db", phase, "fail")
		reason := fmt.Sprintf("injected in the %s phase", phase)
		assert.Contains(t, p.apply(1, etcdFile("db", 3, "")).text, reason)
		view := p.show("db")
		assert.Equal(t, wire.StatusError, view.Status)
		assert.Contains(t, view.StatusDescription, reason)
		assert.Empty(t, view.NodeNames())
		p.requireNodes(view.UID)
		lift()
	}
	p.apply(0, etcdFile("db", 3, ""))
	p.requireHealthy("db", 3)
}

func TestCancelAndDeleteDuringACreate(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.hangEach([]wire.Phase{wire.PhaseSpawn, wire.PhaseStart})

	p.ok("change", "cancel", "start")
	cancelled := p.show("start")
	assert.Equal(t, wire.StatusError, cancelled.Status)
	assert.Equal(t, "it was cancelled", cancelled.StatusDescription)
	p.requireNodes(cancelled.UID)

	uid := p.show("spawn").UID
	p.apply(0, etcdFile("spawn", 5, ""), "--detach")
	p.ok("cluster", "delete", "spawn", "--yes")
	p.requireNodes(uid)
	p.exits(2, "cluster", "show", "spawn")
	history := decode[[]wire.Change](p, "cluster", "history", "spawn")
	require.Len(t, history, 3)
	assert.Equal(t, []string{wire.StateCancelled, wire.StateCancelled, wire.StateSucceeded}, []string{history[0].State, history[1].State, history[2].State})
}

func TestAnEtcdThatExitsFailsWithItsOwnLog(t *testing.T) {
	p := startPlane(t)
	p.importWrappedEtcd("broken", `printf 'cannot open the \033[31mwidget\n'; exit 9`)
	file := etcdFile("db", 3, "default_image: broken")
	text := p.apply(1, file).text
	// Giving up on exits, not on the time-out, is what makes this quick.
	assert.Regexp(t, `db-m-00\d: wait for etcd: etcd keeps exiting \(exit status 9\)`, text)
	assert.Contains(t, text, "| cannot open the \uFFFD[31mwidget")
	uid := p.show("db").UID
	p.requireNodes(uid)
	assert.Contains(t, p.ok("cluster", "logs", "db").stdout, "widget")

	p.apply(3, file, "--keep-failed")
	p.requireNodes(uid, "db-m-004", "db-m-005", "db-m-006")
	assert.Contains(t, p.ok("cluster", "exec", "db", "--", "cat", "etc/etcd/flags").stdout, "--name=db-m-004")
	p.ok("cluster", "delete", "db", "--yes")
	p.requireNodes(uid)
}

func TestTerminatedWorkflowsLeaveErrorAndAWayOut(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, ""))
	for _, alsoLifecycle := range []bool{false, true} {
		lift := p.inject("b", wire.PhaseSpawn, "hang")
		p.ok("cluster", "scale", "b", "n=2", "--detach")
		p.awaitHang("b", wire.PhaseSpawn)
		require.NoError(t, p.temporal().TerminateWorkflow(t.Context(), p.lastChange("b").ID, "", "by the test"))
		if lift(); alsoLifecycle {
			require.NoError(t, p.temporal().TerminateWorkflow(t.Context(), "cluster/default/b", "", "by the test"))
		}
		// A lifecycle that was too late to record the end leaves that to the next, some seconds on.
		p.exits(3, "cluster", "wait", "b")
		assert.Equal(t, wire.StatusError, p.show("b").Status)
		p.ok("change", "retry", "b")
		p.requireHealthy("b", 1)
	}
}

func TestNodesComeBackAfterCrashesAndAReboot(t *testing.T) {
	p, view := startEtcd(t)
	node := followers(view)[0]
	kill(t, p.recorded(view.UID, node, protocol.AgentRecord))
	assert.Equal(t, servicePIDs(view), servicePIDs(p.requireHealthy("db", 3)), "a new agent adopts the running service")

	kill(t, p.recorded(view.UID, node, "service-etcd"))
	assert.NotEqual(t, servicePIDs(view)[node], servicePIDs(p.requireHealthy("db", 3))[node])

	p.killWorker()
	for _, node := range view.NodeNames() {
		p.switchOff(view.UID, node)
	}
	p.up()
	testkit.Await(t, "the cluster is back", func() bool { return p.show("db").Health.Status == plugin.Green })
}
