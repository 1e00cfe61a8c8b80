package local

import (
	"os"

	"golang.org/x/sys/unix"
)

// reap waits for a child to exit, and reports whether it has failed by itself, and not by a signal.
// Process.Wait alone would hold a thread for each of thousands of agents, so this first waits on a pidfd in Go's poller.
func reap(child *os.Process) (failed bool) {
	if fd, err := unix.PidfdOpen(child.Pid, unix.PIDFD_NONBLOCK); err == nil {
		handle := os.NewFile(uintptr(fd), "pidfd")
		if raw, err := handle.SyscallConn(); err == nil {
			_ = raw.Read(func(fd uintptr) bool {
				ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
				return ready > 0
			})
		}
		_ = handle.Close()
	}
	state, err := child.Wait()
	return err == nil && state.ExitCode() > 0
}
