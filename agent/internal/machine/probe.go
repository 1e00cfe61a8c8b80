package machine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"caravan/agent/internal/scopes"
	"caravan/agent/protocol"
	"caravan/internal/sys/proc"
)

// probeTimeout is the time for a connection in either direction.
const probeTimeout = 5 * time.Second

func (m Machine) probe(ctx context.Context, request protocol.HostRequest, stdout io.Writer) error {
	facts := m.facts(request.Programs)
	facts.Checks = m.check(ctx, request)
	greeting, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := m.Greet(greeting, request.Config.Server, request.CADigest); err != nil {
		facts.GatewayError = err.Error()
	}
	if facts.Node != "" {
		return json.NewEncoder(stdout).Encode(facts)
	}
	address := &net.TCPAddr{IP: net.ParseIP(request.Config.Address), Port: request.Config.Port}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		facts.ListenError = err.Error()
		return json.NewEncoder(stdout).Encode(facts)
	}
	defer listener.Close()
	if err := json.NewEncoder(stdout).Encode(facts); err != nil {
		return err
	}
	_ = listener.SetDeadline(time.Now().Add(probeTimeout))
	if caller, err := listener.Accept(); err == nil {
		_, _ = io.WriteString(caller, request.Config.Token)
		_ = caller.Close()
	}
	return nil
}

// facts holds what can be found out without a connection.
func (m Machine) facts(programs map[string][]string) protocol.HostFacts {
	node := m.node().ID
	return protocol.HostFacts{
		VCPUs:       runtime.NumCPU(),
		RAMMiB:      memoryMiB(),
		FreeMiB:     m.freeMiB(),
		Systemd:     m.hasSystemd(),
		WhyNoLimits: scopes.WhyNoLimits(m.hasSystemd()),
		Node:        node,
		Outdated:    node != "" && m.outdated(),
		Obstacle:    m.obstacle(),
		Listening:   listeningPorts(),
		Missing:     missingPrograms(programs),
		Machine:     m.identity(),
		Addresses:   interfaceAddresses(),
	}
}

func memoryMiB() int {
	var system syscall.Sysinfo_t
	if syscall.Sysinfo(&system) != nil {
		return 0
	}
	return int(system.Totalram>>20) * int(system.Unit)
}

// freeMiB is the room in Caravan's directory, or else where that would be made.
func (m Machine) freeMiB() int {
	dir := m.path(protocol.HostDir)
	for _, path := range []string{dir, filepath.Dir(dir)} {
		var disk syscall.Statfs_t
		if syscall.Statfs(path, &disk) == nil {
			return int(disk.Bavail) * int(disk.Bsize) >> 20
		}
	}
	return 0
}

func missingPrograms(programs map[string][]string) (missing []string) {
	for program, dirs := range programs {
		if !protocol.Installed(program, dirs) {
			missing = append(missing, program)
		}
	}
	slices.Sort(missing)
	return missing
}

// identity names the running kernel and the directory in which a node would live. Neither a machine id nor a host key
// would do, since clones of one disk share both; and containers share their kernel.
func (m Machine) identity() string {
	var dir syscall.Stat_t
	if proc.BootID() == "" || syscall.Stat(filepath.Dir(m.path(protocol.HostDir)), &dir) != nil {
		return ""
	}
	// Machines that were woken from one image of memory differ only in what they have been told since.
	name, _ := os.Hostname()
	return fmt.Sprintf("%s/%s/%d/%d", name, proc.BootID(), dir.Dev, dir.Ino)
}

func interfaceAddresses() (addresses []string) {
	all, _ := net.InterfaceAddrs()
	for _, address := range all {
		if network, ok := address.(*net.IPNet); ok {
			addresses = append(addresses, network.IP.String())
		}
	}
	return addresses
}

// listeningPorts reads the tables that proc_net(5) describes.
func listeningPorts() (ports []int) {
	const (
		localColumn = 1
		stateColumn = 3
		listening   = "0A"
	)
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name)
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > stateColumn && fields[stateColumn] == listening {
				_, hex, _ := strings.Cut(fields[localColumn], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				ports = append(ports, int(port))
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
