package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
)

// wipeDisk has a node's service die and find its disk empty. It waits until the agent has refused to start it.
func (p *plane) wipeDisk(view wire.ClusterView, node, service string) {
	p.t.Helper()
	disk := filepath.Join(p.nodeRoot(view.UID, node), "data", service)
	running := p.recorded(view.UID, node, "service-"+service)
	running.Signal(syscall.SIGSTOP)
	entries, err := os.ReadDir(disk)
	require.NoError(p.t, err)
	require.NotEmpty(p.t, entries)
	for _, entry := range entries {
		require.NoError(p.t, os.RemoveAll(filepath.Join(disk, entry.Name())))
	}
	kill(p.t, running)

	p.awaitRefusedStart(view, node, service)
	entries, err = os.ReadDir(disk)
	require.NoError(p.t, err)
	assert.Empty(p.t, entries, "the service has started afresh")
}

func (p *plane) awaitRefusedStart(view wire.ClusterView, node, service string) {
	p.t.Helper()
	index := slices.Index(view.NodeNames(), node)
	exitsBefore := view.Health.Nodes[index].Services[service].Exits
	var status protocol.ServiceStatus
	testkit.Await(p.t, "the agent has tried to start "+service, func() bool {
		status = p.show(view.Name).Health.Nodes[index].Services[service]
		return status.Exits >= exitsBefore+2 || status.Exits > exitsBefore && status.PID != 0
	})
	require.Zero(p.t, status.PID, "the service has started afresh")
	assert.Regexp(p.t, "gone from .*caravan cluster (replace|recover|restore)", p.awaitCheck(view.Name, "data", plugin.Yellow).Detail)
}

func TestAWipedEtcdFounderDoesNotStartAfresh(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 1, ""))
	p.etcdctl("db", "put", "greeting", "hello")
	p.ok("cluster", "scale", "db", "m=3")
	p.wipeDisk(p.requireHealthy("db", 3), "db-m-001", "etcd")
	assert.NotZero(t, p.run("cluster", "restart", "db", "--node", "db-m-001").code)
	assert.NoDirExists(t, filepath.Join(p.nodeRoot(p.show("db").UID, "db-m-001"), "data/etcd/member"))

	p.ok("cluster", "replace", "db", "db-m-001", "--yes")
	p.requireHealthy("db", 3)
	read := p.ok("cluster", "exec", "db", "--node", "db-m-004", "--", "etcdctl", "get", "greeting", "--consistency=s")
	assert.Contains(t, read.stdout, "hello")
}

func TestAWipedZooKeeperServerDoesNotStartAfresh(t *testing.T) {
	needZooKeeper(t)
	p := startPlane(t)
	p.apply(0, zookeeperFile(3, ""))
	view := p.requireHealthy("zk", 3)
	_, err := connectToZooKeeper(t, view).Create("/greeting", []byte("hello"), 0, zk.WorldACL(zk.PermAll))
	require.NoError(t, err)
	wiped := followers(view)[0]
	p.wipeDisk(view, wiped, "zookeeper")

	p.ok("cluster", "replace", "zk", wiped, "--yes")
	value, _, err := connectToZooKeeper(t, p.requireHealthy("zk", 3)).Get("/greeting")
	require.NoError(t, err)
	assert.Equal(t, "hello", string(value))
}

func TestTheDataOfAReleasedClusterIsGuardedWithoutARestart(t *testing.T) {
	t.Parallel()
	agent := testkit.ReleasedAgent(t)
	p := unpackSoftwareHome(t, checkout("promises", "homes", "software", firstHome))
	p.runAgentsOf(agent)
	uid, pids := p.shownAtRelease("db").UID, map[string]int{}
	for node := range new(p.shownAtRelease("db")).Nodes() {
		pids[node.Name] = p.recorded(uid, node.Name, "service-etcd").PID
	}
	p.up()
	p.awaitCurrentAgents()
	view := p.requireHealthy("db", 3)
	assert.Equal(t, pids, servicePIDs(view))

	wiped := followers(view)[0]
	p.wipeDisk(view, wiped, "etcd")
	p.ok("cluster", "replace", "db", wiped, "--yes")
	for node := range new(p.requireHealthy("db", 3)).Nodes() {
		assert.Equal(t, "hello\n", p.readOldEtcd(node.IP), node.Name)
	}

	// The released plugin does not say where its data is.
	p.requireThePrimaryIsKept(p.requireHealthy("cache", 2))
}

func (p *plane) awaitCurrentAgents() {
	records := p.store()
	testkit.Await(p.t, "every agent is replaced", func() bool {
		nodes, err := records.AllNodes(p.t.Context())
		require.NoError(p.t, err)
		for _, node := range nodes {
			if node.AgentLevel < protocol.Level {
				return false
			}
		}
		return true
	})
}

