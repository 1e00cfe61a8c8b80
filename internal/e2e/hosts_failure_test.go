package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster/disk"
	"caravan/internal/cluster/host"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestAHostThatIsCutOffIsNamedFencedAndCleaned(t *testing.T) {
	s := startSite(t, 4)
	for _, name := range []string{"h1", "h2", "h3", "h4"} {
		s.add(0, name, "--key", s.Key)
	}
	s.importEtcd()
	s.apply(0, onHosts(etcdFile("db", 3, ""), "volumes_per_node: 1,"))
	s.etcdctl("db", "put", "greeting", "hello")
	h4 := s.hosts["h4"]

	// The new member votes by the time that its host falls silent.
	s.apply(0, scriptMap("post", "wait", "touch /run/waiting; exec sleep 600")+configMap("post", `{"scriptName": "wait"}`))
	s.ok("cluster", "scale", "db", "m=4", "--detach")
	testkit.Await(t, "the script runs", func() bool { return h4.Run("ls /run/waiting 2>/dev/null || true") != "" })
	reconnect := h4.Block("")
	s.run("cluster", "wait", "db")
	change := s.lastChange("db")
	require.NotNil(t, change.Failure)
	assert.Contains(t, change.Failure.Error(), "db-m-004: host h4: the agent does not answer")
	require.Len(t, change.Leftovers, 1)
	assert.Contains(t, change.Leftovers[0].What, "host h4 is fenced")
	assert.Equal(t, 1, s.awaitGreen("db").Revision)
	assert.Equal(t, 3, strings.Count(s.members("db"), "\n"))
	assert.Equal(t, host.Fenced, s.states()["h4"])
	assert.Contains(t, s.exits(2, "cluster", "scale", "db", "m=4").text, "4 not free")

	// While only SSH is still cut off, the agent hears that it has been released.
	require.Contains(t, h4.Footprint(), "\netcd")
	reconnect()
	reconnect = h4.Block("tcp dport 22")
	testkit.Await(t, "the stray member stops", func() bool { return !strings.Contains(h4.Footprint(), "\netcd") })
	reconnect()
	testkit.Await(t, "h4 is cleaned", func() bool { return s.states()["h4"] == host.Free && h4.Footprint() == s.pristine["h4"] })
	s.ok("hook", "delete", "postprocess-all-config")
	s.ok("cluster", "scale", "db", "m=4")
	assert.Contains(t, s.etcdctl("db", "get", "greeting"), "hello")
}

func TestWhatIsWrongWithHostsIsFoundBeforeAnythingChanges(t *testing.T) {
	s := startSite(t, 2)
	h1, h2 := s.hosts["h1"], s.hosts["h2"]
	assert.Contains(t, s.add(2, "h1", "--key", s.NewKey()).text, "root@10.77.0.11:22 refuses the credential")
	assert.Contains(t, s.exits(2, "host", "add", "h1", "deploy@"+h1.Address, "--key", s.Key, "--accept-new").text, "pass --sudo")
	s.add(0, "h1", "--key", s.Key)
	s.add(0, "h2", "--ssh-agent")
	assert.Contains(t, s.exits(2, "host", "add", "twin", "root@"+h1.Address, "--key", s.Key, "--accept-new").text, "host h1 has the address")
	refused := func(nodes int, fields, cause string) {
		t.Helper()
		assert.Contains(t, s.apply(2, onHosts(bareFile("b", nodes, ""), fields)).text, cause)
		assert.Empty(t, decode[[]wire.ClusterSummary](s.plane, "cluster", "list"))
	}
	refused(3, "", "too few hosts")
	s.ok("flavor", "set", "vast", "--vcpus", "100000", "--ram", "64")
	refused(1, "flavor: vast,", "2 too small for vast")
	s.ok("host", "set", "h1", "--maintenance")
	refused(2, "", "1 not free")
	s.ok("host", "set", "h1", "--maintenance=false")

	fingerprint := h2.Reinstall()
	refused(2, "", "host h2: the host key of 10.77.0.12:22 has changed")
	assert.Contains(t, s.exits(2, "host", "add", "h2", "root@"+h2.Address, "--ssh-agent", "--accept-new", "--known-hosts", "/dev/null").text, "has changed")
	member := s.as(wire.RoleMember)
	assert.Contains(t, member.exits(2, "host", "set", "h2", "--host-key", fingerprint).text, "only an admin")
	s.ok("host", "set", "h2", "--host-key", fingerprint)

	h1.Run("mv /run/ssh/authorized_keys /run/ssh/away")
	refused(2, "", "host h1: root@10.77.0.11:22 refuses the credential")
	h1.Run("mv /run/ssh/away /run/ssh/authorized_keys")
	open1, open2 := h1.Block("tcp dport 7169"), h2.Block("tcp sport 7173")
	assert.Regexp(t, `(?s)h1: red.*worker to host +red.*h2: red.*host to worker +red`, s.exits(1, "host", "check").text)
	open1()
	open2()
	s.requireClean("h1", "h2")

	// A member may use hosts. Two creates at once get one each, and a third gets none.
	for _, name := range []string{"x", "y"} {
		member.apply(0, onHosts(bareFile(name, 1, ""), ""), "--detach")
	}
	member.ok("cluster", "wait", "x")
	member.ok("cluster", "wait", "y")
	assert.Equal(t, map[string]string{"h1": host.InUse, "h2": host.InUse}, s.states())

	// Another project's record of the same machine cannot take it, nor wipe it.
	s.add(0, "h1", "--key", s.Key, "--project", "other")
	assert.Contains(t, s.apply(2, onHosts(bareFile("z", 1, ""), ""), "--project", "other").text, "is not on record for it")
	assert.Contains(t, s.exits(2, "host", "clean", "h1", "--yes", "--project", "other").text, "a node that a cluster uses")
}

