package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster/disk"
	"caravan/internal/control/home"
	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/testkit"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// bothLayouts has the two lists under each other's names, as in the proposal for structured metadata.
const bothLayouts = `{'name': 'two lists', 'properties': {
  'mappings': [{'device_name': '/dev/sda1', 'snapshot_id': 0x12345678, 'delete_on_termination': False}, {'device_name': '/dev/sda2', 'no_device': True}],
  'block_device_mapping': [{'virtual': 'ami', 'device': 'sda1'}, {'virtual': 'root', 'device': '/dev/sda1'},
    {'virtual': 'swap', 'device': 'sdb1'}, {'virtual': 'swap', 'device': 'sdb2'}, {'virtual': 'ephemeral0', 'device': 'sdc1'}, {'virtual': 'ephemeral1', 'device': 'sdc2'}]}}`

func (p *plane) api() client.Client {
	status := p.status()
	return client.Client{URL: status.APIURL, Token: strings.TrimSpace(readFile(p.t, status.TokenFile))}
}

func (p *plane) imagesWhere(args ...string) (names []string) {
	for _, i := range decode[[]image.Image](p, append([]string{"image", "list"}, args...)...) {
		names = append(names, i.Label())
	}
	return names
}

func withGroupField(file, field string) string {
	return strings.Replace(file, "count:", field+", count:", 1)
}

func TestMetadataIsFoundByQueriesAndGivesANodeItsDisks(t *testing.T) {
	p := startPlane(t)
	made := decode[image.Image](p, "image", "create", "--properties", p.file("m.yaml", bothLayouts))
	assert.JSONEq(t, `[{"device_name": "/dev/sda1", "snapshot_id": 305419896, "delete_on_termination": false}, {"device_name": "/dev/sda2", "no_device": true}]`, string(made.Properties["mappings"]))
	p.ok("image", "import", filepath.Dir(p.file("tool", "#!/bin/sh\necho booted")), "--name", "tool", "--properties", checkout("examples", "image-properties.yaml"))
	assert.Equal(t, []string{"two lists"}, p.imagesWhere("--where", "mappings[].device_name=/dev/sda1", "--where", "block_device_mapping[virtual=swap, device=sdb2]"))
	assert.Empty(t, p.imagesWhere("--where", "mappings[device_name=/dev/sda1, no_device=true]"))
	assert.Equal(t, []string{"tool"}, p.imagesWhere("--where", "mappings exists", "--sort", "name:desc", "--marker", made.ID, "--limit", "1"))

	p.apply(0, withGroupField(bareFile("source", 1, "default_image: where os.release>=12"), "block_device_mapping: [{source_type: image, boot_index: 0}, {device_name: sdb, no_device: true}]"))
	p.ok("flavor", "set", "roomy", "--vcpus", "1", "--ram", "512", "--ephemeral", "10", "--swap", "1024")
	file := bareFile("c", 1, "default_image: where mappings[].snapshot_id=305419896")
	assert.Contains(t, p.apply(2, file).text, `there is no snapshot "305419896"`)
	p.ok("volume", "snapshot", "source-n-001-vda", "--name", "305419896", "--force")
	assert.Contains(t, p.apply(0, file, "--dry-run").stdout, "the swap disks are dropped")
	file = withGroupField(file, "flavor: roomy")
	preview := p.apply(0, file, "--dry-run").stdout
	for _, want := range []string{"sda1, volume, from snapshot 305419896, holding the software, outliving the node", "sdb2, swap, 512 MiB", "sdc1, ephemeral, 5120 MiB"} {
		assert.Contains(t, preview, want)
	}
	p.apply(0, file)
	p.requireHealthy("c", 1)
	assert.Equal(t, "booted\nsda1\nsdb1\nsdb2\nsdc1\nsdc2\n", p.ok("cluster", "exec", "c", "--", "sh", "-c", "tool; ls disks").stdout)

	p.ok("image", "set", "two lists", "--remove", "mappings[0]")
	assert.Contains(t, p.apply(0, file).stdout, "unchanged", "the choice is frozen")
	assert.Contains(t, p.exits(2, "image", "delete", made.ID, "--yes").text, "used by cluster c")
}

