package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/control/home"
	"caravan/internal/plugin"
	"caravan/internal/sys/agentproc"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/proc"
	"caravan/internal/testkit"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// oldSoftwareHome is where promises/homes/make-software.sh makes its homes.
const oldSoftwareHome = "/var/tmp/caravan-old-software"

// A failure here means that an upgrade would harm users' clusters. Do not make the home again.
func TestClustersOfEarlierReleasesAreTakenOver(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob(checkout("promises", "homes", "software", "*.tar.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			p := unpackSoftwareHome(t, archive)
			p.up()
			p.takeOverOldSoftware()
			if filepath.Base(archive) != firstHome {
				p.restoreTheOldBackup()
			}
		})
	}
	// After an upgrade without a reboot, the agents that run are still the old ones.
	t.Run("with the agents of 0.1", func(t *testing.T) {
		agent := testkit.ReleasedAgent(t)
		p := unpackSoftwareHome(t, checkout("promises", "homes", "software", firstHome))
		p.runAgentsOf(agent)
		p.up()
		p.takeOverOldSoftware()
	})
}

// unpackSoftwareHome gives a plane that is down, with the clusters db (etcd with TLS, of 3) and cache (Redis, of 2).
func unpackSoftwareHome(t *testing.T, archive string) *plane {
	testkit.Program(t, "redis-server")
	testkit.Program(t, "python3")
	p := unpackHome(t, archive, oldSoftwareHome)
	require.NoError(t, os.Symlink(checkout("bin", "etcd-image"), p.userFile("etcd-image")))
	return p
}

// userFile is the path of something that the old home's user kept: a cluster file, credentials, or what was shown.
func (p *plane) userFile(parts ...string) string {
	return filepath.Join(p.home.Path("user"), filepath.Join(parts...))
}

func (p *plane) shownAtRelease(name string) wire.ClusterView {
	shown, err := durable.ReadJSON[wire.ClusterView](p.userFile(name + ".json"))
	require.NoError(p.t, err)
	return shown
}

// runAgentsOf has a program serve as the agent of every node, and leaves the services alone. The worker must be down.
func (p *plane) runAgentsOf(program string) {
	clusters, err := os.ReadDir(p.home.Path(home.NodesDir))
	require.NoError(p.t, err)
	for _, cluster := range clusters {
		nodes, err := os.ReadDir(filepath.Join(p.home.Path(home.NodesDir), cluster.Name()))
		require.NoError(p.t, err)
		for _, node := range nodes {
			p.runAgentOf(program, p.nodeRoot(cluster.Name(), node.Name()))
		}
	}
}

func (p *plane) runAgentOf(program, root string) {
	node := agentproc.Node{Root: root}
	config, err := durable.ReadJSON[protocol.Config](node.State(protocol.ConfigFile))
	require.NoError(p.t, err)
	node.ID = config.NodeID
	record := node.State(protocol.ProcessDir, protocol.AgentRecord)
	if earlier, err := durable.ReadJSON[proc.ID](record); err == nil {
		kill(p.t, earlier)
	}
	agent, err := node.StartAgent(program)
	require.NoError(p.t, err)
	go func() { _, _ = agent.Wait() }()
	testkit.Await(p.t, "the agent of "+config.NodeName+" runs", func() bool {
		recorded, _ := durable.ReadJSON[proc.ID](record)
		return recorded.PID == agent.Pid && recorded.Alive()
	})
}

func (p *plane) takeOverOldSoftware() {
	targets, err := client.Get[[]wire.TargetGroup](p.t.Context(), p.apiClient(), "/prometheus/targets")
	require.NoError(p.t, err)
	assert.Len(p.t, targets, 3, "etcd's metrics are found without a new revision")
	for _, cluster := range []struct {
		name, group string
		nodes       int
		// grown is the size of the group with one more node.
		grown int
		// read gets the key through the node at an address, with the software's own client and the old credentials.
		read func(address string) string
	}{
		{name: "db", group: "m", nodes: 3, grown: 4, read: p.readOldEtcd},
		{name: "cache", group: "replica", nodes: 2, grown: 2, read: p.readOldRedis},
	} {
		requireData := func(view wire.ClusterView) {
			for node := range view.Nodes() {
				assert.Equal(p.t, "hello\n", cluster.read(node.IP), node.Name)
			}
		}
		view := p.requireHealthy(cluster.name, cluster.nodes)
		assert.Equal(p.t, p.shownAtRelease(cluster.name).Endpoints, view.Endpoints)
		requireData(view)
		testkit.Await(p.t, cluster.name+" is listed as green", func() bool { return p.listedHealth()[cluster.name] == plugin.Green })

		p.ok("apply", "-f", p.userFile(cluster.name+".yaml"))
		applied := p.requireHealthy(cluster.name, cluster.nodes)
		assert.Equal(p.t, servicePIDs(view), servicePIDs(applied), "an unchanged file has restarted a service")
		assert.Equal(p.t, view.Revision, applied.Revision)

		p.ok("cluster", "scale", cluster.name, fmt.Sprintf("%s=%d", cluster.group, cluster.grown))
		requireData(p.requireHealthy(cluster.name, cluster.nodes+1))
	}
}

func (p *plane) restoreTheOldBackup() {
	p.etcdctl("db", "del", "greeting")
	p.ok("cluster", "restore", "db", "--from", "latest", "--yes")
	assert.Equal(p.t, "hello\n", p.readOldEtcd(p.show("db").NodeGroups[0].Instances[0].IP))
}

func (p *plane) readOldEtcd(address string) string {
	endpoint := "https://" + address + ":2379"
	read := exec.Command(checkout("bin", "etcd-image", "etcdctl"), "--endpoints", endpoint,
		"--cacert", "ca.pem", "--cert", "client.pem", "--key", "client-key.pem", "get", "greeting", "--print-value-only")
	read.Dir = p.userFile("db-credentials")
	output, err := read.Output()
	require.NoError(p.t, err)
	return string(output)
}

func (p *plane) readOldRedis(address string) string {
	password := strings.TrimSpace(readFile(p.t, p.userFile("cache-credentials", "password")))
	read := exec.Command("redis-cli", "-h", address, "get", "greeting")
	read.Env = append(os.Environ(), "REDISCLI_AUTH="+password)
	output, err := read.Output()
	require.NoError(p.t, err)
	return string(output)
}
