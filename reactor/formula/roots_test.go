package formula

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFirstRootWinsAndLinksStayInside(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(first, "a.sls"), []byte("first"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(second, "a.sls"), []byte("second"), 0o644))
	require.NoError(t, os.Symlink("a.sls", filepath.Join(second, "b.sls")))
	config := Config{Roots: map[string][]string{"base": {first, second}}}
	tree, err := ReadRoots(config)
	require.NoError(t, err)
	assert.Equal(t, "first", string(tree["base"]["a.sls"].Content))
	assert.Equal(t, "second", string(tree["base"]["b.sls"].Content))

	require.NoError(t, os.Symlink(filepath.Join(first, "a.sls"), filepath.Join(second, "c.sls")))
	_, err = ReadRoots(config)
	assert.ErrorContains(t, err, "c.sls: this is neither a file nor a link to one inside the root")
}
