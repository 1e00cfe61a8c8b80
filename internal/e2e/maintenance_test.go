package e2e

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
)

func (s *site) boots() map[string]int {
	boots := map[string]int{}
	for name, h := range s.hosts {
		boots[name] = h.Boots()
	}
	return boots
}

// delayShutdownUntilJournalled keeps a shutdown from cutting short the command that sets it off, which would count as failed.
func delayShutdownUntilJournalled(t *testing.T, h *testnet.Host, step string) {
	journals := path.Join(protocol.HostRoot, protocol.StateDir, "journal")
	h.Run(`mkdir -p /run/systemd/logind.conf.d
		printf '[Login]\nInhibitDelayMaxSec=300\n' >/run/systemd/logind.conf.d/delay.conf
		systemctl restart systemd-logind`)
	h.Run(fmt.Sprintf(`systemd-run systemd-inhibit --what=shutdown --mode=delay --who=journal \
		sh -c 'until grep -rq "%s" %s; do sleep 0.1; done'`, step, journals))
	testkit.Await(t, "the shutdown is delayed", func() bool {
		return strings.Contains(h.Run("systemd-inhibit --list"), "journal")
	})
}

func TestHostsArePatchedAndRebootedOnceEachThroughACrash(t *testing.T) {
	s := startSystemdSite(t, 3)
	s.addAll("h1", "h2", "h3")
	s.importEtcd()
	s.apply(0, onHosts(etcdFile("db", 3, ""), ""))
	view := s.awaitGreen("db")
	s.writeToEtcd(view, &http.Transport{DialContext: s.dial})

	// The worker dies while the first host runs the command. That host reboots with nobody watching.
	const patch = `echo "$0" >>/var/lib/patched; until [ -e /var/lib/go-on ]; do sleep 0.1; done`
	s.ok("cluster", "roll", "db", "--reboot", "--detach", "--", "sh", "-c", patch, "hush-hush")
	var first string
	testkit.Await(t, "a host runs the command", func() bool {
		for name, h := range s.hosts {
			if _, err := h.Try("test -e /var/lib/patched"); err == nil {
				first = name
			}
		}
		return first != ""
	})
	s.killWorker()
	for name, h := range s.hosts {
		if name != first {
			h.Run("touch /var/lib/go-on")
		}
	}
	_, _ = s.hosts[first].Try("touch /var/lib/go-on")
	s.hosts[first].AwaitBoot(2)
	s.up()
	s.ok("cluster", "wait", "db")

	require.Equal(t, map[string]int{"h1": 2, "h2": 2, "h3": 2}, s.boots())
	for _, h := range s.hosts {
		assert.Equal(t, "hush-hush", h.Run("cat /var/lib/patched"), h.Name)
		h.RequireCleanShutdown(1)
	}
	order := messages(s.lastChange("db"), "run sh on, and reboot, ")
	assert.Equal(t, view.Health.Leader, order[len(order)-1])
	assert.NotContains(t, s.replayLastChange("roll", "db").String(), "hush-hush")
	assert.Equal(t, []string{plugin.Green}, s.colours("db"))

	// A reboot that the command itself sets off is waited for too.
	s.hosts["h2"].Run("touch /run/reboot-required")
	delayShutdownUntilJournalled(t, s.hosts["h2"], "wait for a pending reboot")
	s.ok("cluster", "roll", "db", "--if-needed", "--", "systemctl", "reboot", "--no-block")
	require.Equal(t, map[string]int{"h1": 2, "h2": 3, "h3": 2}, s.boots())
	assert.Equal(t, plugin.Green, s.show("db").Health.Status)

	s.hosts["h3"].CutPower()
	assert.Contains(t, s.exits(2, "cluster", "roll", "db", "--reboot").text, "does not answer")
	s.hosts["h3"].PowerOn()
	s.awaitGreen("db")

	s.ok("cluster", "stop", "db")
	s.hosts["h1"].Reboot()
	testkit.Await(t, "the rebooted host's agent answers", func() bool {
		return !slices.ContainsFunc(s.show("db").Health.Nodes, func(node wire.NodeHealth) bool { return node.Silent })
	})
	assert.Equal(t, wire.HealthStopped, s.show("db").Health.Status)
	s.ok("cluster", "start", "db")
}

func TestAStoppedClusterStaysStoppedAndStartsWithItsData(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdWith("db", "auth: true", "count: 3"))
	view := p.requireHealthy("db", 3)
	p.etcdctl("db", "put", "greeting", "hello")
	assert.Contains(t, p.exits(2, "cluster", "roll", "db", "--reboot").text, "shares its machine with the control plane")
	assert.Contains(t, p.ok("cluster", "roll", "db", "--", "etcdctl", "get", "greeting").text, "hello")
	failed := p.exits(3, "cluster", "roll", "db", "--", "sh", "-c", "echo no such package; exit 100").text
	assert.Regexp(t, `(?s)exit status 100.*no such package.*roll the rest with --node`, failed)

	p.ok("cluster", "stop", "db")
	p.replayLastChange("stop", "db")
	p.apply(0, etcdWith("db", "auth: true, snapshot-count: 500", "count: 3"))
	assert.Contains(t, p.apply(2, etcdWith("db", "auth: false", "count: 3")).text, "caravan cluster start db")
	p.ok("down")
	p.up()
	assert.Equal(t, map[string]string{"db": wire.HealthStopped}, p.listedHealth())
	p.ok("doctor")
	for endpoint := range strings.SplitSeq(view.Endpoints["client"], ",") {
		_, err := statusOf(http.DefaultClient, http.MethodGet, endpoint+"/version", "", "")
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	}

	p.killAtEach("db", []wire.Phase{wire.PhaseStart}, "cluster", "start", "db")
	p.ok("cluster", "wait", "db")
	p.requireHealthy("db", 3)
	assert.Contains(t, p.etcdctl("db", "get", "greeting"), "hello")
	assert.Contains(t, p.ok("cluster", "exec", "db", "--", "cat", "etc/etcd/flags").text, "--snapshot-count=500")
}
