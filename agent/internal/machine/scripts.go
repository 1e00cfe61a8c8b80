package machine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/fanout"
	"caravan/internal/sys/proc"
)

const (
	checkTimeout    = 10 * time.Second
	checksAtOnce    = 8
	teardownTimeout = 5 * time.Minute
	maxOutputBytes  = 1000
)

// check runs a plugin's checks of the host.
func (m Machine) check(ctx context.Context, request protocol.HostRequest) []protocol.HostCheckResult {
	vars := []string{"CARAVAN_NODE_IP=" + request.Config.Address, "CARAVAN_HOST_NODE=" + m.node().ID}
	return fanout.Regardless(checksAtOnce, request.Checks, func(check protocol.HostCheck) protocol.HostCheckResult {
		args := append([]string{"-c", check.Script, check.Name}, check.Args...)
		code, output := runShell(ctx, checkTimeout, vars, args...)
		return protocol.HostCheckResult{Name: check.Name, ExitCode: code, Output: output}
	})
}

// tearDown runs the script that the node's plugin has left, if there is one.
func (m Machine) tearDown(ctx context.Context) error {
	script := m.ledger().Teardown()
	if _, err := os.Stat(script); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	vars := []string{"CARAVAN_NODE_ROOT=" + m.path(protocol.HostRoot)}
	if code, output := runShell(ctx, teardownTimeout, vars, script); code != 0 {
		return fmt.Errorf("the plugin's teardown failed with %q; mend that on the host, or delete %s there to skip it", output, script)
	}
	return nil
}

func runShell(ctx context.Context, timeout time.Duration, vars []string, args ...string) (exitCode int, output string) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	tail := &proc.Tail{Limit: maxOutputBytes}
	shell := exec.CommandContext(ctx, "/bin/sh", args...)
	shell.Dir = "/"
	shell.Env = append(os.Environ(), vars...)
	shell.Stdout = tail
	shell.Stderr = tail
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	shell.WaitDelay = time.Second
	err := shell.Run()
	exitCode = shell.ProcessState.ExitCode()
	switch {
	case exitCode < 0 && ctx.Err() != nil:
		return exitCode, "it did not end within " + timeout.String()
	case err != nil && tail.String() == "":
		return exitCode, err.Error()
	}
	return exitCode, tail.String()
}
