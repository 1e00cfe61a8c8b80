package process

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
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

func TestScriptsThatAreWrittenWhileOthersStartCanBeRun(t *testing.T) {
	host := Host{Root: t.TempDir(), StateDir: t.TempDir()}
	require.NoError(t, host.Prepare())
	// The longer a script takes to write, the likelier it is that a process starts meanwhile.
	text := append([]byte("#!/bin/sh\nexit\n"), make([]byte, 256<<10)...)
	var runs sync.WaitGroup
	for lane := range 16 {
		runs.Go(func() {
			for i := range 50 {
				name := strconv.Itoa(lane*100 + i)
				outcome := host.Run(t.Context(), name, protocol.Command{Args: []string{"./" + name}, Script: &protocol.Script{Path: name, Text: text}})
				assert.NoError(t, outcome.Err, outcome.Output)
			}
		})
	}
	runs.Wait()
}
