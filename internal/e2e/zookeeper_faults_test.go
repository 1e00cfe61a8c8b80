package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestAZooKeeperKeepsWhatItAcknowledgesAfterItsDiskWasFull(t *testing.T) {
	t.Parallel()
	needZooKeeper(t)
	if runInNamespaces(t, false) {
		return
	}
	if tryMounting(t.TempDir()) != nil {
		testkit.Missing(t, "the right to mount a tmpfs")
	}
	p := preparePlane(t)
	disk := mountHome(p)
	p.up()
	p.apply(0, zookeeperFile(1, ""))
	view := p.requireHealthy("zk", 1)
	client := connectToZooKeeper(t, view)
	var acknowledged []string
	tries := 0
	write := func() bool {
		tries++
		key := fmt.Sprint("key-", tries)
		_, err := client.Create("/"+key, make([]byte, 3000), 0, zk.WorldACL(zk.PermAll))
		if err == nil {
			acknowledged = append(acknowledged, key)
		}
		return err == nil
	}
	require.True(t, write())

	testkit.Await(t, "a write fails", func() bool {
		disk.fill()
		return !write()
	})
	require.NoError(t, disk.resize(diskSize))
	testkit.Await(t, "a write succeeds again", write)
	kill(t, p.recorded(view.UID, "zk-s-001", "service-zookeeper"))

	assert.Subset(t, znodesOf(t, connectToZooKeeper(t, view)), acknowledged)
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
	position := p.ok(append([]string{"cluster", "exec", "zk", "--"}, p.positionProbe("zk")...)...).stdout
	zxid, err := strconv.ParseInt(strings.Fields(position)[0], 10, 64)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, zxid, kept.Czxid)

	kill(t, p.recorded(view.UID, "zk-s-001", "service-zookeeper"))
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

func TestZooKeepersKeepTheirMembersAfterARestoreThatIsAbandoned(t *testing.T) {
	needZooKeeper(t)
	p := startPlane(t)
	// The list that the founder has started with names no other server.
	p.apply(0, zookeeperFile(1, ""))
	p.ok("cluster", "scale", "zk", "s=2")
	p.backUpCluster("zk")

	// The rollback halts as soon as the old data is back.
	liftFailure := p.inject("zk", wire.PhaseSwap, "fail")
	liftHalt := p.inject("zk", wire.PhaseRollback, "fail")
	p.exits(3, "cluster", "restore", "zk", "--from", "latest", "--yes")
	liftFailure()
	liftHalt()
	p.ok("change", "abandon", "zk", "--yes")
	p.apply(0, p.ok("cluster", "export", "zk").stdout, "--yes")

	config, _, err := connectToZooKeeper(t, p.requireHealthy("zk", 2)).Get("/zookeeper/config")
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(config), "server."))
}

func TestALostZooKeeperThatStillRunsSpoilsNoRestore(t *testing.T) {
	p, view := startZooKeeperWithData(t)
	p.backUpCluster("zk")
	createZnode(t, connectToZooKeeper(t, view), "/after")
	// Its server will go on asking for votes, and send its list of members with each request.
	p.recorded(view.UID, "zk-s-003", protocol.AgentRecord).Signal(syscall.SIGSTOP)

	lift := p.inject("zk", wire.PhaseVerify, "fail")
	p.exits(1, "cluster", "restore", "zk", "--from", "latest", "--yes")
	lift()
	assert.Contains(t, znodesOf(t, connectToZooKeeper(t, view)), "after")

	p.ok("cluster", "restore", "zk", "--from", "latest", "--yes")
	client := connectToZooKeeper(t, p.requireHealthy("zk", 3))
	assert.NotContains(t, znodesOf(t, client), "after")
	config, _, err := client.Get("/zookeeper/config")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"server.1", "server.2", "server.5"}, regexp.MustCompile(`server\.\d+`).FindAllString(string(config), -1))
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
	testkit.Await(t, "it cannot load its data", func() bool {
		return strings.Contains(p.ok("cluster", "logs", "zk").stdout, "Unreasonable length")
	})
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
