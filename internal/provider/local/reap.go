package local

import (
	"os"

	"golang.org/x/sys/unix"
)

// reap collects a child when it exits. Process.Wait alone would hold a thread for each of thousands of agents,
// so this first waits on a pidfd in Go's poller.
func reap(child *os.Process) {
	go func() {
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
		_, _ = child.Wait()
	}()
}
