package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster/disk"
	"caravan/internal/cluster/host"
	"caravan/internal/plugin"
	"caravan/internal/provider/local"
	"caravan/internal/wire"
)

func (p *plane) backUp() string {
	file := filepath.Join(p.t.TempDir(), "backup")
	p.ok("backup", file)
	return file
}

// restore returns what it says of each cluster.
func (p *plane) restore(file string) map[string]plugin.Check {
	p.ok("down")
	checks := map[string]plugin.Check{}
	for _, check := range decode[[]plugin.Check](p, "restore", file, "--yes") {
		checks[check.Name] = check
	}
	return checks
}

func TestAfterARestoreNoChangeSweepsWhatTheBackupDidNotKnow(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	names := []string{"db", "unnoted", "halfway", "later"}
	p.apply(0, etcdFile("db", 1, "")+"---\n"+etcdFile("unnoted", 1, ""))
	lift := p.inject("halfway", wire.PhaseConfigure, "hang")
	p.apply(0, withGroupField(etcdFile("halfway", 1, ""), "volumes_per_node: 1"), "--detach")
	p.awaitHang("halfway", wire.PhaseConfigure)
	file := p.backUp()

	lift()
	p.ok("cluster", "wait", "halfway")
	p.apply(0, etcdFile("later", 1, "cluster_configs: {etcd: {tls: true}}"))
	for _, name := range names {
		p.etcdctl(name, "put", "precious", "yes")
	}
	p.ok("cluster", "replace", "db", "db-m-001", "--yes")
	p.ok("cluster", "replace", "unnoted", "unnoted-m-001", "--yes")
	unnoted := p.nodeRoot(p.show("unnoted").UID, "unnoted-m-002")
	require.NoError(t, os.Remove(filepath.Join(unnoted, local.StateDir, "note.json")))
	checks := p.restore(file)

	t.Log("the records catch up from the notes")
	for _, name := range []string{"db", "later"} {
		assert.Equal(t, plugin.Green, checks["default/"+name].Status, checks["default/"+name].Detail)
	}
	assert.Contains(t, p.apply(0, etcdFile("db", 1, ""), "--yes").text, "unchanged")
	p.requireNodes(p.show("db").UID, "db-m-002")
	p.ok("cluster", "scale", "later", "m=2")
	p.requireHealthy("later", 2)

	t.Log("without a note, a change is refused")
	assert.Contains(t, checks["default/unnoted"].Detail, "unnoted-m-002 is in no record")
	assert.Regexp(t, "unnoted-m-002.*only copy.*--allow-data-loss", p.apply(2, etcdFile("unnoted", 1, ""), "--yes").text)
	assert.FileExists(t, filepath.Join(unnoted, "data/etcd/member/snap/db"))

	t.Log("a retry of the create shows that it would remove the node")
	preview := p.exits(2, "change", "retry", "halfway", "--dry-run").text
	assert.Contains(t, preview, "- halfway-m-001 (remove)")
	assert.Contains(t, preview, "delete volume")
	assert.Contains(t, p.exits(2, "change", "retry", "halfway", "--yes").text, "caravan catch-up")
	assert.Contains(t, p.exits(3, "catch-up").text, "default/halfway: its records were brought from revision 0 to 1")
	p.requireHealthy("halfway", 1)

	for _, name := range []string{"db", "halfway", "later"} {
		assert.Contains(t, p.etcdctl(name, "get", "precious"), "yes", name)
	}
}

