package e2e

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/plugin"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// The first release's own programs make the home. Its agents and services run on while the programs are replaced.
func TestALiveHomeOfTheFirstReleaseGetsEveryNewFeature(t *testing.T) {
	t.Parallel()
	p := startReleasedPlane(t)
	p.importEtcd()
	p.apply(0, etcdWith("db", "tls: true", "volumes_per_node: 1, volumes_size: 1, count: 3"))
	p.apply(0, bareFile("app", 1, ""))
	p.load("seen: {reg.set: [add: n, match: count]}")
	p.ok("event", "send", "count", `{"n": 1}`)
	p.awaitRegister("seen", "[1]")
	before := p.requireHealthy("db", 3)
	p.etcdctl("db", "put", "greeting", "hello")
	stopWriting := p.writeToEtcd(before, p.clientTransport("db"))
	lift := p.inject("app", wire.PhaseWait, "hang")
	p.ok("cluster", "scale", "app", "n=2", "--detach")
	p.awaitHang("app", wire.PhaseWait)

	p.ok("down")
	lift()
	p.upWithNewPrograms()
	p.ok("cluster", "wait", "app")
	p.requireHealthy("app", 2)
	p.awaitCurrentAgents()
	assert.Equal(t, servicePIDs(before), servicePIDs(p.requireHealthy("db", 3)), "the upgrade has restarted a service")
	p.ok("event", "send", "count", `{"n": 2}`)
	p.awaitRegister("seen", "[1,2]")

	u := upgraded{p}
	u.watch()
	u.maintain()
	u.rotateTheControlPlane()
	stopWriting()
	u.rotateTheCluster()
	u.backUpAndRecover()
	u.link()
	u.workAsATeam()
	u.catchUp()
	u.requireGreeting("db")
}

func TestAZooKeeperOfTheFirstReleaseGetsItsNewScriptWithoutARestart(t *testing.T) {
	t.Parallel()
	needZooKeeper(t)
	p := startReleasedPlane(t)
	p.apply(0, zookeeperFile(1, ""))
	before := p.requireHealthy("zk", 1)

	p.ok("down")
	p.upWithNewPrograms()
	p.apply(0, zookeeperFile(1, ""))

	assert.Equal(t, servicePIDs(before), servicePIDs(p.requireHealthy("zk", 1)))
	assert.Contains(t, p.ok("cluster", "exec", "zk", "--", "cat", "bin/zk").stdout, "No space left on device")
}

func startReleasedPlane(t *testing.T) *plane {
	programs := testkit.ReleasedPrograms(t)
	p := preparePlane(t)
	p.programs = programs
	p.up()
	return p
}

func (p *plane) upWithNewPrograms() {
	for _, name := range []string{"caravan", "caravan-worker", "caravan-agent"} {
		require.NoError(p.t, exec.Command("install", checkout("bin", name), p.programs).Run())
	}
	p.up()
}

// upgraded has the clusters db and app, which the first release has made.
type upgraded struct{ *plane }

func (u upgraded) requireGreeting(name string) {
	u.t.Helper()
	require.Equal(u.t, "hello\n", u.etcdctl(name, "get", "greeting", "--print-value-only"))
}

// amend applies a cluster's own file with something added.
func (u upgraded) amend(name, more string, flags ...string) result {
	u.t.Helper()
	return u.apply(0, u.ok("cluster", "export", name).stdout+more+"\n", flags...)
}

func (u upgraded) watch() {
	u.apply(0, "{kind: Notification, name: ops, format: webhook, topics: [changes], url: '"+testkit.NewReceiver(u.t).URL+"'}")
	testkit.Await(u.t, "db is listed as green", func() bool { return u.listedHealth()["db"] == plugin.Green })
	assert.Contains(u.t, u.ok("cluster", "health", "db").stdout, "has been green since")
	api, token := u.status().APIURL, u.apiClient().Token
	for path, want := range map[string]string{
		"/metrics":                     `caravan_cluster_nodes{cluster="db",project="default"} 3`,
		"/api/v1/prometheus/targets":   u.show("db").NodeGroups[0].Instances[0].IP,
		"/data-processing/v2/clusters": `"name":"db"`,
	} {
		assert.Contains(u.t, u.shell(0, "", "curl -fsS -H 'X-Auth-Token: "+token+"' "+api+path), want)
	}
	pages := u.loggedIn()
	for _, tab := range clusterTabs() {
		assert.Equal(u.t, http.StatusOK, pages.status(http.MethodGet, pages.base+"clusters/db"+tab, ""), tab)
	}
}

