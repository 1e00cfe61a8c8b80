package logs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFullLogIsSetAsideAndWritingGoesOn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	stream, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer stream.Close()
	for _, word := range []string{"one ", "two ", "three ", "four ", "five "} {
		_, err := stream.WriteString(word)
		require.NoError(t, err)
		require.NoError(t, Rotate(path, path+".1", 6, stream))
	}
	require.NoError(t, Rotate(path, path+".1", 1, os.Stderr), "another's log")
	old, _ := os.ReadFile(path + ".1")
	current, _ := os.ReadFile(path)
	assert.Equal(t, []string{"three four ", "five "}, []string{string(old), string(current)})
}