func TestTheRecordsCatchUpFromHosts(t *testing.T) {
	s := startSite(t, 4)
	s.addAll("h1")
	s.importEtcd()
	s.apply(0, onHosts(etcdFile("db", 1, ""), ""))
	s.etcdctl("db", "put", "precious", "yes")
	s.addAll("h2")
	file := s.backUp()

	s.apply(0, onHosts(bareFile("later", 1, ""), ""))
	s.addAll("h3")
	s.ok("cluster", "scale", "db", "m=2")
	pids := servicePIDs(s.awaitGreen("db"))
	checks := s.restore(file)
	assert.Equal(t, plugin.Green, checks["default/later"].Status, checks["default/later"].Detail)
	assert.Contains(t, checks["default/db"].Detail, "add h3 again with `caravan host add`")
	s.exits(3, "catch-up")

	s.addAll("h3", "h4")
	s.ok("catch-up")
	assert.Equal(t, map[string]string{"h1": host.InUse, "h2": host.InUse, "h3": host.InUse, "h4": host.Free}, s.states())
	assert.Contains(t, s.apply(0, onHosts(etcdFile("db", 2, ""), ""), "--yes").text, "unchanged")
	assert.Equal(t, pids, servicePIDs(s.awaitGreen("db")))
	s.ok("cluster", "replace", "db", "db-m-002", "--yes")
	assert.Contains(t, s.etcdctl("db", "get", "precious"), "yes")
	s.ok("cluster", "delete", "later", "--yes")
	s.requireClean("h2", "h3")
}

func TestAVolumeThatRestoredRecordsHaveAsFreeIsNotTakenFromItsNode(t *testing.T) {
	withDisk := func(name, source string) string {
		return withGroupField(bareFile(name, 1, ""), "block_device_mapping: [{device_name: sdb, "+source+"}]")
	}
	// forget leaves records in which the volume is free and an earlier cluster has the name, so that nothing catches up.
	forget := func(p *plane, where func(string) string) (id string) {
		p.apply(0, where(withDisk("db", "volume_size: 1")))
		id = decode[[]disk.Volume](p, "volume", "list")[0].ID
		file := p.backUp()
		p.ok("cluster", "delete", "db", "--yes")
		p.apply(0, where(withDisk("db", "volume_id: "+id)))
		p.ok("cluster", "exec", "db", "--", "sh", "-c", "echo yes >disks/sdb/precious")
		p.restore(file)
		p.ok("cluster", "delete", "db", "--yes")
		assert.Contains(p.t, p.exits(2, "volume", "delete", id, "--yes").text, "may be in use by db-n-001")
		return id
	}
	requireKept := func(p *plane) {
		p.ok("catch-up")
		assert.Equal(p.t, "yes\n", p.ok("cluster", "exec", "db", "--", "cat", "disks/sdb/precious").stdout)
	}
	t.Run("local", func(t *testing.T) {
		p := startPlane(t)
		id := forget(p, func(file string) string { return file })
		assert.Contains(t, p.apply(2, withDisk("other", "volume_id: "+id)).text, "may be in use by db-n-001")
		requireKept(p)
	})
	t.Run("on a host", func(t *testing.T) {
		s := startSite(t, 1)
		s.addAll("h1")
		forget(s.plane, func(file string) string { return onHosts(file, "") })
		requireKept(s.plane)
	})
}

func TestALiveVolumeOnNoRecordIsToBeLeftAloneUntilAllIsDestroyed(t *testing.T) {
	p := startPlane(t)
	db := withGroupField(bareFile("db", 1, ""), "volumes_per_node: 1")
	p.apply(0, bareFile("db", 1, ""))
	file := p.backUp()
	p.ok("cluster", "delete", "db", "--yes")
	p.apply(0, db)
	uid := p.show("db").UID
	volume := decode[[]disk.Volume](p, "volume", "list")[0]

	checks := p.restore(file)
	assert.Contains(t, checks["volumes/"+volume.ID].Detail, "db-n-001 uses it; leave it where it is")
	require.NotEmpty(t, processesOf(uid))
	p.ok("down", "--destroy", "--yes")
	assert.Empty(t, processesOf(uid))
}

func TestARestoreThatEndsBeforeItsCatchUpLeavesTheRecordsUnconfirmed(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("db", 1, ""))
	uid := p.show("db").UID
	file := p.backUp()
	p.apply(0, bareFile("db", 1, "description: newer"))
	p.ok("down")
	firstHalf := exec.Command(checkout("bin", "caravan-worker"), "restore", file)
	firstHalf.Env = p.environment()
	output, err := firstHalf.CombinedOutput()
	require.NoError(t, err, "%s", output)
	p.up()

	p.switchOff(uid, "db-n-001")
	assert.Contains(t, p.apply(2, bareFile("db", 1, "description: other")).text, "no node has answered since the records were restored")
}
