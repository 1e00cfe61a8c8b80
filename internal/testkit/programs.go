package testkit

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/sys/proc"
)

// WriteProgram writes a file that can be run at once, whatever other tests are starting.
func WriteProgram(t testing.TB, path, text string) {
	t.Helper()
	release := proc.HoldForks()
	defer release()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
}
