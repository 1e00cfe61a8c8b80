package account

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Become takes the arguments that follow Command. It turns this process into the account's program, or returns why it cannot.
func Become(args []string) error {
	var o order
	if len(args) < 2 || json.Unmarshal([]byte(args[0]), &o) != nil || o.UID == 0 {
		return errors.New("only an agent runs this command")
	}
	// Namespaces and capabilities belong to a thread, and the one that calls exec passes them on.
	runtime.LockOSThread()
	syscall.CloseOnExec(o.Descriptor)
	o.handOverOutput()
	err := o.buildWays()
	keepsAccess := errors.Is(err, errNoNamespace)
	if err != nil && !keepsAccess {
		return fmt.Errorf("making a way to the node's directories: %w", err)
	}
	if err := o.dropPrivileges(keepsAccess); err != nil {
		return fmt.Errorf("becoming user %d: %w; set `unprivileged: false` where root cannot do that", o.UID, err)
	}
	for _, assignment := range o.Variables {
		name, value, _ := strings.Cut(assignment, "=")
		_ = os.Setenv(name, value)
	}
	// The shell looks for the program as the account, and says in the usual way if there is none.
	return syscall.Exec("/bin/sh", slices.Concat([]string{"/bin/sh", "-c", `exec "$@"`, "caravan"}, args[1:]), os.Environ())
}

// handOverOutput lets the program open /dev/stdout and /dev/stderr anew.
func (o order) handOverOutput() {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && info.Mode()&fs.ModeDevice == 0 {
			_ = stream.Chown(o.UID, o.GID)
		}
	}
}

// noSetuidFixup is SECBIT_NO_SETUID_FIXUP of capabilities(7). It also has access(2) count a capability.
const noSetuidFixup = 1 << 2

// dropPrivileges may keep the right to pass over the modes of files, which is the only other way into root's home.
func (o order) dropPrivileges(keepsAccess bool) error {
	if keepsAccess {
		if err := unix.Prctl(unix.PR_SET_SECUREBITS, noSetuidFixup, 0, 0, 0); err != nil {
			return err
		}
	}
	if err := syscall.Setgroups(nil); err != nil {
		return err
	}
	if err := syscall.Setgid(o.GID); err != nil {
		return err
	}
	if err := syscall.Setuid(o.UID); err != nil {
		return err
	}
	var kept [2]unix.CapUserData
	if keepsAccess {
		const access = 1 << unix.CAP_DAC_OVERRIDE
		kept[0] = unix.CapUserData{Effective: access, Permitted: access, Inheritable: access}
	}
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &kept[0]); err != nil {
		return err
	}
	if keepsAccess {
		if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_DAC_OVERRIDE, 0, 0); err != nil {
			return err
		}
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}
