package e2e

import (
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func needZooKeeper(t testing.TB) {
	testkit.Program(t, "java")
	testkit.Program(t, "zkServer.sh", "/usr/share/zookeeper/bin/zkServer.sh")
}

func zookeeperFile(servers int, more string) string {
	return fmt.Sprintf("name: zk\nplugin_name: zookeeper\nplugin_version: 3.8\nnode_groups: [{name: s, node_processes: [zookeeper], count: %d}]\n%s\n", servers, more)
}

func connectToZooKeeper(t testing.TB, view wire.ClusterView) *zk.Conn {
	connection, _, err := zk.Connect(strings.Split(view.Endpoints["client"], ","), 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(t, err)
	t.Cleanup(connection.Close)
	return connection
}

func (p *plane) writeToZooKeeper(view wire.ClusterView) {
	writer := connectToZooKeeper(p.t, view)
	keepWriting(p.t, func(_ int, key string) bool {
		_, err := writer.Create("/"+key, nil, 0, zk.WorldACL(zk.PermAll))
		return err == nil
	}, func() []string {
		reader := connectToZooKeeper(p.t, p.show(view.Name))
		_, err := reader.Sync("/")
		require.NoError(p.t, err)
		keys, _, err := reader.Children("/")
		require.NoError(p.t, err)
		return keys
	})
}

func (p *plane) zookeeperConfig(view wire.ClusterView) string {
	return readFile(p.t, p.nodeRoot(view.UID, view.NodeNames()[0]), "var/zookeeper/zoo.cfg")
}

func TestZooKeeperThroughItsLife(t *testing.T) {
	needZooKeeper(t)
	p := startPlane(t)
	p.apply(0, zookeeperFile(3, ""))
	three := p.requireHealthy("zk", 3)
	p.writeToZooKeeper(three)

	p.ok("cluster", "scale", "zk", "s=5")
	five := p.requireHealthy("zk", 5)
	assert.Subset(t, servicePIDs(five), servicePIDs(three))
	p.ok("cluster", "scale", "zk", "s=3", "--remove", five.Health.Leader, "--yes")
	view := p.requireHealthy("zk", 3)
	assert.Subset(t, servicePIDs(five), servicePIDs(view))

	p.apply(0, zookeeperFile(3, "cluster_configs: {zookeeper: {maxClientCnxns: 77}}"))
	assert.Equal(t, append(followers(view), view.Health.Leader), messages(p.lastChange("zk"), "restart "))
	view = p.requireHealthy("zk", 3)
	assert.Contains(t, p.zookeeperConfig(view), "maxClientCnxns=77")

	// Changing the members below takes the new password.
	superLogin := func() string { return p.ok("cluster", "exec", "zk", "--", "cat", "etc/zookeeper/super-login").stdout }
	before := superLogin()
	p.ok("cluster", "rotate", "zk", "passwords", "--yes")
	assert.NotEqual(t, before, superLogin())

	lift := p.inject("zk", wire.PhaseVerify, "fail")
	p.exits(1, "cluster", "scale", "zk", "s=4")
	lift()
	view = p.requireHealthy("zk", 3)

	p.switchOff(view.UID, view.Health.Leader)
	require.NoError(t, os.RemoveAll(p.nodeRoot(view.UID, view.Health.Leader)))
	p.ok("cluster", "replace", "zk", view.Health.Leader, "--yes")
	assert.Contains(t, p.ok(append([]string{"cluster", "exec", "zk", "--"}, p.requireHealthy("zk", 3).Try...)...).stdout, "key-")
}

// importZooKeeper lays Debian's jars out like the release tarball.
func (p *plane) importZooKeeper() {
	dir := filepath.Join(p.t.TempDir(), "apache-zookeeper-3.8.0-bin")
	for _, folder := range []string{"bin", "lib"} {
		require.NoError(p.t, os.MkdirAll(filepath.Join(dir, folder), 0o755))
	}
	require.NoError(p.t, os.Symlink("/usr/share/zookeeper/bin/zkServer.sh", filepath.Join(dir, "bin", "zkServer.sh")))
	for _, jar := range []string{"zookeeper.jar", "slf4j-simple.jar"} {
		require.NoError(p.t, os.Symlink("/usr/share/java/"+jar, filepath.Join(dir, "lib", jar)))
	}
	p.ok("image", "import", dir, "--name", "zookeeper", "--tag", "zookeeper,3.8")
}

func TestAZooCfgBecomesACluster(t *testing.T) {
	testkit.Program(t, "java")
	testkit.Program(t, "/usr/share/zookeeper/bin/zkServer.sh")
	p := startPlane(t)
	p.importZooKeeper()
	file := p.file("zoo.cfg", "\uFEFF# ours\r\ntickTime = 1234\r\ndataDir=/var/lib/zookeeper\r\nclientPort = 2999 \r\nmaxSessionTimeout=54321\r\n"+
		"server.1=a:2888:3888\r\nserver.2=b:2888:3888\r\nserver.3=c:2888:3888\r\nserver.4=d:2888:3888:observer\r\n")
	assert.Contains(t, p.ok("cluster", "convert", "--plugin", "zookeeper", "--name", "zk", file, "--create", "--count", "server=1").text, "Replaced dataDir")
	view := p.requireHealthy("zk", 2)
	assert.Contains(t, view.Extra["config_file"].Text(), "# ours\n")
	inForce := p.ok("cluster", "exec", "zk", "--node", "zk-observer-001", "--", "bash", "-c",
		`exec 3<>"/dev/tcp/$CARAVAN_NODE_IP/2999"; echo conf >&3; cat <&3; tr '\0' ' ' <"/proc/$0/cmdline"`, fmt.Sprint(servicePIDs(view)["zk-observer-001"])).stdout
	for _, want := range []string{"tickTime=1234", "maxSessionTimeout=54321", ":observer;", "/lib/*"} {
		assert.Contains(t, inForce, want)
	}
}

func TestMissingJavaIsNamedBeforeAnythingStarts(t *testing.T) {
	p := startPlane(t, "PATH="+t.TempDir(), "JAVA_HOME=", "SPARK_HOME=")
	assert.Contains(t, p.apply(2, zookeeperFile(3, "")).text, "java is not installed on the nodes; install a Java 17 runtime")
	assert.Contains(t, p.exits(2, "apply", "-f", checkout("examples", "spark.yaml")).text, "spark-class is not installed")
}
