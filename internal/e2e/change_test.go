package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/plugin"
	"caravan/internal/wire"
)

func TestScalingRestartsNoSurvivor(t *testing.T) {
	p, three := startEtcd(t)
	p.ok("cluster", "scale", "db", "m=5")
	five := p.requireHealthy("db", 5)
	assert.Subset(t, servicePIDs(five), servicePIDs(three))

	leader := five.Health.Leader
	shrink := []string{"cluster", "scale", "db", "m=3", "--remove", leader}
	preview := decode[wire.ChangeReply](p, append(shrink, "--dry-run")...).Preview
	assert.Contains(t, preview.Removed(false), leader)
	assert.Contains(t, p.ok(append(shrink, "--dry-run")...).stdout, "remove "+leader+" from the members (cannot be undone)")
	p.exits(2, shrink...)
	p.ok(append(shrink, "--yes")...)
	after := p.requireHealthy("db", 3)
	assert.ElementsMatch(t, five.NodeNames(), append(after.NodeNames(), preview.Removed(false)...))
	assert.Subset(t, servicePIDs(five), servicePIDs(after))
	assert.Equal(t, 3, strings.Count(p.members("db"), "\n"))
}

func (p *plane) managedFiles(view wire.ClusterView) map[string]string {
	files := map[string]string{}
	for node := range view.Nodes() {
		image, err := os.Readlink(filepath.Join(node.Root, "image"))
		require.NoError(p.t, err)
		files[node.Name] = image + "\n" + readFile(p.t, node.Root, "etc/etcd/flags")
	}
	return files
}

func TestARollingChangeAndItsRollback(t *testing.T) {
	p, view := startEtcd(t)
	tuned := etcdFile("db", 3, "cluster_configs: {etcd: {snapshot-count: 500}, etcd.unlisted: {bcrypt-cost: 5}}")
	assert.Contains(t, p.apply(4, tuned, "--dry-run", "--check").stdout, "---snapshot-count=10000\n          +--snapshot-count=500")
	assert.Contains(t, p.apply(2, tuned, "--if-revision", "7").text, "at revision 1, not 7")
	p.apply(0, tuned, "--if-revision", "1")
	assert.Equal(t, append(followers(view), view.Health.Leader), messages(p.lastChange("db"), "restart "))
	view = p.requireHealthy("db", 3)
	before := p.managedFiles(view)
	assert.Contains(t, before["db-m-001"], "--bcrypt-cost=5\n")

	order := followers(view)
	p.importWrappedEtcd("flaky", `[ "$CARAVAN_NODE" != `+order[1]+` ] || { echo not here; exit 1; }`)
	assert.Contains(t, p.apply(1, etcdFile("db", 3, "default_image: flaky")).text, "| not here")
	assert.Equal(t, []string{order[1], order[0]}, messages(p.lastChange("db"), "undo: restart "))
	after := p.requireHealthy("db", 3)
	assert.Equal(t, 2, after.Revision)
	assert.Equal(t, before, p.managedFiles(after))
	assert.Equal(t, servicePIDs(view)[view.Health.Leader], servicePIDs(after)[view.Health.Leader])

	p.apply(0, p.ok("cluster", "export", "db", "--revision", "1").stdout)
	assert.NotContains(t, p.managedFiles(after)["db-m-001"], "bcrypt")
}

