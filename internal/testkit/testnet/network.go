// Package testnet makes hosts for tests:
// each has namespaces of its own, a private copy of the file system, and a real sshd.
package testnet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"caravan/internal/testkit"
)

// Hub is the address that the hosts reach the test at.
const Hub = "10.77.0.1"

// User may run sudo on every host.
const User = "deploy"

// Network joins hosts to the test. Nothing in it has a name or an address in the machine's own namespaces,
// so tests cannot collide, and the kernel removes it all with its last process.
type Network struct {
	t testing.TB
	// Key is the file of the private key that root and User accept. KnownHosts has the hosts' keys.
	Key, KnownHosts string
	hosts           int
}

// New moves the calling goroutine, with every program that it starts from now on, into a new network for good.
func New(t testing.TB) *Network {
	t.Helper()
	for _, program := range []string{"/usr/sbin/sshd", "ssh-keygen", "ip", "nft", "sudo", "unshare", "nsenter"} {
		testkit.Program(t, program)
	}
	runtime.LockOSThread()
	if !isEnclosed() && unix.Unshare(unix.CLONE_NEWNET) != nil {
		testkit.Missing(t, "an account that may make namespaces")
	}
	n := &Network{t: t, KnownHosts: filepath.Join(t.TempDir(), "known_hosts")}
	n.Key = n.NewKey()
	require.NoError(t, os.WriteFile(n.KnownHosts, nil, 0o600))
	n.run("sh", "-ec", `ip link set dev lo up
		ip link add name hub address 02:00:00:00:00:01 type bridge
		ip address add "$0/24" dev hub
		ip link set dev hub up`, Hub)
	return n
}

// NewKey makes a key pair, and returns the file of the private half.
func (n *Network) NewKey() string {
	path := filepath.Join(n.t.TempDir(), "id")
	n.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)
	return path
}

func (n *Network) run(args ...string) {
	n.t.Helper()
	output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	require.NoError(n.t, err, "%v: %s", args, output)
}

func (n *Network) publicKey() string {
	key, err := os.ReadFile(n.Key + ".pub")
	require.NoError(n.t, err)
	return string(key)
}

// newHost names the next host. They are called h1, h2 and so on.
func (n *Network) newHost() *Host {
	n.hosts++
	return &Host{Name: fmt.Sprint("h", n.hosts), Address: fmt.Sprint("10.77.0.", 10+n.hosts), network: n}
}

// Hosts starts more hosts, without systemd.
func (n *Network) Hosts(count int) (hosts []*Host) {
	for range count {
		h := n.newHost()
		h.start()
		hosts = append(hosts, h)
	}
	return hosts
}
