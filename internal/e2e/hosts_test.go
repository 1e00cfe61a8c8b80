package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster/host"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
)

// site is a control plane in a network of hosts. Only the test's own goroutine reaches either.
type site struct {
	*plane
	*testnet.Network
	hosts map[string]*testnet.Host
	// pristine holds each host's footprint from before Caravan touched it.
	pristine map[string]string
}

func startSite(t *testing.T, hosts int) *site {
	t.Parallel()
	return newSite(t, hosts)
}

// startSystemdSite is startSite with hosts that run systemd, and can reboot.
func startSystemdSite(t *testing.T, hosts int) *site {
	t.Parallel()
	network := testnet.New(t)
	return siteOf(t, network, network.SystemdHosts(hosts, testnet.CgroupsV2))
}

func newSite(t testing.TB, hosts int) *site {
	network := testnet.New(t)
	return siteOf(t, network, network.Hosts(hosts))
}

// siteOf gives the worker an ssh-agent that holds the hosts' key.
func siteOf(t testing.TB, network *testnet.Network, hosts []*testnet.Host, env ...string) *site {
	s := &site{Network: network, hosts: map[string]*testnet.Host{}, pristine: map[string]string{}}
	for _, h := range hosts {
		s.hosts[h.Name], s.pristine[h.Name] = h, h.Footprint()
	}
	// Not t.TempDir, whose name is too long for a socket.
	dir, err := os.MkdirTemp("", "caravan-ssh")
	require.NoError(t, err)
	socket := filepath.Join(dir, "agent")
	agent := exec.Command(testkit.Program(t, "ssh-agent"), "-D", "-a", socket)
	require.NoError(t, agent.Start())
	t.Cleanup(func() { _, _, _ = agent.Process.Signal(syscall.SIGTERM), agent.Wait(), os.RemoveAll(dir) })
	testkit.Await(t, "the ssh-agent has the key", func() bool { return exec.Command("env", "SSH_AUTH_SOCK="+socket, "ssh-add", s.Key).Run() == nil })
	s.plane = newPlane(t, append(env, "CARAVAN_AGENTS_LISTEN="+testnet.Hub+":7173", "SSH_AUTH_SOCK="+socket)...)
	s.dial = network.Dialer()
	return s
}

func (s *site) add(code int, name string, flags ...string) result {
	s.t.Helper()
	return s.exits(code, append([]string{"host", "add", name, "root@" + s.hosts[name].Address, "--known-hosts", s.KnownHosts}, flags...)...)
}

func (s *site) addAll(names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.add(0, name, "--key", s.Key)
	}
}

func (s *site) states() map[string]string {
	states := map[string]string{}
	for _, h := range decode[[]host.Host](s.plane, "host", "list") {
		states[h.Name] = h.State
	}
	return states
}

func (s *site) requireClean(names ...string) {
	s.t.Helper()
	states := s.states()
	for _, name := range names {
		require.Equal(s.t, host.Free, states[name], name)
		require.Equal(s.t, s.pristine[name], s.hosts[name].Footprint(), name)
	}
}

// killOn kills the process that a host's node has on record under a name.
func killOn(h *testnet.Host, name string) {
	h.Run(`pid=$(sed 's/.*"pid":\([0-9]*\).*/\1/' "$1/.agent/processes/$2")
		kill -KILL "$pid"; while [ -e "/proc/$pid/exe" ]; do sleep 0.05; done`, protocol.HostRoot, name)
}

func onHosts(file, groupFields string) string {
	return strings.Replace(file, "count:", groupFields+" count:", 1) + "provider: ssh\n"
}

