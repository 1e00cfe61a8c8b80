package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/control/home"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestCreateUseAndDelete(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	example := checkout("examples", "etcd.yaml")
	preview := p.exits(4, "apply", "-f", example, "--dry-run", "--check").stdout
	for _, want := range []string{"demo-member-003 (add)", "add file etc/etcd/flags", "--listen-peer-urls=http://<demo-member-001>:2380", "add service etcd"} {
		assert.Contains(t, preview, want)
	}
	assert.Equal(t, "[]\n", p.ok("cluster", "list", "-o", "json").stdout)

	assert.Contains(t, p.ok("apply", "-f", example).stdout, "caravan cluster exec demo -- etcdctl")
	first := p.requireHealthy("demo", 3)
	p.ok("cluster", "exec", "demo", "--node", "demo-member-001", "--", "etcdctl", "put", "k", "a b;$(c)")
	assert.Equal(t, "k\na b;$(c)\n", p.ok("cluster", "exec", "demo", "--node", "demo-member-003", "--", "etcdctl", "get", "k").stdout)
	p.exits(7, "cluster", "exec", "demo", "--", "sh", "-c", "exit 7")
	assert.Contains(t, p.ok("cluster", "logs", "demo", "-n", "500").stdout, "ready to serve client requests")
	assert.Contains(t, p.exits(2, "image", "delete", "etcd", "-y").text, "used by cluster demo")

	p.importWrappedEtcd("newer", ":")
	p.ok("image", "import", checkout("bin", "etcd-image"), "--name", "newest", "--tag", "etcd,3.6")
	assert.Contains(t, p.ok("apply", "-f", example).stdout, "unchanged")
	assert.Contains(t, p.apply(0, strings.Replace(readFile(t, example), "100", `"100"`, 1)).stdout, "unchanged")
	assert.Len(t, decode[[]wire.Change](p, "cluster", "history", "demo"), 1)

	p.ok("down")
	p.exits(1, "status")
	output, err := exec.Command(checkout("bin", "etcd-image", "etcdctl"), "--endpoints", first.Endpoints["client"], "get", "k").CombinedOutput()
	require.NoError(t, err, "%s", output)
	p.up()
	p.ok("doctor")
	assert.Equal(t, servicePIDs(first), servicePIDs(p.show("demo")))

	assert.Contains(t, p.exits(2, "cluster", "delete", "demo").text, "--yes")
	p.ok("cluster", "delete", "demo", "--yes")
	p.requireNodes(first.UID)
	p.ok("apply", "-f", example)
	assert.NotEqual(t, first.UID, p.requireHealthy("demo", 3).UID)
}

func TestConcurrentCreatesMakeOneCluster(t *testing.T) {
	p := startPlane(t)
	file := p.file("c.yaml", bareFile("twin", 3, ""))
	var creates sync.WaitGroup
	for range 12 {
		creates.Go(func() {
			done := p.run("apply", "-f", file)
			assert.Zero(t, done.code, done.text)
		})
	}
	creates.Wait()
	assert.Equal(t, 1, p.requireHealthy("twin", 3).Revision)
}

func TestBadInputIsRefusedWholeBeforeAnyNodeExists(t *testing.T) {
	p := startPlane(t, "PATH="+t.TempDir())
	text := p.apply(2, bareFile("good", 1, "")+`---
name: Bad_Name
plugin_name: etcd
plugin_version: 3.10
descripton: x
default_image: missing
cluster_configs: {etcd: {heartbeat-intervall: 1, election-timeout: soon}}
node_groups:
  - {name: a, node_processes: [ectd], count: -1}
  - {name: a, count: 2001, node_configs: {etcd: {tls: true}}}
---
name: other
plugin_name: ecd
plugin_version: 1
node_groups: [{name: a, count: two}]
---
`+etcdFile("binary", 3, "")).text
	for _, want := range []string{
		`cluster.yaml:7: name: "Bad_Name" is not a usable name`, `has no version "3.10"`, `descripton: unknown field; did you mean "description"?`,
		`there is no image "missing"`, `did you mean "heartbeat-interval"?`, `expected a whole number, found "soon"`,
		`no process "ectd"; did you mean "etcd"?`, "-1 is out of range", "2001 is out of range", `already called "a"`, "move it to cluster_configs",
		`no plugin "ecd"; did you mean "etcd"?`, `found "two"`, "etcdctl is not installed",
	} {
		assert.Contains(t, text, want)
	}
	assert.Equal(t, "[]\n", p.ok("cluster", "list", "-o", "json").stdout)
	assert.NoDirExists(t, p.home.Path(home.NodesDir))
	for _, usage := range [][]string{{"aply"}, {"cluster", "lst"}, {"cluster", "show"}, {"cluster", "show", ".."}, {"status", "-o", "xml"}, {"apply", "-f", "/no/such"}} {
		p.exits(2, usage...)
	}
}

