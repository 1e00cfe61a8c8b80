package starter

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABackupThatIsTooLargeIsNotSent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, 150<<30))
	file, _, err := new(app).openBackupFile(path)
	require.NoError(t, err)
	require.NoError(t, file.Close())

	require.NoError(t, os.Truncate(path, 150<<30+1))
	_, _, err = new(app).openBackupFile(path)
	assert.ErrorContains(t, err, path+": the file is larger than 150 GiB")
}
