package testnet

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"caravan/internal/testkit"
)

func systemdHost(t *testing.T, cgroups Cgroups) *Host {
	if testing.Short() {
		t.Skip("it boots a host")
	}
	return New(t).SystemdHosts(1, cgroups)[0]
}

// accessTo says whether the mount that has a path is "ro" or "rw".
func accessTo(h *Host, path string) string {
	return h.Run(`findmnt --noheadings --output VFS-OPTIONS --target "$1" | tail -n 1 | cut -d, -f1`, path)
}

func TestAHostCannotChangeTheMachinesKernel(t *testing.T) {
	for _, cgroups := range []Cgroups{CgroupsV1, CgroupsV2} {
		t.Run("cgroups "+string(cgroups), func(t *testing.T) {
			h := systemdHost(t, cgroups)
			assert.Equal(t, "running", h.Run("systemctl is-system-running --wait || systemctl --failed"))
			for _, path := range []string{"/sys", "/sys/kernel", "/proc/sys/kernel", "/proc/sys/vm", "/proc/irq"} {
				assert.Equal(t, "ro", accessTo(h, path), path)
			}
			assert.Equal(t, "rw", accessTo(h, "/proc/sys/net"))
			if cgroups == CgroupsV1 {
				assert.Equal(t, "ro", accessTo(h, "/sys/fs/cgroup"))
			}
			for _, process := range []string{"1", "self", h.Run("cat /run/sshd.pid")} {
				bounds, err := strconv.ParseUint(h.Run(`sed -n 's/^CapBnd:\t//p' "/proc/$1/status"`, process), 16, 64)
				require.NoError(t, err)
				assert.Zero(t, bounds&(1<<unix.CAP_SYS_TIME|1<<unix.CAP_SYS_MODULE|1<<unix.CAP_SYS_RAWIO), process)
			}
			assert.Empty(t, h.Run("find /dev -type b -o -name mem -o -name kmsg -type c"))
			assert.Equal(t, "testnet", h.Run("cat /run/systemd/container"))
			for _, unit := range []string{"systemd-sysctl", "systemd-binfmt", "systemd-modules-load", "timers.target"} {
				assert.Equal(t, "masked", h.Run(`systemctl show --value --property LoadState "$1"`, unit), unit)
			}
			own, err := os.ReadFile("/proc/self/cgroup")
			require.NoError(t, err)
			hosts, err := os.ReadFile("/proc/" + h.firstProcess() + "/cgroup")
			require.NoError(t, err)
			for _, group := range strings.Fields(string(own)) {
				assert.Contains(t, string(hosts), strings.TrimSuffix(group, "/")+"/caravan-test-")
			}
		})
	}
}

func TestAHostKeepsItsDiskThroughRebootsAndPowerCuts(t *testing.T) {
	h := systemdHost(t, CgroupsV2)
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	first := h.Run(bootID)
	h.Run("echo kept | tee /etc/note /var/lib/note /run/note")
	footprint := h.Footprint()

	h.Reboot()
	assert.Equal(t, 2, h.Boots())
	assert.NotEqual(t, first, h.Run(bootID))
	h.RequireCleanShutdown(1)

	h.CutPower()
	_, err := h.Try("true")
	require.Error(t, err)
	h.PowerOn()
	assert.Equal(t, 3, h.Boots())
	assert.NotContains(t, h.Journal(2), "Unmounted var-lib.mount")
	assert.Equal(t, "kept\nkept", h.Run("test ! -e /run/note; cat /etc/note /var/lib/note"))
	assert.Equal(t, footprint, h.Footprint())
}

func TestAHostGoesWithATestThatIsKilled(t *testing.T) {
	const victimVariable = "TESTNET_VICTIM"
	if os.Getenv(victimVariable) != "" {
		h := systemdHost(t, CgroupsV2)
		traces := append(h.onDisk("cgroups"), h.disk, "/proc/"+h.firstProcess()+"/root")
		fmt.Println(strings.Join(traces, "\t"))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	// This skips where the victim would.
	systemdHost(t, CgroupsV2)
	victim := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimVariable+"=1", "TMPDIR="+t.TempDir())
	victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := victim.StdinPipe()
	require.NoError(t, err)
	defer stdin.Close()
	stdout, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	traces := strings.Split(strings.TrimSpace(line), "\t")
	for _, path := range traces {
		_, err := os.Stat(path)
		require.NoError(t, err)
	}

	require.NoError(t, syscall.Kill(-victim.Process.Pid, syscall.SIGKILL))
	require.Error(t, victim.Wait())
	for _, path := range traces {
		testkit.Await(t, path+" is gone", func() bool {
			_, err := os.Stat(path)
			return err != nil
		})
	}
}
