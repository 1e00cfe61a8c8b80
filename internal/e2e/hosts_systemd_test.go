package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
)

// unitOf asks systemd which unit a process is in.
func unitOf(h *testnet.Host, pid string) string {
	return h.Run(`systemctl status --lines 0 "$1" | awk 'NR == 1 { print $2 }'`, pid)
}

func TestUnderSystemdServicesOutliveTheAgentAndStopBeforeTheHost(t *testing.T) {
	testkit.Program(t, "python3")
	s := startSystemdSite(t, 2)
	h1, h2 := s.hosts["h1"], s.hosts["h2"]
	s.addAll("h1")
	s.importEtcd()
	s.apply(0, onHosts(etcdFile("db", 1, ""), ""))
	s.etcdctl("db", "put", "greeting", "hello")
	view := s.awaitGreen("db")
	pid := strconv.Itoa(servicePIDs(view)["db-m-001"])
	assert.Equal(t, "caravan-etcd-"+pid+".scope", unitOf(h1, pid))

	h1.Run("systemctl restart caravan-agent")
	s.awaitGreen("db")
	killOn(h1, protocol.AgentRecord)
	s.awaitGreen("db")
	s.ok("host", "upgrade")
	assert.Equal(t, servicePIDs(view), servicePIDs(s.awaitGreen("db")))

	h1.Reboot()
	h1.RequireCleanShutdown(1)
	s.awaitGreen("db")
	assert.Contains(t, s.etcdctl("db", "get", "greeting"), "hello")

	// A script leaves a daemon behind, which keeps the node's disk busy and has none of its variables.
	s.addAll("h2")
	s.installPlugin("pair.py", readFile(t, "testdata", "pair.py"))
	s.apply(0, scriptMap("post", "daemon", "env -i setsid sleep 600 >/dev/null 2>&1 &")+configMap("post", `{"scriptName": "daemon"}`))
	s.apply(0, onHosts(strings.Replace(bareFile("two", 1, ""), "bare", "pair", 1), ""))
	killOn(h2, "service-store")
	s.awaitGreen("two")
	h2.Reboot()
	h2.RequireCleanShutdown(1)
	require.Equal(t, "front up\nstore up", h2.Run(`cat "$1/data/stopped"`, protocol.HostRoot))
	s.awaitGreen("two")
	s.ok("hook", "run", "two", "post")

	s.ok("cluster", "delete", "db", "--yes")
	s.ok("cluster", "delete", "two", "--yes")
	s.requireClean("h1", "h2")
	assert.Empty(t, h2.Run("systemctl list-units --no-legend 'caravan*'"))
}
