package proc

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProcessIsFoundWhileItStartsAnotherProgram(t *testing.T) {
	const again = `exec sh -c "$0" "$0"`
	shell := exec.CommandContext(t.Context(), "sh", "-c", again, again)
	shell.Env = []string{"PATH=/usr/bin:/bin", "PADDING=" + strings.Repeat("x", 2000), "MARK=here"}
	require.NoError(t, shell.Start())
	t.Cleanup(func() { _ = shell.Wait() })

	for range 500 {
		require.Contains(t, string(readEnvironment(shell.Process.Pid)), "MARK=here")
	}
}