func TestImagesFromAReleaseTarballAURLAndTheSystem(t *testing.T) {
	p := startPlane(t, "PATH="+checkout("bin", "etcd-image")+":"+os.Getenv("PATH"))
	p.apply(0, etcdFile("installed", 1, ""))
	assert.Equal(t, "system", p.show("installed").NodeGroups[0].Image)

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "etcd-v3.6.17-linux-amd64"), os.DirFS(checkout("bin", "etcd-image"))))
	require.NoError(t, exec.Command("tar", "-C", dir, "-I", "gzip -1", "-cf", filepath.Join(dir, "etcd.tar.gz"), "etcd-v3.6.17-linux-amd64").Run())
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	download := []string{"image", "import", server.URL + "/etcd.tar.gz", "--name", "release", "--tag", "etcd", "--tag", "3.6"}
	assert.Contains(t, p.exits(2, download...).text, "needs its SHA-256")
	assert.Contains(t, p.exits(2, append(download, "--checksum", strings.Repeat("0", 64))...).text, "not the one given")
	p.ok(append(download, "--checksum", "sha256:"+protocol.Digest([]byte(readFile(t, dir, "etcd.tar.gz"))))...)
	p.ok("image", "import", filepath.Join(dir, "etcd.tar.gz"), "--name", "release")
	assert.Contains(t, p.exits(2, "image", "import", p.file("x.tar", "no tar"), "--name", "x").text, "not a whole tar file")

	p.apply(0, etcdFile("released", 1, ""))
	assert.Equal(t, "release", p.show("released").NodeGroups[0].Image)
	assert.Contains(t, p.ok("cluster", "exec", "released", "--", "sh", "-c", "command -v etcd").stdout, "/image/etcd")
	wrongVersion := strings.Replace(etcdFile("old", 1, "default_image: release"), "3.6", "3.5", 1)
	assert.Contains(t, p.apply(2, wrongVersion).text, "image release has etcd 3.6")

	// A wrapper hides the release from the preview, so only the node can tell.
	p.importWrappedEtcd("wrapped", ":")
	assert.Contains(t, p.apply(1, oldEtcdFile("old", "wrapped")).text, "plugin_version is 3.5, but the node has etcd 3.6")
}

func TestTheStockTemporalCLIStartsACluster(t *testing.T) {
	temporal := testkit.Program(t, "temporal")
	p := startPlane(t)
	output, err := exec.Command(temporal, "workflow", "start", "--address", p.status().TemporalAddress, "--task-queue", "caravan",
		"--type", "ClusterLifecycle", "--workflow-id", "cluster/default/scratch", "--input-file", checkout("examples", "temporal-start.json")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	testkit.Await(t, "the cluster is Active", func() bool { return p.run("cluster", "wait", "scratch").code == 0 })
	view := p.requireHealthy("scratch", 2)
	testkit.Await(t, "the change can be found by its search attributes", func() bool {
		output, _ := exec.Command(temporal, "workflow", "list", "--address", p.status().TemporalAddress,
			"--query", "CaravanCluster='scratch' AND CaravanPlugin='bare' AND CaravanStatus='Active'").CombinedOutput()
		return strings.Contains(string(output), fmt.Sprintf("cluster/default/scratch/%s/1", view.UID))
	})
}

func TestHugeRequestsAreRefusedUnread(t *testing.T) {
	p := startPlane(t)
	large := p.file("large.yaml", strings.Repeat("#", 8<<20))
	assert.Contains(t, p.exits(2, "apply", "-f", large, "-f", large, "-f", large).text, "23 MiB in all")
	many := p.file("many.yaml", strings.Repeat("a: 1\n---\n", 30_000))
	assert.Contains(t, p.exits(2, "apply", "-f", many, "-f", many).text, "documents")
	status, text := answer(t, p.apiClient(), http.MethodPost, "/apply", `{"files": [`+strings.Repeat("1,", 500_001)+`1]}`)
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, text, "commas")
	assert.Contains(t, p.exits(2, "image", "import", sparseFile(t, 17<<30), "--name", "huge").text, "16 GiB")
}

func sparseFile(t testing.TB, size int64) string {
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, errors.Join(os.WriteFile(path, nil, 0o644), os.Truncate(path, size)))
	return path
}
