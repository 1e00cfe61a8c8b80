package backup

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/home"
)

// pack writes a backup whose files hold "new".
func pack(t *testing.T, manifest string, names ...string) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "backup"))
	require.NoError(t, err)
	zipped := gzip.NewWriter(file)
	w := writer{ctx: t.Context(), tar: tar.NewWriter(zipped)}
	w.add(manifestName, 0o600, strings.NewReader(manifest))
	for _, name := range names {
		w.add(name, 0o755, strings.NewReader("new"))
	}
	require.NoError(t, errors.Join(w.err, w.tar.Close(), zipped.Close(), file.Close()))
	return file.Name()
}

func whole(more ...string) []string {
	return append([]string{home.Database, temporalDatabase, temporalVersion, home.SecretKey}, more...)
}

func usedHome(t *testing.T, entries ...string) home.Home {
	h := home.Home(t.TempDir())
	for _, entry := range entries {
		require.NoError(t, extract(h.Path(entry), 0, strings.NewReader("old")))
	}
	return h
}

func content(h home.Home, entry string) string {
	data, _ := os.ReadFile(h.Path(entry))
	return string(data)
}

func approve(home.Home) error { return nil }

func TestARestoreSetsTheStateAsideAndSparesTheRest(t *testing.T) {
	h := usedHome(t, home.Database, home.Database+"-wal", home.ConfigFile, "nodes/a", "plugins/own")
	restored, err := Restore(t.Context(), pack(t, `{"format": 1}`, whole(home.ConfigFile, "plugins/own", "plugins/lost/program")...), h, approve)
	require.NoError(t, err)
	for entry, want := range map[string]string{
		home.Database: "new", home.Database + "-wal": "", home.ConfigFile: "old", "nodes/a": "old", "plugins/own": "old", "plugins/lost/program": "new",
	} {
		assert.Equal(t, want, content(h, entry), entry)
	}
	assert.Equal(t, "old", content(home.Home(restored.SetAside), home.Database+"-wal"))
	program, err := os.Stat(h.Path("plugins/lost/program"))
	require.NoError(t, err)
	assert.Equal(t, "-rwx------", program.Mode().String())
}

func TestABadBackupChangesNothing(t *testing.T) {
	const manifest = `{"format": 1}`
	for message, file := range map[string]string{
		"it is not a backup":     pack(t, "nonsense"),
		"it has format 2":        pack(t, `{"format": 2}`, whole()...),
		"it lacks secret.key":    pack(t, manifest, whole()[:3]...),
		"is not a plain file":    pack(t, manifest, whole("plugins/../../token")...),
		"is no part of a backup": pack(t, manifest, whole("../token")...),
		"the data of image file": pack(t, manifest, whole("images/"+strings.Repeat("0", 64))...),
	} {
		h := usedHome(t, home.Database)
		_, err := Restore(t.Context(), file, h, approve)
		require.ErrorContains(t, err, message)
		entries, _ := os.ReadDir(string(h))
		assert.Len(t, entries, 1, message)
		assert.Equal(t, "old", content(h, home.Database))
	}
}