func TestAnInventoryBecomesAnEtcdClusterAndIsLeftClean(t *testing.T) {
	s := startSite(t, 5)
	all := []string{"h1", "h2", "h3", "h4", "h5"}
	// h5 takes logins from h1 alone. h2 has a script of its own, and talks at every login.
	s.hosts["h5"].Block("ip saddr " + testnet.Hub + " tcp dport 22")
	s.hosts["h2"].Run(`mkdir -p /etc/bkeagent/scripts; echo theirs >/etc/bkeagent/scripts/own; echo 'printf Welcome' >/etc/ssh/sshrc`)
	s.pristine["h2"] = s.hosts["h2"].Footprint()
	inventory := s.file("hosts", fmt.Sprintf(`
[east]
h1 ansible_host=10.77.0.11 ansible_user=root
h2 ansible_host=10.77.0.12
[west]
h3 ansible_host=10.77.0.13
h4 ansible_host=10.77.0.14
[etcd]
h5 ansible_host=10.77.0.15 rack=north ansible_ssh_common_args='-o ProxyJump=root@10.77.0.11'
[etcd:children]
east
west
[east:vars]
rack=east
[west:vars]
rack=west
[all:vars]
ansible_user=%s
ansible_become=true
ansible_ssh_private_key_file=%s
db_password=hush
`, testnet.User, s.Key))
	assert.Contains(t, s.exits(2, "host", "import", inventory, "--known-hosts", os.DevNull).text, "hosts:4: host h2: 10.77.0.12:22 shows the host key SHA256:")
	require.Empty(t, s.states())
	s.ok("host", "import", inventory, "--known-hosts", s.KnownHosts)
	assert.Contains(t, s.ok("host", "check", "--plugin", "etcd").text, "etcd is not installed, so an image must bring it")
	assert.NotRegexp(t, "hush|PRIVATE KEY", s.ok("host", "list", "-o", "json").text)
	s.requireClean(all...)

	spread := func(members int) string {
		return onHosts(etcdFile("db", members, "failure_domain: rack"), "anti_affinity_group: apart, host_labels: {group/etcd: true},")
	}
	assert.Contains(t, s.apply(2, spread(3)).text, "etcd is not installed")
	s.importEtcd()
	s.apply(0, scriptMap("pre", "mark", `echo "$0 on $(cat /proc/sys/kernel/hostname) at ${NODE_IP}" >/run/marked`)+configMap("pre", `{"scriptName": "mark"}`))
	assert.Contains(t, s.apply(2, spread(4)).text, "too few hosts")
	s.apply(0, spread(3))
	view, racks := s.awaitGreen("db"), map[string]string{"h1": "east", "h2": "east", "h3": "west", "h4": "west", "h5": "north"}
	var used []string
	for node := range view.Nodes() {
		h := s.hosts[node.Host]
		used = append(used, racks[h.Name])
		assert.Equal(t, "/etc/bkeagent/scripts/mark on "+h.Name+" at "+h.Address, h.Run("test -f /etc/bkeagent/scripts/mark; cat /run/marked"))
	}
	assert.ElementsMatch(t, []string{"east", "west", "north"}, used)
	s.etcdctl("db", "put", "greeting", "hello")

	agentOf := func(name string) string {
		return s.hosts[name].Run("cat " + protocol.HostRoot + "/.agent/processes/agent")
	}
	before := agentOf("h5")
	s.ok("host", "upgrade")
	upgraded := agentOf("h5")
	require.NotEqual(t, before, upgraded)
	killOn(s.hosts["h5"], protocol.AgentRecord)
	testkit.Await(t, "the agent is started again", func() bool { return agentOf("h5") != upgraded })
	assert.Equal(t, servicePIDs(view), servicePIDs(s.awaitGreen("db")), "services outlive their agents")
	assert.Contains(t, s.etcdctl("db", "get", "greeting"), "hello")
	assert.Contains(t, s.exits(2, "host", "remove", "h5").text, "has the node db-m-")

	s.ok("cluster", "delete", "db", "--yes")
	s.requireClean(all...)
	s.apply(0, onHosts(etcdFile("again", 5, ""), ""))
	assert.Empty(t, s.etcdctl("again", "get", "greeting"))
	s.ok("cluster", "delete", "again", "--yes")
	s.requireClean(all...)
}
