package e2e

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestTheLastEtcdMemberSurvivesACrashAfterTheOtherHasLeft(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	// No client writes here: any write would put the removal on disk.
	p.apply(0, etcdFile("db", 2, ""))
	p.ok("cluster", "scale", "db", "m=1", "--remove", "db-m-001", "--yes")
	kill(t, p.recorded(p.show("db").UID, "db-m-002", "service-etcd"))
	p.requireHealthy("db", 1)
}

func TestAChangeThatHaltsAtItsVeryEndSaysThatNothingIsLeft(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 2, ""))
	lift := p.inject("b", wire.PhaseRelease, "fail")
	assert.Contains(t, p.exits(3, "cluster", "scale", "b", "n=1", "--yes").text, "nothing is left")
	lift()
	p.ok("change", "retry", "b", "--yes")
	p.requireHealthy("b", 1)
}

func TestAnAbandonDoesNotLeaveALearnerThatNoChangeCouldRemove(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 1, ""))
	lift := p.inject("db", wire.PhaseJoin, "fail")
	p.exits(3, "cluster", "scale", "db", "m=2", "--keep-failed")
	lift()
	p.ok("change", "abandon", "db", "--yes")
	require.Contains(t, p.members("db"), "unstarted")
	p.ok("cluster", "scale", "db", "m=1", "--yes")
	p.requireHealthy("db", 1)
	assert.NotContains(t, p.members("db"), "unstarted")
}

func TestAChangeWhoseWorkerDiesRightAfterItsCancelIsStillCancelled(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, ""))
	lift := p.inject("b", wire.PhaseWait, "hang")
	p.ok("cluster", "scale", "b", "n=2", "--keep-failed", "--detach")
	p.awaitHang("b", wire.PhaseWait)
	id := p.lastChange("b").ID
	p.ok("change", "cancel", "b", "--detach")
	testkit.Await(t, "the activity has been asked to stop", func() bool {
		described, err := p.temporal().DescribeWorkflowExecution(t.Context(), id, "")
		require.NoError(t, err)
		return !slices.ContainsFunc(described.PendingActivities, func(a *workflowpb.PendingActivityInfo) bool {
			return a.State == enums.PENDING_ACTIVITY_STATE_STARTED
		})
	})
	p.killWorker()
	lift()
	p.up()
	p.exits(1, "cluster", "wait", "b")
	assert.Equal(t, wire.StateCancelled, p.lastChange("b").State)
	p.requireHealthy("b", 1)
}

func TestALocalAgentThatFailsToStartIsTriedAgain(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, ""))
	view := p.requireHealthy("b", 1)
	const node = "b-n-001"
	stateDir := filepath.Join(p.nodeRoot(view.UID, node), protocol.StateDir)
	config, err := durable.ReadJSON[protocol.Config](filepath.Join(stateDir, protocol.ConfigFile))
	require.NoError(t, err)
	p.switchOff(view.UID, node)

	// A full disk has the same effect, but leaves nothing in the log to wait for.
	var squatter net.Listener
	testkit.Await(t, "the agent's port is free", func() bool {
		squatter, err = new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(config.Address, strconv.Itoa(config.Port)))
		return err == nil
	})
	p.up()
	testkit.Await(t, "the agent has failed", func() bool {
		log, _ := os.ReadFile(filepath.Join(stateDir, protocol.LogFile))
		return strings.Contains(string(log), "address already in use")
	})
	require.NoError(t, squatter.Close())

	p.requireHealthy("b", 1)
}
