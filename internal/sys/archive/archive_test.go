package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/sys/archive"
)

func tarball(t require.TestingT, headers ...tar.Header) *bytes.Reader {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	writer := tar.NewWriter(zipped)
	for _, header := range headers {
		require.NoError(t, writer.WriteHeader(&header))
	}
	require.NoError(t, writer.Close())
	require.NoError(t, zipped.Close())
	return bytes.NewReader(data.Bytes())
}

func TestAReleaseTarballLosesItsWrapper(t *testing.T) {
	release := []tar.Header{
		{Name: "etcd-v3.6.17-linux-amd64/", Typeflag: tar.TypeDir},
		{Name: "etcd-v3.6.17-linux-amd64/README.md", Mode: 0o644},
		{Name: "etcd-v3.6.17-linux-amd64/etcd", Mode: 0o4755},
		{Name: "etcd-v3.6.17-linux-amd64/bin/tool", Mode: 0o755},
		{Name: "etcd-v3.6.17-linux-amd64/docs/build", Mode: 0o755},
		{Name: "etcd-v3.6.17-linux-amd64/server/bin/api", Mode: 0o755},
	}
	programs, err := archive.Scan(tarball(t, release...))
	require.NoError(t, err)
	assert.Equal(t, []string{"etcd", "server/bin/api", "tool"}, programs)

	content, err := archive.Unpack(tarball(t, release...), t.TempDir())
	require.NoError(t, err)
	info, err := os.Stat(filepath.Join(content, "etcd"))
	require.NoError(t, err)
	assert.Zero(t, info.Mode()&os.ModeSetuid)
}

func TestEscapingEntriesAreRefused(t *testing.T) {
	for want, headers := range map[string][]tar.Header{
		`"../x" points outside`: {{Name: "a/../../x"}},
		`"/x" points outside`:   {{Name: "/x"}},
		`lies under "a"`:        {{Name: "a", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "a/x"}},
		"hard link":             {{Name: "a", Typeflag: tar.TypeLink, Linkname: "../x"}},
		"device":                {{Name: "a", Typeflag: tar.TypeChar}},
		"holds no files":        {},
	} {
		_, err := archive.Scan(tarball(t, headers...))
		assert.ErrorContains(t, err, want)
	}
}

func TestUnpackNeverWritesOutside(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		outer := t.TempDir()
		inner := filepath.Join(outer, "inner")
		require.NoError(r, os.Mkdir(inner, 0o755))
		name := rapid.SampledFrom([]string{"a", "b", "a/b", "b/a", "a/b/x", "..", "../x", "a/../../x", outer, outer + "/x"})
		entry := rapid.Custom(func(r *rapid.T) tar.Header {
			kind := rapid.SampledFrom([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink}).Draw(r, "kind")
			return tar.Header{Name: name.Draw(r, "name"), Linkname: name.Draw(r, "link"), Typeflag: kind}
		})
		_, _ = archive.Unpack(tarball(r, rapid.SliceOfN(entry, 1, 5).Draw(r, "entries")...), inner)
		entries, err := os.ReadDir(outer)
		require.NoError(r, err)
		require.Len(r, entries, 1)
	})
}

func TestPackFollowsOnlyLinksThatLeave(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "real")
	require.NoError(t, os.WriteFile(outside, []byte("program"), 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lib"), 0o755))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "lib", "far")))
	require.NoError(t, os.Symlink("far", filepath.Join(dir, "lib", "near")))
	var packed bytes.Buffer
	require.NoError(t, archive.Pack(dir, &packed))
	require.NoError(t, os.Remove(outside))

	content, err := archive.Unpack(&packed, t.TempDir())
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(content, "lib", "near"))
	require.NoError(t, err)
	assert.Equal(t, "program", string(data))

	require.NoError(t, os.Symlink(dir, filepath.Join(dir, "loop")))
	assert.ErrorContains(t, archive.Pack(dir, &packed), "leads back")
}