func (u upgraded) maintain() {
	u.ok("cluster", "run", "db", "defragment")
	assert.Equal(u.t, 3, strings.Count(u.ok("cluster", "roll", "db", "--yes", "--", "echo", "patched").stdout, "patched"))
	u.ok("cluster", "rotate", "db", "certificates")
	assert.Contains(u.t, u.ok("job", "submit", "db", u.file("read.sh", "#!/bin/sh\netcdctl get greeting")).stdout, "hello")
	u.ok("cluster", "stop", "app", "--yes")
	u.ok("cluster", "start", "app")
	lift := u.inject("app", wire.PhaseWait, "fail")
	u.exits(1, "cluster", "scale", "app", "n=3")
	lift()
	u.awaitDelivery("a notice is delivered", func(d wire.NoticeDelivery) bool { return d.State == wire.DeliveryDelivered })
}

func (u upgraded) rotateTheControlPlane() {
	u.ok("rotate", "key")
	for _, step := range []string{"trust", "issue", "drop"} {
		u.ok("rotate", "ca", step)
	}
	u.requireHealthy("db", 3)
}

func (u upgraded) rotateTheCluster() {
	oldClient := u.clientTransport("db")
	u.ok("cluster", "rotate", "db", "ca")
	u.ok("cluster", "rotate", "db", "ca", "--yes")
	assert.False(u.t, oldClient.TLSClientConfig.RootCAs.Equal(u.clientTransport("db").TLSClientConfig.RootCAs))
	u.feed(0, "a-long-password", "secret", "set", "root")
	exported := u.ok("cluster", "export", "db").stdout
	u.apply(0, strings.Replace(exported, "tls: true", "tls: true\n    auth: true\n    root-password: '{{caravan:secret:root}}'", 1))
	assert.Contains(u.t, u.etcdctl("db", "auth", "status"), "true")
}

func (u upgraded) backUpAndRecover() {
	u.amend("db", "backup: {schedule: '@daily'}")
	backup := u.backUpCluster("db")
	u.ok("cluster", "verify-backup", backup.ID)
	u.ok("cluster", "create", "copy", "--from-backup", backup.ID)
	u.requireGreeting("copy")
	u.ok("cluster", "delete", "copy", "--yes")
	u.etcdctl("db", "del", "greeting")
	u.ok("cluster", "restore", "db", "--from", backup.ID, "--yes")
	u.requireGreeting("db")

	view := u.show("db")
	dead := view.NodeNames()[1:]
	for _, node := range dead {
		u.destroyNode(view, node)
	}
	u.ok("cluster", "recover", "db", "--remove", dead[0], "--remove", dead[1], "--yes")
	u.requireHealthy("db", 3)
}

func (u upgraded) link() {
	u.amend("app", `addons: [{name: a, script: 'echo "$URLS" >urls', params: {URLS: "{{caravan:link:db:endpoint:client}}"}}]`)
	assert.Equal(u.t, u.show("db").Endpoints["client"]+"\n", u.ok("cluster", "exec", "app", "--", "cat", "urls").stdout)
}

func (u upgraded) workAsATeam() {
	u.amend("app", "policy: {require_approval: true}", "--set", "all")
	plan := filepath.Join(u.t.TempDir(), "plan.json")
	grown := strings.Replace(u.ok("cluster", "export", "app").stdout, "count: 2", "count: 3", 1)
	u.as(wire.RolePlanner).apply(0, grown, "--set", "all", "--dry-run", "--out", plan)
	u.ok("apply", "--plan", plan, "--detach")
	u.as(wire.RoleMember).ok("change", "approve", "app")
	u.ok("cluster", "wait", "app")
	u.requireHealthy("app", 3)
	assert.Contains(u.t, u.ok("audit", "--target", "app").stdout, "approve-change")
}

func (u upgraded) catchUp() {
	backup, passphrase := filepath.Join(u.t.TempDir(), "backup"), u.file("passphrase", "a long passphrase")
	u.ok("backup", backup, "--passphrase-file", passphrase)
	u.ok("cluster", "scale", "db", "m=4")
	u.ok("down")
	u.ok("restore", backup, "--passphrase-file", passphrase, "--yes")
	u.ok("catch-up")
	u.requireHealthy("db", 4)
}
