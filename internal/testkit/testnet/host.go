package testnet

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
)

var (
	//go:embed login.sh
	loginScript string
	//go:embed boot.sh
	bootScript string
)

const systemPath = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Host is one machine.
type Host struct {
	Name, Address string
	network       *Network
	// init is the first process of a host without systemd, as the test sees it.
	init string
	// disk is set for a host with systemd. It is where the test finds what outlasts the host's boots.
	disk string
}

// start boots a host that runs nothing but sshd.
func (h *Host) start() {
	n := h.network
	var stderr bytes.Buffer
	cmd := exec.Command("unshare",
		"--net", "--mount", "--propagation", "private", "--uts", "--ipc", "--pid", "--fork", "--kill-child",
		"sh", "-c", loginScript+bootScript, "boot", n.t.TempDir(), h.Name, User, n.publicKey())
	cmd.Env = []string{systemPath}
	cmd.Stderr = &stderr
	power, err := cmd.StdinPipe()
	require.NoError(n.t, err)
	console, err := cmd.StdoutPipe()
	require.NoError(n.t, err)
	require.NoError(n.t, cmd.Start())
	switchOff := func() {
		_ = power.Close()
		_ = cmd.Wait()
	}
	n.t.Cleanup(switchOff)
	if line, _ := bufio.NewReader(console).ReadString('\n'); line != "booted\n" {
		switchOff()
		n.t.Fatalf("%s does not boot: %s", h.Name, &stderr)
	}
	h.init = n.childOf(cmd.Process.Pid)
	const plugIn = `ip link add name "$0" type veth peer name eth0 netns "$1"; ip link set dev "$0" master hub up`
	n.run("sh", "-ec", plugIn, h.Name, h.init)
	h.Run(`ip address add "$1/24" dev eth0; ip link set dev eth0 up`, h.Address)
	h.introduce()
	h.awaitSSH()
}

// introduce adds the host's key to the known ones.
func (h *Host) introduce() {
	n := h.network
	known, err := os.OpenFile(n.KnownHosts, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(n.t, err)
	defer known.Close()
	_, err = fmt.Fprintln(known, h.Address, h.Run("cat /run/ssh/ecdsa.pub"))
	require.NoError(n.t, err)
}

func (n *Network) childOf(parent int) string {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		status, _ := os.ReadFile("/proc/" + entry.Name() + "/status")
		if bytes.Contains(status, []byte("\nPPid:\t"+strconv.Itoa(parent)+"\n")) {
			return entry.Name()
		}
	}
	n.t.Fatalf("process %d has no child", parent)
	return ""
}

func (h *Host) awaitSSH() {
	testkit.Await(h.network.t, h.Name+" answers", func() bool {
		conn, err := net.DialTimeout("tcp", h.Address+":22", time.Second)
		return err == nil && conn.Close() == nil
	})
}

// firstProcess is the id of the host's first process as the test sees it, or "" while the host is off.
func (h *Host) firstProcess() string {
	if h.disk == "" {
		return h.init
	}
	return strings.Join(h.onDisk("init"), "")
}

// Run runs a script on the host as root, and returns what it prints.
func (h *Host) Run(script string, args ...string) string {
	h.network.t.Helper()
	output, err := h.Try(script, args...)
	require.NoError(h.network.t, err, "on %s: %s %q: %s", h.Name, script, args, output)
	return output
}

// Try is Run for a script that may fail, or a host that may be down.
func (h *Host) Try(script string, args ...string) (string, error) {
	enter := []string{"nsenter", "--target", h.init, "--net", "--mount", "--uts", "--ipc", "--pid"}
	if h.disk != "" {
		enter = h.enterSystemd()
	}
	line := slices.Concat(enter, []string{"sh", "-ec", script, h.Name}, args)
	output, err := exec.Command(line[0], line[1:]...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// Path is where the test finds one of the host's files, until the host reboots.
func (h *Host) Path(file string) string { return "/proc/" + h.firstProcess() + "/root" + file }

// Block drops the packets that arrive for the host and match a rule of nftables, or with "" all,
// until the result is called.
func (h *Host) Block(match string) (lift func()) {
	h.Run(`nft "add table inet test; add chain inet test in { type filter hook input priority 0; }; `+
		`add rule inet test in iifname eth0 $1 drop"`, match)
	return func() { h.Run("nft delete table inet test") }
}

// Reinstall gives the host new host keys, and returns the fingerprint of one.
func (h *Host) Reinstall() string {
	fingerprint := h.Run(`cd /run/ssh; rm ed25519* ecdsa*
		for type in ed25519 ecdsa; do ssh-keygen -q -t $type -N '' -f $type; done
		ssh-keygen -lf ed25519.pub | cut -d' ' -f2`)
	h.restartSSH()
	return fingerprint
}

// Configure adds a line to sshd's settings, unless they have it, and has sshd read them again.
func (h *Host) Configure(line string) {
	h.Run(`grep -qxF "$1" /run/ssh/config || echo "$1" >>/run/ssh/config`, line)
	h.restartSSH()
}

func (h *Host) restartSSH() {
	h.Run(`: >/run/ssh/log; kill -HUP "$(cat /run/sshd.pid)"`)
	testkit.Await(h.network.t, "sshd has restarted", func() bool {
		return strings.Contains(h.Run("cat /run/ssh/log"), "Server listening on 0.0.0.0")
	})
}

// Footprint lists the host's accounts, its files where software goes, and its processes other than the system's own.
func (h *Host) Footprint() string {
	return h.Run(`cut -d: -f1 /etc/passwd /etc/group
		find /etc /opt /var/lib /usr/local/bin /tmp -mindepth 1 \
			\( -path /var/lib/systemd -o -name 'systemd-private-*' \) -prune -o -print | sort
		cat /proc/[0-9]*/comm 2>/dev/null | grep -vxE 'sshd(-session|-auth)?|sh|cat|grep|systemd.*|dbus-daemon' || true`)
}
