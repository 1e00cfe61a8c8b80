package account_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/account"
	"caravan/agent/protocol"
	"caravan/internal/sys/archive"
	"caravan/internal/sys/nofollow"
	"caravan/internal/testkit"
)

const nobody = 65534

var sample = protocol.Account{Name: "db", Owns: []string{"data/db"}, Reads: []string{"etc/key"}}

// node is a local one, with data, a private file and a log. Outside is a directory of root's that holds the file secret.
type node struct {
	account.Keeper
	t       *testing.T
	outside string
}

func newNode(t *testing.T) node {
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root")
	}
	n := node{Keeper: account.Keeper{Root: t.TempDir(), StateDir: t.TempDir(), ImageCache: t.TempDir()}, t: t, outside: t.TempDir()}
	for _, file := range []string{"data/db/deep/file", "etc/key", "var/log/db.log", "var/state"} {
		require.NoError(t, n.MakeDirs(filepath.Dir(file), 0o700))
		require.NoError(t, n.WriteFile(file, []byte("x"), 0o640))
	}
	require.NoError(t, os.WriteFile(filepath.Join(n.outside, "secret"), []byte("hush"), 0o600))
	return n
}

func (n node) path(relative string) string { return filepath.Join(n.Root, relative) }

func (n node) owner(path string) [2]int {
	info, err := os.Lstat(path)
	require.NoError(n.t, err)
	uid, gid := nofollow.Owner(info)
	return [2]int{uid, gid}
}

// plant makes a link as the account would.
func (n node) plant(relative, target string) {
	require.NoError(n.t, os.Symlink(target, n.path(relative)))
	require.NoError(n.t, os.Lchown(n.path(relative), nobody, nobody))
}

func TestAnAccountGetsItsDataAndGivesItBack(t *testing.T) {
	n := newNode(t)
	require.NoError(t, os.Link(n.path("data/db/deep/file"), n.path("data/db/twin")))
	require.NoError(t, n.Use(sample))
	require.NoError(t, n.MakeDirs("data/db.next", 0o700))
	require.NoError(t, n.WriteFile("etc/later", nil, 0o640))
	for path, want := range map[string][2]int{
		"data/db": {nobody, nobody}, "data/db/deep/file": {nobody, nobody}, "data/db.next": {nobody, nobody}, "var/state": {nobody, nobody},
		"data": {0, nobody}, "var": {0, nobody}, "etc/key": {0, nobody}, "etc/later": {0, nobody},
		"var/log": {0, 0}, "var/log/db.log": {0, 0},
	} {
		assert.Equal(t, want, n.owner(n.path(path)), path)
	}

	require.NoError(t, n.Use(protocol.Account{}))
	for _, path := range []string{".", "data/db", "data/db/deep/file", "var", "var/state"} {
		assert.Equal(t, [2]int{0, 0}, n.owner(n.path(path)), path)
	}
	assert.Empty(t, n.Current().Name)
}

func TestRootFollowsNoLinkOfTheAccounts(t *testing.T) {
	n := newNode(t)
	secret := filepath.Join(n.outside, "secret")
	require.NoError(t, n.Use(sample))
	n.plant("data/db/dir", n.outside)
	n.plant("data/db/file", secret)
	n.plant("var/dir", n.outside)
	require.NoError(t, os.Link(secret, n.path("data/db/hard")))
	require.NoError(t, syscall.Mkfifo(n.path("data/db/pipe"), 0o600))

	for _, inForce := range []protocol.Account{sample, {}, sample} {
		require.NoError(t, n.Use(inForce))
		for _, path := range []string{"data/db/dir/secret", "var/dir/secret", "data/db/file"} {
			_, err := n.ReadFile(path, 100)
			assert.ErrorIs(t, err, nofollow.ErrPlanted, path)
		}
		_, err := n.ReadFile("data/db/pipe", 100)
		assert.ErrorContains(t, err, "not a plain file")
		assert.ErrorContains(t, n.WriteFile("data/db/dir/secret", nil, 0o600), n.path("data/db/dir")+": it is a link")
		assert.ErrorIs(t, n.MakeDirs("var/dir/new", 0o700), nofollow.ErrPlanted)
		assert.ErrorIs(t, n.At("data/db/dir/secret", os.Remove), nofollow.ErrPlanted)
		require.NoError(t, n.SyncTree("data/db"))
		assert.Equal(t, [2]int{0, 0}, n.owner(n.outside))
		assert.Equal(t, [2]int{0, 0}, n.owner(secret))
	}

	var packed bytes.Buffer
	require.ErrorIs(t, archive.PackData(n.path("data"), &packed), nofollow.ErrPlanted)
	for _, name := range []string{"hard", "pipe"} {
		require.NoError(t, os.Remove(n.path("data/db/"+name)))
	}
	require.NoError(t, archive.PackData(n.path("data"), &packed))
	assert.NotContains(t, packed.String(), "hush")

	created, err := n.Create("data/db/file", 0o600)
	require.NoError(t, err)
	require.NoError(t, created.Close())
	content, err := os.ReadFile(secret)
	require.NoError(t, err)
	assert.Equal(t, "hush", string(content))

	require.NoError(t, os.RemoveAll(n.path("var/log")))
	n.plant("var/log", n.outside)
	assert.Equal(t, os.DevNull, n.LogDir())
	assert.ErrorContains(t, n.MakeLogDir(), "must belong to root")
}

func TestAnOperatorsLinkToAnotherDiskIsFollowed(t *testing.T) {
	n := newNode(t)
	moved := filepath.Join(n.outside, "db")
	require.NoError(t, os.Rename(n.path("data/db"), moved))
	require.NoError(t, os.Symlink(moved, n.path("data/db")))
	require.NoError(t, n.Use(sample))
	assert.Equal(t, [2]int{nobody, nobody}, n.owner(filepath.Join(moved, "deep", "file")))
	_, err := n.ReadFile("data/db/missing", 100)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
