package dataguard_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/dataguard"
	"caravan/agent/protocol"
)

type node struct {
	t           *testing.T
	root, state string
}

func newNode(t *testing.T, brief protocol.Brief) node {
	n := node{t: t, root: t.TempDir(), state: t.TempDir()}
	require.NoError(t, n.guard().Watch(brief))
	return n
}

// guard is that of an agent which has just started.
func (n node) guard() *dataguard.Guard {
	return dataguard.Open(func(dir string) (*os.File, error) { return os.Open(filepath.Join(n.root, dir)) }, n.state)
}

func (n node) write(paths ...string) {
	for _, path := range paths {
		require.NoError(n.t, os.MkdirAll(filepath.Dir(filepath.Join(n.root, path)), 0o755))
		require.NoError(n.t, os.WriteFile(filepath.Join(n.root, path), nil, 0o644))
	}
}

func (n node) remove(path string) { require.NoError(n.t, os.RemoveAll(filepath.Join(n.root, path))) }

func TestDataIsLostOnlyOnceItHasBeenThere(t *testing.T) {
	for name, lose := range map[string]func(node){
		"wiped":             func(n node) { n.remove("data/rows") },
		"not mounted":       func(n node) { n.remove("data") },
		"a new file system": func(n node) { n.remove("data"); n.write("data/lost+found/x") },
		"only leftovers":    func(n node) { n.remove("data"); n.write("data/server.pid", "data/db.lock") },
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, protocol.Brief{Data: []string{"data", "unused"}})
			require.NoError(t, n.guard().Notice(true))
			require.NoError(t, n.guard().Check(), "a new node may start")
			n.write("data/rows")
			require.NoError(t, n.guard().Notice(false))
			require.NoError(t, n.guard().Check())

			lose(n)
			require.NoError(t, n.guard().Notice(true))
			require.NoError(t, n.guard().Watch(protocol.Brief{Data: []string{"data"}}))
			assert.Equal(t, []string{"data"}, n.guard().Lost())
			require.ErrorContains(t, n.guard().Check(), "the data in data is gone")

			n.write("data/rows")
			assert.NoError(t, n.guard().Check(), "the disk is back")
		})
	}
}

func TestAnAssumedDirectoryCountsOnlyIfItHasDataAtTheFirstLook(t *testing.T) {
	n := newNode(t, protocol.Brief{Data: []string{"data", "scratch"}, Assumed: true})
	n.write("data/rows")
	require.NoError(t, n.guard().Notice(true))
	n.write("scratch/job")
	require.NoError(t, n.guard().Notice(false))
	n.remove("data")
	n.remove("scratch")
	assert.Equal(t, []string{"data"}, n.guard().Lost())
}

func TestWhatIsRemovedOnPurposeIsNotLost(t *testing.T) {
	n := newNode(t, protocol.Brief{Data: []string{"data/wal", "data2", "old"}})
	n.write("data/wal/1", "data2/1", "old/1")
	require.NoError(t, n.guard().Notice(false))
	require.NoError(t, n.guard().Forget("data"))
	require.NoError(t, n.guard().Watch(protocol.Brief{Data: []string{"data/wal", "data2"}}))
	n.remove("")
	assert.Equal(t, []string{"data2"}, n.guard().Lost())
}

func TestADamagedRecordIsMadeAgainByTheNextBrief(t *testing.T) {
	brief := protocol.Brief{Data: []string{"data"}}
	n := newNode(t, brief)
	n.write("data/rows")
	require.NoError(t, os.WriteFile(filepath.Join(n.state, "data.json"), []byte(`{"brief": {"da`), 0o600))
	require.NoError(t, n.guard().Check())
	require.NoError(t, n.guard().Watch(brief))
	require.NoError(t, n.guard().Notice(false))
	n.remove("data")
	assert.Error(t, n.guard().Check())
}
