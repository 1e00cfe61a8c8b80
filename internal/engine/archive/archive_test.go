package archive_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/shelf"
	"caravan/internal/engine/archive"
)

func TestAnArchiveKeepsWholeEncryptedFilesApartFromOtherClusters(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	own, other := archive.Archive{Shelf: shelf.Dir(dir), ClusterUID: "a"}, archive.Archive{Shelf: shelf.Dir(dir), ClusterUID: "ab"}
	require.NoError(t, other.Put(ctx, "theirs", strings.NewReader("x"), key.Recipient()))
	require.NoError(t, own.Put(ctx, "2.gz", strings.NewReader("early"), key.Recipient()))
	between := time.Now()
	require.NoError(t, own.Put(ctx, "1.gz", strings.NewReader("shipped late"), key.Recipient()))
	require.Error(t, own.Put(ctx, "3.gz", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)), key.Recipient()))

	files, err := own.Since(ctx, between)
	require.NoError(t, err)
	require.Len(t, files, 1)
	assert.Equal(t, "1.gz", files[0].Name)
	stored, err := os.ReadFile(filepath.Join(dir, files[0].Key))
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "shipped late")
	content, err := own.Open(ctx, files[0].Key, key)
	require.NoError(t, err)
	defer content.Close()
	require.NoError(t, iotest.TestReader(content, []byte("shipped late")))
	_, err = other.Open(ctx, files[0].Key, key)
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, own.Trim(ctx, between))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 2)
}
