package local

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

var canMount = sync.OnceValue(func() bool {
	trial := exec.Command("/bin/sh", "-c", ":")
	trial.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	return trial.Run() == nil
})

// AccountCaveats implements provider.Isolator.
func (p *Provider) AccountCaveats() []string {
	if os.Geteuid() != 0 || canMount() {
		return nil
	}
	return []string{"root may not make mount namespaces here, so the services run as nobody with access to all files, the agents' keys too"}
}
