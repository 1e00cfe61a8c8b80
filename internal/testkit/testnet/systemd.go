package testnet

import (
	"bufio"
	"bytes"
	"crypto/rand"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
)

var (
	//go:embed power.sh
	powerScript string
	//go:embed systemd.sh
	systemdScript string
)

// droppedCapabilities are those that reach past any namespace, as setpriv spells them.
const droppedCapabilities = "-sys_time,-sys_module,-sys_rawio"

// Cgroups says which hierarchies a host with systemd has.
type Cgroups string

const (
	// CgroupsV2 is the unified hierarchy alone. It may have no controllers, and then enforces no limits.
	CgroupsV2 Cgroups = "2"
	// CgroupsV1 is the machine's hierarchies of version 1, with their controllers.
	CgroupsV1 Cgroups = "1"
)

// SystemdHosts starts more hosts, whose first process is systemd. They boot again after a reboot, with the same disk.
func (n *Network) SystemdHosts(count int, cgroups Cgroups) (hosts []*Host) {
	for _, program := range []string{"/lib/systemd/systemd", "dbus-daemon", "reboot", "setpriv", "bash"} {
		testkit.Program(n.t, program)
	}
	if _, err := os.Stat("/sys/fs/cgroup/memory/tasks"); cgroups == CgroupsV1 && err != nil {
		testkit.Missing(n.t, "a kernel with cgroups of version 1")
	}
	for range count {
		h := n.newHost()
		h.plugIn(cgroups)
		hosts = append(hosts, h)
	}
	for _, h := range hosts {
		h.AwaitBoot(1)
		h.introduce()
	}
	return hosts
}

// plugIn starts the process that boots the host, and that removes every trace of it when the test ends or dies.
func (h *Host) plugIn(cgroups Cgroups) {
	t := h.network.t
	disk := t.TempDir()
	group := "caravan-test-" + rand.Text()
	cmd := exec.Command("unshare", "--mount", "--propagation", "private",
		"bash", "-c", powerScript, "power", disk, h.Name, group,
		loginScript+systemdScript, h.Address, User, h.network.publicKey(), string(cgroups), droppedCapabilities)
	cmd.Env = []string{systemPath}
	// A signal to the test's process group must not keep it from cleaning up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	mains, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	h.disk = fmt.Sprintf("/proc/%d/root%s/", cmd.Process.Pid, disk)
	unplug := func() {
		_ = mains.Close()
		_ = cmd.Wait()
	}
	t.Cleanup(unplug)
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "powered\n" {
		unplug()
		t.Fatalf("%s gets no power: %s", h.Name, &stderr)
	}
}

// onDisk returns the lines of a file that the host's scripts keep, or none.
func (h *Host) onDisk(file string) []string {
	content, _ := os.ReadFile(h.disk + file)
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
}

func (h *Host) isOff() bool {
	_, err := os.Stat(h.disk + "off")
	return err == nil
}

// Boots counts how often a host with systemd has begun to boot, the first time included.
func (h *Host) Boots() int { return len(h.onDisk("boots")) }

// AwaitBoot waits until the host has finished that boot or a later one, and takes logins.
func (h *Host) AwaitBoot(number int) {
	t := h.network.t
	t.Helper()
	defer func() {
		if h.Boots() < number {
			processes, _ := h.Try("ps -eo pid,stat,etime,unit:40,args")
			t.Logf("%s has not shut down, and runs:\n%s", h.Name, processes)
		}
	}()
	testkit.Await(t, fmt.Sprintf("%s has booted %d times", h.Name, number), func() bool {
		require.False(t, h.isOff(), "%s is off:\n%s", h.Name, strings.Join(h.onDisk("console"), "\n"))
		if h.Boots() < number {
			return false
		}
		_, err := h.Try("systemctl is-active multi-user.target")
		return err == nil
	})
	h.awaitSSH()
}

// Reboot has systemd reboot the host, and waits until it is back.
func (h *Host) Reboot() {
	h.network.t.Helper()
	next := h.Boots() + 1
	// The shutdown may end the command before it has answered.
	_, _ = h.Try("systemctl reboot")
	h.AwaitBoot(next)
}

// CutPower ends the host at once, and its peers hear nothing of it. What it has written survives, synced or not.
func (h *Host) CutPower() {
	t := h.network.t
	t.Helper()
	pid, err := strconv.Atoi(h.firstProcess())
	require.NoError(t, err, "%s is not running", h.Name)
	h.network.run("ip", "link", "set", "dev", h.Name, "down")
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	testkit.Await(t, h.Name+" is off", h.isOff)
}

// PowerOn boots a host that is off or going off, and waits until it is up.
func (h *Host) PowerOn() {
	t := h.network.t
	t.Helper()
	testkit.Await(t, h.Name+" is off", h.isOff)
	next := h.Boots() + 1
	require.NoError(t, os.Remove(h.disk+"off"))
	require.NoError(t, os.WriteFile(h.disk+"button", []byte("\n"), 0))
	h.AwaitBoot(next)
}

// Journal returns the messages of one boot. The first is 1.
func (h *Host) Journal(boot int) string {
	h.network.t.Helper()
	ids := h.onDisk("boots")
	require.LessOrEqual(h.network.t, boot, len(ids), "%s has not booted so often", h.Name)
	return h.Run(`journalctl --sync; journalctl --output cat --boot "$1"`, strings.ReplaceAll(ids[boot-1], "-", ""))
}

// RequireCleanShutdown checks that a boot ended with /var/lib unmounted, and with no process left behind by its unit.
func (h *Host) RequireCleanShutdown(boot int) {
	t := h.network.t
	t.Helper()
	journal := h.Journal(boot)
	require.Contains(t, journal, "Unmounted var-lib.mount", h.Name)
	require.NotContains(t, journal, "Failed unmounting", h.Name)
	// An agent that is killed cannot wait for its probes. The next one takes them over.
	killedAndStarted := regexp.MustCompile(`(?s)caravan-agent.service: Main process exited, code=killed.*?Started caravan-agent`)
	journal = killedAndStarted.ReplaceAllString(journal, "")
	require.NotContains(t, journal, "remains running after unit stopped", h.Name)
}

// enterSystemd is the command line that runs a program as one of the host's own: in its cgroups, and under its guards.
func (h *Host) enterSystemd() []string {
	const join = `while read -r dir; do
			[ ! -d "$dir/init.scope" ] || dir=$dir/init.scope
			echo $$ >"$dir/cgroup.procs"
		done <"$0"
		exec "$@"`
	return []string{
		"sh", "-ec", join, h.disk + "cgroups",
		"nsenter", "--target", h.firstProcess(), "--net", "--mount", "--uts", "--ipc", "--pid", "--cgroup",
		"setpriv", "--bounding-set", droppedCapabilities, "env", "-i", "HOME=/root", systemPath,
	}
}