func TestAnEtcdVolumeOutlivesItsClusterAndSeedsAnother(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	on := func(name, mapping string) string {
		return withGroupField(etcdFile(name, 1, ""), "block_device_mapping: [{device_name: sdb, "+mapping+"}]")
	}
	volumes := func() []disk.Volume { return decode[[]disk.Volume](p, "volume", "list") }
	lift := p.inject("old", "verify", "fail")
	p.apply(1, on("old", "volume_size: 1"))
	assert.Empty(t, volumes(), "a rollback takes its volumes along")
	lift()
	// With this interval, the last write reaches etcd's database only if the delete stops etcd rather than killing it.
	p.apply(0, on("old", "volume_size: 1, delete_on_termination: false")+"cluster_configs: {etcd.unlisted: {backend-batch-interval: 1h}}\n")
	p.etcdctl("old", "put", "k", "kept")
	id := volumes()[0].ID
	p.exits(2, "volume", "snapshot", id)
	p.exits(2, "volume", "delete", id, "--yes")
	p.ok("cluster", "delete", "old", "--yes")
	p.ok("volume", "snapshot", id, "--name", "before")

	p.apply(0, on("new", "snapshot_id: before, delete_on_termination: true"))
	p.ok("cluster", "scale", "new", "m=2")
	p.requireHealthy("new", 2)
	assert.Equal(t, "k\nkept\n", p.ok("cluster", "exec", "new", "--node", "new-m-002", "--", "etcdctl", "get", "k").stdout)
	p.apply(0, on("again", "volume_id: "+id))
	assert.Equal(t, "k\nkept\n", p.etcdctl("again", "get", "k"))
	assert.Contains(t, p.apply(2, on("twice", "volume_id: "+id)).text, "one node only")

	p.ok("cluster", "delete", "new", "--yes")
	p.ok("cluster", "delete", "again", "--yes")
	require.Len(t, volumes(), 1)
	p.ok("volume", "delete", id, "--yes")
	p.ok("volume", "delete-snapshot", "before", "--yes")
	p.ok("image", "delete", "etcd", "--yes")
	for _, dir := range []string{home.VolumesDir, home.ImagesDir, home.CacheDir} {
		entries, _ := os.ReadDir(p.home.Path(dir))
		assert.Empty(t, entries, dir)
	}
}

func TestADeleteWarnsOfAServiceThatHadToBeKilledEvenIfTheWorkerDiesMeanwhile(t *testing.T) {
	p := startPlane(t)
	p.installPlugin("stubborn", readFile(t, "testdata", "stubborn.sh"))
	p.apply(0, `{name: s, plugin_name: stubborn, plugin_version: "1",
  node_groups: [{name: n, node_processes: [n], count: 1, block_device_mapping: [{device_name: sdb, volume_size: 1}]}]}`)
	asked := filepath.Join(p.nodeRoot(p.show("s").UID, "s-n-001"), "asked")
	change := decode[wire.ChangeReply](p, "cluster", "delete", "s", "--yes", "--detach").Change
	testkit.Await(t, "the service is asked to stop", func() bool {
		_, err := os.Stat(asked)
		return err == nil
	})
	p.killWorker()
	p.up()
	records := p.store()
	testkit.Await(t, "the delete has ended", func() bool {
		stored, err := records.Change(t.Context(), change.ID)
		require.NoError(t, err)
		change = &stored.Change
		return change.Finished()
	})
	assert.Equal(t, wire.StateSucceeded, change.State)
	assert.Contains(t, strings.Join(change.Warnings, "\n"), "stubborn did not stop within 2s, and was killed")
}

func TestEditsAndUploadsLoseNothing(t *testing.T) {
	p := startPlane(t)
	api := p.api()
	queued, err := client.Call[image.Image](t.Context(), api, http.MethodPost, "/image/v2/images", map[string]string{"name": "i", "disk_format": "raw", "container_format": "bare"})
	require.NoError(t, err)
	route := "/image/v2/images/" + queued.ID
	_, err = client.Call[struct{}](t.Context(), api, http.MethodPut, route+"/file", io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<20)), iotest.ErrReader(io.ErrClosedPipe)))
	require.Error(t, err)
	assert.Contains(t, p.apply(2, bareFile("b", 1, "default_image: i")).text, "image i is queued")
	assert.Equal(t, queued.ID, decode[image.Image](p, "image", "import", filepath.Dir(p.file("f", "")), "--name", "i").ID)
	testkit.Await(t, "the broken upload is gone", func() bool {
		files, _ := os.ReadDir(p.home.Path(home.ImagesDir))
		return len(files) == 1
	})

	p.ok("image", "set", "i", "Name=other", "list=[a, 3.10]", `a\.b.id=9223372036854775807`, "none=null", "text=x: y")
	var edits sync.WaitGroup
	for n := range 10 {
		edits.Go(func() { assert.Zero(t, p.run("image", "set", "i", fmt.Sprintf("many.k%d=%[1]d", n)).code) })
	}
	edits.Wait()
	edited := decode[image.Image](p, "image", "set", "i", "list[0]=b", "list[]=true", "--remove", "many.k0")
	assert.Len(t, edited.Properties["many"].Tree(), 9)
	delete(edited.Properties, "many")
	assert.Equal(t, document.Value(`{"Name":"other","a.b":{"id":9223372036854775807},"list":["b",3.10,true],"none":null,"text":"x: y"}`), document.ValueOf(edited.Properties))
	for _, bad := range [][]string{{"status=x"}, {"--remove", "absent.x"}, {"protected=maybe"}, {"deep=" + strings.Repeat("[", 20) + strings.Repeat("]", 20)}} {
		p.exits(2, append([]string{"image", "set", "i"}, bad...)...)
	}

	format := `{"format":{"block_device_mapping":[{"device":"sdb1","virtual":"swap"}],"mappings":[]}}`
	status, _ := answer(t, api, http.MethodPut, route+"/container-format", format)
	assert.Equal(t, http.StatusOK, status)
	status, text := answer(t, api, http.MethodPut, route+"/container-format", strings.Replace(format, "swap", "swop", 1))
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, text, `format.block_device_mapping[0].virtual_name: "swop" is not known`)
	_, text = answer(t, api, http.MethodGet, route+"/container-format", "")
	assert.JSONEq(t, format, text)
}
