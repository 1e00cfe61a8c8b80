package process

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
)

func TestAnInterruptedRunIsNotTakenForAnEarlierOneThatNeverBegan(t *testing.T) {
	host := Host{Root: t.TempDir(), StateDir: t.TempDir()}
	require.NoError(t, host.Prepare())
	// This is what an agent leaves that dies before it has put the process on record.
	require.NoError(t, os.WriteFile(host.state(runDir, "key.status"), []byte("never\n"), 0o600))
	killsItsGroup := protocol.Command{Args: []string{"sh", "-c", "echo ran >>count; kill -9 0"}}
	for range 2 {
		assert.ErrorIs(t, host.Run(t.Context(), "key", killsItsGroup).Err, ErrUnknownOutcome)
	}
	count, err := os.ReadFile(filepath.Join(host.Root, "count"))
	require.NoError(t, err)
	assert.Equal(t, "ran\n", string(count))
}