func TestReplacingDeadMembers(t *testing.T) {
	p, view := startEtcd(t)
	dead := followers(view)
	p.switchOff(view.UID, dead[0])
	assert.Equal(t, plugin.Yellow, p.show("db").Health.Status)
	assert.Contains(t, p.apply(2, etcdFile("db", 3, "cluster_configs: {etcd: {log-level: warn}}")).text, "would lose the quorum")
	assert.Contains(t, p.exits(2, "cluster", "scale", "db", "m=4").text, "while another is down")
	assert.Contains(t, p.exits(2, "cluster", "scale", "db", "--remove", dead[1], "-y").text, "would lose the quorum")

	p.switchOff(view.UID, dead[1])
	assert.Contains(t, p.exits(2, "cluster", "replace", "db", dead[0], "-y").text, "the cluster has no quorum")
	assert.Equal(t, plugin.Red, p.show("db").Health.Status)

	require.NoError(t, os.RemoveAll(p.nodeRoot(view.UID, dead[0])))
	p.ok("cluster", "restart", "db", "--node", dead[1])
	require.NoError(t, os.Chmod(filepath.Join(p.nodeRoot(view.UID, dead[1]), "etc/etcd/flags"), 0o600), "drift must not stand in the way")
	assert.Contains(t, p.ok("cluster", "replace", "db", dead[0], "--dry-run").stdout, "Then, as another change")
	p.ok("cluster", "replace", "db", dead[0], "-y")
	assert.NotContains(t, new(p.requireHealthy("db", 3)).NodeNames(), dead[0])
	assert.NotContains(t, p.members("db"), dead[0])

	p.ok("cluster", "replace", "db", "db-m-004", "-y")
	assert.Contains(t, new(p.requireHealthy("db", 3)).NodeNames(), "db-m-005")
}

func TestAFailedJoinLeavesTheMembersAsTheyWere(t *testing.T) {
	p := startPlane(t)
	p.importWrappedEtcd("picky", `[ "$CARAVAN_NODE" != db-m-005 ] || exit 1`)
	p.apply(0, etcdFile("db", 3, "default_image: picky"))
	view, members := p.requireHealthy("db", 3), p.members("db")
	p.writeToEtcd(view, http.DefaultTransport)

	// The fourth member joins fully and the fifth halfway. The worker dies while it undoes that.
	lift := p.inject("db", wire.PhaseRollback, "hang")
	p.ok("cluster", "scale", "db", "m=5", "--detach")
	p.awaitHang("db", wire.PhaseRollback)
	p.killWorker()
	lift()
	p.up()
	assert.Contains(t, p.exits(1, "cluster", "wait", "db").text, "db-m-005: wait for etcd: etcd keeps exiting")
	assert.Equal(t, servicePIDs(view), servicePIDs(p.requireHealthy("db", 3)))
	assert.Equal(t, members, p.members("db"))

	lift = p.inject("db", wire.PhaseJoin, "hang")
	p.ok("cluster", "scale", "db", "m=4", "--detach")
	p.awaitHang("db", wire.PhaseJoin)
	p.killWorker()
	lift()
	p.up()
	p.ok("cluster", "wait", "db")
	p.requireHealthy("db", 4)
	assert.Equal(t, 4, strings.Count(p.members("db"), ", false\n"))
}

func TestAJoinIsUndoneEvenIfTheMemberThatRanItDies(t *testing.T) {
	p, view := startEtcd(t)
	members, lift := p.members("db"), p.inject("db", wire.PhaseJoin, "hang")
	p.ok("cluster", "scale", "db", "m=4", "--detach")
	p.awaitHang("db", wire.PhaseJoin)
	p.switchOff(view.UID, "db-m-001")
	require.NoError(t, os.RemoveAll(p.nodeRoot(view.UID, "db-m-001")))
	lift()
	p.exits(1, "cluster", "wait", "db")
	assert.Equal(t, members, p.members("db"))
	p.ok("cluster", "replace", "db", "db-m-001", "--yes")
	p.requireHealthy("db", 3)
}

func TestStuckChangesCanBeRetriedOrAbandoned(t *testing.T) {
	p, view := startEtcd(t)
	liftRoll, liftRollback := p.inject("db", wire.PhaseVerify, "fail"), p.inject("db", wire.PhaseRollback, "fail")
	tuned := etcdFile("db", 3, "cluster_configs: {etcd: {log-level: warn}}")
	assert.Contains(t, p.apply(3, tuned).text, followers(view)[0]+": not undone: restart")
	assert.Equal(t, wire.StatusDegraded, p.show("db").Status)
	assert.Contains(t, p.apply(2, tuned).text, "caravan change retry db")
	liftRollback()
	liftValidate := p.inject("db", wire.PhaseValidate, "fail")
	p.exits(3, "change", "retry", "db")
	assert.Equal(t, wire.StatusDegraded, p.show("db").Status, "a retry that did nothing leaves the change stuck")
	liftValidate()
	p.ok("change", "retry", "db")
	assert.Equal(t, 1, p.requireHealthy("db", 3).Revision)

	p.exits(3, "cluster", "scale", "db", "m=4", "--keep-failed")
	liftRoll()
	p.ok("change", "abandon", "db")
	assert.Equal(t, 4, p.requireHealthy("db", 4).NodeGroups[0].Count, "a node that votes is kept")
}

