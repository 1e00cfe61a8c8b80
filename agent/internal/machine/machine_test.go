package machine_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/ledger"
	"caravan/agent/internal/machine"
	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/testkit"
)

// withSystemd is a machine in a directory, whose systemctl only takes notes.
type withSystemd struct {
	machine.Machine
	calls    []string
	stopping bool
}

func newMachine(t *testing.T, files ...string) *withSystemd {
	m, tree := &withSystemd{}, fstest.MapFS{"agent": {Data: []byte("program")}}
	for _, file := range append(files, "/run/systemd/system/x", "/etc/systemd/system/other.service", "/var/lib/other") {
		tree[file[1:]] = &fstest.MapFile{Data: []byte("theirs")}
	}
	m.Top = t.TempDir()
	m.Self, m.Systemctl = filepath.Join(m.Top, "agent"), func(_ context.Context, args ...string) error {
		m.calls = append(m.calls, strings.TrimSuffix(strings.Join(args, " "), " caravan-agent.service"))
		return nil
	}
	m.IsStopping = func(context.Context) bool { return m.stopping }
	require.NoError(t, os.CopyFS(m.Top, tree))
	return m
}

func (m *withSystemd) ask(verb, node string) error {
	request := protocol.HostRequest{Verb: verb, Config: protocol.Config{NodeID: node}}
	return m.Serve(context.Background(), strings.NewReader(string(document.ValueOf(request))), io.Discard)
}

func (m *withSystemd) files() (paths []string) {
	_ = fs.WalkDir(os.DirFS(m.Top), ".", func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	return paths
}

func TestANodeIsAUnitAndLeavesNothing(t *testing.T) {
	for _, theirs := range []string{"/opt/other", protocol.HostDir + "/lost+found"} {
		m := newMachine(t, theirs)
		before := m.files()
		require.NoError(t, m.ask(protocol.HostInstall, "a.machine-test"))
		assert.Equal(t, []string{"daemon-reload", "enable", "restart"}, m.calls)
		installed := m.files()

		require.NoError(t, m.ask(protocol.HostInstall, "a.machine-test"))
		require.ErrorContains(t, m.ask(protocol.HostInstall, "b.machine-test"), "already has the node a.")
		require.ErrorContains(t, m.ask(protocol.HostUpgrade, "b.machine-test"), "does not have")
		require.NoError(t, m.ask(protocol.HostRemove, "b.machine-test"))
		require.Equal(t, installed, m.files())

		m.calls = nil
		for range 2 {
			require.NoError(t, m.ask(protocol.HostRemove, "a.machine-test"))
		}
		assert.Equal(t, []string{"disable --now", "stop caravan.slice", "daemon-reload"}, m.calls)
		assert.Equal(t, before, m.files())
	}
}

func TestFilesThatAPowerCutLeftUnfinishedGoWithTheNode(t *testing.T) {
	m := newMachine(t, "/opt/other")
	before := m.files()
	require.NoError(t, m.ask(protocol.HostInstall, "a.machine-test"))
	for _, dir := range []string{filepath.Dir(protocol.HostProgram), "/etc/systemd/system", protocol.HostDir} {
		require.NoError(t, os.WriteFile(filepath.Join(m.Top, dir, ".caravan-123456"), []byte("half"), 0o600))
	}
	require.NoError(t, m.ask(protocol.HostRemove, "a.machine-test"))
	assert.Equal(t, before, m.files())
}

func TestWhatIsInTheWayIsNeitherReplacedNorRemoved(t *testing.T) {
	for _, theirs := range []string{protocol.HostRoot + "/data", protocol.HostProgram, "/etc/systemd/system/caravan-agent.service"} {
		m := newMachine(t, theirs)
		before := m.files()
		require.ErrorContains(t, m.ask(protocol.HostInstall, "a.machine-test"), "is in the way")
		require.NoError(t, m.ask(protocol.HostRemove, "a.machine-test"))
		assert.Equal(t, before, m.files())
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	unit, err := filepath.Abs("caravan-agent.service")
	require.NoError(t, err)
	output, err := exec.Command(testkit.Program(t, "systemd-analyze"), "verify", unit).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.NotContains(t, string(output), "caravan-agent")
	text, err := os.ReadFile(unit)
	require.NoError(t, err)
	assert.Contains(t, string(text), protocol.HostProgram+" "+filepath.Join(protocol.HostRoot, protocol.StateDir)+" ")
}

func TestANodeStaysWhileItsTeardownFails(t *testing.T) {
	m := newMachine(t)
	require.NoError(t, m.ask(protocol.HostInstall, "a.machine-test"))
	record := ledger.Ledger(filepath.Join(m.Top, protocol.HostDir, "ledger"))
	require.NoError(t, record.KeepTeardown("echo a mount is busy >&2; exit 1"))

	err := m.ask(protocol.HostRemove, "a.machine-test")
	require.ErrorContains(t, err, "a mount is busy")
	require.ErrorContains(t, err, "delete "+record.Teardown())
	assert.DirExists(t, filepath.Join(m.Top, protocol.HostRoot))

	require.NoError(t, os.Remove(record.Teardown()))
	require.NoError(t, m.ask(protocol.HostRemove, "a.machine-test"))
	assert.NoDirExists(t, filepath.Join(m.Top, protocol.HostDir))
}

func TestARemovalDuringAShutdownIsFinishedAfterIt(t *testing.T) {
	m := newMachine(t, "/opt/other")
	before := m.files()
	require.NoError(t, m.ask(protocol.HostInstall, "a.machine-test"))
	mounted, unmounted := filepath.Join(m.Top, "opt"), filepath.Join(m.Top, "away")
	require.NoError(t, os.Rename(mounted, unmounted))
	m.stopping = true
	require.ErrorContains(t, m.ask(protocol.HostRemove, "a.machine-test"), "shutting down")

	require.NoError(t, os.Rename(unmounted, mounted))
	m.stopping = false
	require.NoError(t, m.ask(protocol.HostRemove, "a.machine-test"))
	assert.Equal(t, before, m.files())
}

func TestAVolumeIsNotDeletedWhileTheNodeHasIt(t *testing.T) {
	const id = "vol-0b5e7c1a52f1"
	m := newMachine(t, protocol.HostVolume(id)+"/precious", protocol.HostRoot+"/disks/other")
	volume := filepath.Join(m.Top, protocol.HostVolume(id))
	link := filepath.Join(m.Top, protocol.HostRoot, "disks/sdb")
	require.NoError(t, os.Symlink(volume, link))
	request := string(document.ValueOf(protocol.HostRequest{Verb: protocol.HostDeleteVolume, Volume: id}))

	require.ErrorContains(t, m.Serve(t.Context(), strings.NewReader(request), io.Discard), "the node on this host has the volume")
	assert.FileExists(t, filepath.Join(volume, "precious"))

	require.NoError(t, os.Remove(link))
	require.NoError(t, m.Serve(t.Context(), strings.NewReader(request), io.Discard))
	assert.NoDirExists(t, volume)
}