func TestAReleasedAgentOnAHostIsReplacedAndGuardsTheData(t *testing.T) {
	s := startSystemdSite(t, 1)
	released := readFile(t, testkit.ReleasedAgent(t))
	s.addAll("h1")
	s.importEtcd()
	s.apply(0, onHosts(etcdFile("db", 1, ""), ""))
	view, h1 := s.awaitGreen("db"), s.hosts["h1"]

	// Put the host and its record back to how the release would have left them.
	s.ok("down")
	records := s.store()
	nodes, err := records.AllNodes(t.Context())
	require.NoError(t, err)
	nodes[0].AgentLevel = 0
	require.NoError(t, records.SaveNode(t.Context(), nodes[0]))
	require.NoError(t, os.Remove(h1.Path(protocol.HostProgram)))
	testkit.WriteProgram(t, h1.Path(protocol.HostProgram), released)
	h1.Run(`systemctl stop caravan-agent caravan.slice
		cd "$1/.agent"; rm data.json note.json services/.order processes/*
		systemctl start caravan-agent`, protocol.HostRoot)
	var started string
	testkit.Await(t, "the released agent has started etcd", func() bool {
		started, _ = h1.Try(`pidof etcd`)
		return started != ""
	})
	require.Equal(t, "caravan-agent.service", unitOf(h1, started))

	s.up()
	s.awaitCurrentAgents()
	assert.NotEqual(t, protocol.Digest([]byte(released)), protocol.Digest([]byte(readFile(t, h1.Path(protocol.HostProgram)))))
	assert.Equal(t, started, strconv.Itoa(servicePIDs(s.awaitGreen("db"))["db-m-001"]))
	assert.Equal(t, "caravan-etcd-"+started+".scope", unitOf(h1, started))
	h1.Run(`mv "$1/data/etcd/member" /tmp`, protocol.HostRoot)
	killOn(h1, "service-etcd")
	s.awaitRefusedStart(view, "db-m-001", "etcd")
	h1.Run(`mv /tmp/member "$1/data/etcd"`, protocol.HostRoot)
	s.awaitGreen("db")
}

// requireThePrimaryIsKept takes a Redis cluster called cache. In the end it does replace the primary.
func (p *plane) requireThePrimaryIsKept(view wire.ClusterView) {
	const primary = "cache-primary-001"
	t := p.t
	p.ok("cluster", "exec", "cache", "--node", primary, "--", "redis", "set", "precious", "yes")
	replace := []string{"cluster", "replace", "cache", primary}
	p.ok("cluster", "scale", "cache", "replica=3")
	p.ok("cluster", "scale", "cache", "replica=2", "--yes")

	p.switchOff(view.UID, primary)
	for _, flag := range []string{"--dry-run", "--yes"} {
		assert.Contains(t, p.exits(2, append(replace, flag)...).text, "--allow-data-loss")
	}
	p.load(onTag(map[string]string{"heal": "runner.cmd func: cluster.replace_node, kwarg: {node: " + primary + "}"}))
	p.ok("event", "send", "heal")
	action := p.awaitAction("heal")
	assert.NotEqual(t, wire.ActionSucceeded, action.Status)
	assert.Contains(t, action.Reason, "that is for a person to decide: "+primary)
	kept := p.show("cache")
	require.Contains(t, kept.NodeNames(), primary)
	read := p.ok("cluster", "exec", "cache", "--node", kept.NodeNames()[1], "--", "redis", "get", "precious")
	assert.Equal(t, "yes\n", read.stdout)

	p.ok(append(replace, "--yes", "--allow-data-loss")...)
	assert.NotContains(t, new(p.requireHealthy("cache", 3)).NodeNames(), primary)
}

func TestReplacingADeadRedisPrimaryTakesAFlagThatNamesTheLoss(t *testing.T) {
	p := startPlane(t)
	p.installRedis()
	p.ok("apply", "-f", checkout("examples", "redis.yaml"))
	p.requireThePrimaryIsKept(p.requireHealthy("cache", 3))
}

func TestHealingAsksThePeersOfASilentMember(t *testing.T) {
	s := startSite(t, 4)
	s.addAll("h1", "h2", "h3", "h4")
	s.importEtcd()
	s.apply(0, onHosts(etcdFile("db", 3, ""), ""))
	view := s.awaitGreen("db")
	s.etcdctl("db", "put", "greeting", "hello")
	silent, _ := view.Node(followers(view)[0])
	replace := "runner.cmd func: cluster.replace_node, kwarg: {node: " + silent.Name + "}"
	s.load(onTag(map[string]string{"first": replace, "second": replace}))

	reconnect := s.hosts[silent.Host].Block("ip saddr " + testnet.Hub)
	assert.Regexp(t, "the other members are in touch with it|its service etcd answers", s.fire("first", wire.ActionSkipped).Reason)
	assert.Equal(t, 1, s.lastChange("db").Number)
	reconnect()

	dead := s.hosts[silent.Host]
	dead.Run(`kill "$(cat /run/sshd.pid)"`)
	killOn(dead, protocol.AgentRecord)
	killOn(dead, "service-etcd")
	s.ok("event", "send", "second")
	s.awaitAction("second")
	healed := s.awaitGreen("db")
	assert.Len(t, healed.NodeNames(), 3)
	assert.NotContains(t, s.members("db"), silent.Name, s.actions()[0].Reason)
	assert.Contains(t, s.etcdctl("db", "get", "greeting"), "hello")
}
