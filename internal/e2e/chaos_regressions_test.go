package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"

	"caravan/internal/plugin"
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

func TestAZooKeeperWithAnEmptyLogKnowsItsPositionAndComesBack(t *testing.T) {
	needZooKeeper(t)
	p := startPlane(t)
	p.apply(0, zookeeperFile(1, ""))
	view := p.requireHealthy("zk", 1)
	client := connectToZooKeeper(t, view)
	createZnode(t, client, "/kept")
	_, kept, err := client.Get("/kept")
	require.NoError(t, err)

	p.ok("cluster", "exec", "zk", "--", "touch", "data/zookeeper/version-2/log.7fffffff00000000")
	kill(t, p.recorded(view.UID, "zk-s-001", "service-zookeeper"))
	testkit.Await(t, "it cannot load its data", func() bool {
		return strings.Contains(p.ok("cluster", "logs", "zk").stdout, "EOFException")
	})
	position := p.ok(append([]string{"cluster", "exec", "zk", "--"}, p.positionProbe("zk")...)...).stdout
	zxid, err := strconv.ParseInt(strings.Fields(position)[0], 10, 64)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, zxid, kept.Czxid)

	require.True(t, removeEmptyLogs(p, p.show("zk")))
	p.awaitCheck("zk", "quorum", plugin.Green)
	assert.Contains(t, znodesOf(t, connectToZooKeeper(t, view)), "kept")
}

func TestABackupPassesOverZooKeepersWhoseLogsAreTorn(t *testing.T) {
	p, view := startZooKeeperWithData(t)

	// A server reads no further than a transaction of length 0, and takes that for the end.
	const tear = `grep -rq /kept data/zookeeper
for log in data/zookeeper/version-2/log.*; do dd if=/dev/zero of="$log" bs=1 seek=24 count=4 conv=notrunc; done`
	for _, node := range followers(view) {
		testkit.Await(t, "the log of "+node+" is torn", func() bool {
			return p.run("cluster", "exec", "zk", "--node", node, "--", "sh", "-ec", tear).code == 0
		})
	}
	backup := p.backUpCluster("zk")
	assert.Equal(t, view.Health.Leader, backup.Node)
	p.ok("cluster", "restart", "zk")
	leader := p.requireHealthy("zk", 3).Health.Leader
	assert.NotEqual(t, leader, p.backUpCluster("zk").Node, "a restart mends the logs")

	p.ok("cluster", "restore", "zk", "--from", backup.ID, "--yes")
	assert.Contains(t, znodesOf(t, connectToZooKeeper(t, p.requireHealthy("zk", 3))), "kept")
}

func TestAZooKeeperClientOutlastsARestoreThatIsUndone(t *testing.T) {
	p, view := startZooKeeperWithData(t)
	p.backUpCluster("zk")
	client := connectToZooKeeper(t, view)
	createZnode(t, client, "/after")

	lift := p.inject("zk", wire.PhaseVerify, "hang")
	p.ok("cluster", "restore", "zk", "--from", "latest", "--yes", "--detach")
	p.awaitHang("zk", wire.PhaseVerify)
	require.NotContains(t, znodesOf(t, client), "after")
	p.run("change", "cancel", "zk")
	lift()
	require.Equal(t, wire.StateCancelled, p.lastChange("zk").State)

	p.requireHealthy("zk", 3)
	assert.Contains(t, znodesOf(t, client), "after", "for a client that has seen the backup's epoch")
}

func TestAZooKeeperWithATornLogIsReplacedWithoutLoss(t *testing.T) {
	p, view := startZooKeeperWithData(t)

	// The first transaction's length follows the file's header and a checksum.
	const tear = `for log in data/zookeeper/version-2/log.*; do printf '\011' | dd of="$log" bs=1 seek=24 conv=notrunc; done`
	const torn = "zk-s-001"
	testkit.Await(t, "the node has logged the write", func() bool {
		return p.run("cluster", "exec", "zk", "--node", torn, "--", "grep", "-rq", "/kept", "data/zookeeper").code == 0
	})
	p.ok("cluster", "exec", "zk", "--node", torn, "--", "sh", "-ec", tear)
	kill(t, p.recorded(view.UID, torn, "service-zookeeper"))
	testkit.Await(t, "it cannot load its data", func() bool { return nodeWithATornLog(p, p.show("zk")) == torn })
	testkit.Await(t, "the others serve", func() bool {
		return p.run("cluster", "replace", "zk", torn, "--dry-run").code == 0
	})

	p.ok("cluster", "replace", "zk", torn, "--yes")
	assert.Contains(t, znodesOf(t, connectToZooKeeper(t, p.requireHealthy("zk", 3))), "kept")
}

// startZooKeeperWithData makes three servers that have the znode /kept.
func startZooKeeperWithData(t *testing.T) (*plane, wire.ClusterView) {
	needZooKeeper(t)
	p := startPlane(t)
	p.apply(0, zookeeperFile(3, ""))
	view := p.requireHealthy("zk", 3)
	createZnode(t, connectToZooKeeper(t, view), "/kept")
	return p, view
}
