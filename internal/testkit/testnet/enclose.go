package testnet

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
)

const enclosedVariable = "CARAVAN_TEST_ENCLOSED"

func isEnclosed() bool { return os.Getenv(enclosedVariable) != "" }

// Enclose runs a test again as a process of its own, in which every goroutine is in the network that New makes.
// It returns true there. Outside it returns false, once the test has ended.
func Enclose(t *testing.T) (isInside bool) {
	if isEnclosed() {
		return true
	}
	again := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.v", "-test.timeout", "30m")
	again.Env = append(os.Environ(), enclosedVariable+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	output, err := again.CombinedOutput()
	if again.ProcessState == nil {
		testkit.Missing(t, "an account that may make namespaces")
	}
	t.Log(string(output))
	require.NoError(t, err)
	return false
}