func TestDriftIsShownAndRepairedOnThatNodeAlone(t *testing.T) {
	p, view := startEtcd(t)
	node := followers(view)[0]
	flags := filepath.Join(p.nodeRoot(view.UID, node), "etc/etcd/flags")
	original := readFile(t, flags)
	require.NoError(t, os.WriteFile(flags, []byte(original+"--by-hand\n"), 0o644))
	health := p.show("db").Health
	assert.Equal(t, plugin.Yellow, health.Status)
	assert.Equal(t, []string{"etc/etcd/flags"}, health.Nodes[slices.Index(view.NodeNames(), node)].Drift)
	assert.Contains(t, p.apply(4, etcdFile("db", 3, ""), "--dry-run", "--check").stdout, "---by-hand")

	p.apply(0, etcdFile("db", 3, ""))
	assert.Equal(t, original, readFile(t, flags))
	assert.Equal(t, []string{node}, messages(p.lastChange("db"), "restart "))
	assert.Equal(t, 1, p.requireHealthy("db", 3).Revision)
}

func TestGroupsProtectionAndUnreachableNodes(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 3, "is_protected: true"))
	for _, removal := range [][]string{{"delete", "b"}, {"scale", "b", "n=2"}, {"replace", "b", "b-n-001"}} {
		assert.Contains(t, p.exits(2, slices.Concat([]string{"cluster"}, removal, []string{"--yes"})...).text, "protected")
	}
	assert.Contains(t, p.exits(2, "down", "--destroy", "--yes").text, "protected")
	p.apply(0, bareFile("b", 3, ""))
	uid := p.show("b").UID
	p.switchOff(uid, "b-n-001")
	p.ok("cluster", "scale", "b", "n=2", "--yes")
	p.requireNodes(uid, "b-n-002", "b-n-003")

	renamed := strings.Replace(bareFile("b", 1, ""), "name: n,", "name: other,", 1)
	assert.Contains(t, p.apply(2, renamed).text, "remove b-n-002, b-n-003")
	p.apply(0, renamed, "--yes")
	p.ok("cluster", "exec", "b", "--", "sh", "-c", "setsid sleep 600 >/dev/null 2>&1 &")
	kill(t, p.recorded(uid, "b-other-001", "agent"))
	p.ok("cluster", "delete", "b", "--yes")
	p.requireNodes(uid)
}

func TestEtcdWithTLS(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	file := etcdFile("db", 3, "cluster_configs: {etcd: {tls: true}}")
	assert.NotContains(t, p.apply(0, file, "--dry-run").stdout, "caravan:")
	p.apply(0, file)
	view, dir := p.requireHealthy("db", 3), t.TempDir()
	p.ok("cluster", "credentials", "db", "--dir", dir)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	require.True(t, config.RootCAs.AppendCertsFromPEM([]byte(readFile(t, dir, "ca.pem"))))
	anonymous := http.Client{Transport: &http.Transport{TLSClientConfig: config.Clone()}}
	_, err := statusOf(&anonymous, http.MethodGet, strings.Split(view.Endpoints["client"], ",")[0]+"/version", "", "")
	require.Error(t, err)
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "client.pem"), filepath.Join(dir, "client-key.pem"))
	require.NoError(t, err)
	config.Certificates = []tls.Certificate{pair}
	p.writeToEtcd(view, &http.Transport{TLSClientConfig: config})

	p.ok("cluster", "replace", "db", view.Health.Leader, "--yes")
	p.requireHealthy("db", 3)
	assert.Contains(t, p.apply(2, etcdFile("db", 3, "")).text, "cannot change on running nodes")
}