func TestReleaseKeepsVolumesAndWhatIsNotCaravans(t *testing.T) {
	s := startSite(t, 2)
	s.add(0, "h1", "--key", s.Key, "--label", "disk=hdd")
	s.add(0, "h2", "--key", s.Key, "--label", "disk=ssd")
	h2 := s.hosts["h2"]
	mapping := func(fields string) string {
		return "block_device_mapping: [{device_name: vdb, destination_type: volume, delete_on_termination: false, " + fields + "}],"
	}
	s.apply(0, onHosts(bareFile("a", 1, ""), "host_labels: {disk: ssd}, "+mapping("source_type: blank, volume_size: 1")))
	s.ok("cluster", "exec", "a", "--", "sh", "-ec", `echo kept >data/file; mkdir -p /run/disk mounted; echo theirs >/run/disk/file; mount --bind /run/disk mounted`)
	s.ok("cluster", "delete", "a", "--yes")
	volume := decode[[]disk.Volume](s.plane, "volume", "list")[0]
	assert.Equal(t, "kept\ntheirs", h2.Run(`test ! -e `+protocol.HostRoot+`; cat "$1/file" /run/disk/file`, protocol.HostVolume(volume.ID)))
	assert.Contains(t, s.exits(2, "host", "remove", "h2").text, "1 volume")

	s.ok("volume", "snapshot", volume.ID, "--name", "copy")
	s.apply(0, onHosts(bareFile("b", 1, ""), mapping("source_type: volume, uuid: "+volume.ID)))
	s.apply(0, onHosts(bareFile("c", 1, ""), mapping("source_type: snapshot, uuid: copy")))
	for _, name := range []string{"b", "c"} {
		assert.Equal(t, "kept\n", s.ok("cluster", "exec", name, "--", "cat", "data/file").stdout)
		s.ok("cluster", "delete", name, "--yes")
	}
	// The first deletion has to wait for longer than the worker takes to look for ones that have failed.
	h2.Run(`flock /var/lib sh -c 'touch /run/held; sleep 7; ls -d /var/lib/.caravan-* >/run/copies' >/dev/null 2>&1 &
		until [ -e /run/held ]; do sleep 0.05; done`)
	s.ok("volume", "delete", volume.ID, "--yes")
	assert.LessOrEqual(t, len(strings.Fields(h2.Run("cat /run/copies"))), 1, "the deletion was begun twice")
	for _, volume := range decode[[]disk.Volume](s.plane, "volume", "list") {
		s.ok("volume", "delete", volume.ID, "--yes")
	}
	s.requireClean("h1", "h2")
	s.ok("host", "remove", "h2")
}

func TestTheCopyOfTheAgentThatAPowerCutLeavesIsRemoved(t *testing.T) {
	s := startSystemdSite(t, 1)
	s.addAll("h1")
	h1 := s.hosts["h1"]
	// The copy waits for this lock.
	h1.Run(`flock /var/lib sh -c 'touch /run/held; sleep 600' >/dev/null 2>&1 &
		until [ -e /run/held ]; do sleep 0.05; done`)
	check := exec.CommandContext(t.Context(), checkout("bin", "caravan"), "host", "check", "h1")
	check.Env = s.environment()
	require.NoError(t, check.Start())
	hasCopy := func() bool { return strings.Contains(h1.Footprint(), "/var/lib/.caravan-") }
	testkit.Await(t, "the copy has arrived", hasCopy)
	h1.CutPower()
	require.NoError(t, check.Process.Kill())
	require.Error(t, check.Wait())
	h1.PowerOn()
	require.True(t, hasCopy())

	s.ok("host", "check", "h1")
	s.requireClean("h1")
}
