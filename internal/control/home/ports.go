package home

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"

	"caravan/internal/sys/durable"
)

const (
	defaultPort = 7170
	portCount   = 4
	// highestPort leaves room for the ports after it.
	highestPort = math.MaxUint16 - portCount + 1
	// Unspecified asks for the ports that the home used last, or else the default ones.
	Unspecified = -1
	// AnyPort asks for the ports that the home used last if they are free, or else any.
	AnyPort = 0
)

// Ports is the first of four consecutive loopback ports.
type Ports int

// Address is the host:port of one of the four.
func (p Ports) Address(offset int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(int(p)+offset))
}

// API is where the CLI calls.
func (p Ports) API() string { return p.Address(0) }

// UI is where the Temporal Web UI is served.
func (p Ports) UI() string { return p.Address(1) }

// Temporal is where Temporal's clients call.
func (p Ports) Temporal() string { return p.Address(2) }

// Agents is where agents call, over TLS.
func (p Ports) Agents() string { return p.Address(3) }

// CheckFree reports the first of the ports that is taken.
func (p Ports) CheckFree() error {
	if p < 1 || p > highestPort {
		return fmt.Errorf("port %d is out of range; use 1 to %d, or 0 for any", p, highestPort)
	}
	for offset := range portCount {
		listener, err := net.Listen("tcp", p.Address(offset))
		if err != nil {
			return fmt.Errorf("%w; choose other ports with `caravan up --port N`, or any with --port 0", err)
		}
		_ = listener.Close()
	}
	return nil
}

// claims keeps the sockets of claim open for as long as the process runs.
var claims sync.Map

// claim is CheckFree, and also keeps others from choosing the ports in the seconds before this process listens on them.
// The name of an abstract socket is free again as soon as its process has ended.
func (p Ports) claim() error {
	socket, err := net.Listen("unix", "@caravan-ports-"+strconv.Itoa(int(p)))
	if err != nil {
		return fmt.Errorf("another control plane has the ports from %d on: %w", p, err)
	}
	if err := p.CheckFree(); err != nil {
		return errors.Join(err, socket.Close())
	}
	claims.Store(p, socket)
	return nil
}

// LastPorts returns the ports that the home used last, or else the default ones.
func (h Home) LastPorts() (ports Ports, remembered bool) {
	ports, err := durable.ReadJSON[Ports](h.Path(PortsFile))
	if err != nil {
		return defaultPort, false
	}
	return ports, true
}

// ChoosePorts settles which ports to use, and remembers them.
func (h Home) ChoosePorts(asked int) (ports Ports, err error) {
	ports, remembered := h.LastPorts()
	switch {
	case asked == AnyPort && (!remembered || ports.claim() != nil):
		ports, err = FreePorts()
	case asked != AnyPort && asked != Unspecified:
		ports = Ports(asked)
	}
	if err = errors.Join(err, ports.CheckFree()); err != nil {
		return 0, err
	}
	return ports, durable.WriteJSON(h.Path(PortsFile), ports)
}

// FreePorts claims four free ports below the range from which Linux serves outgoing connections.
func FreePorts() (ports Ports, err error) {
	const lowest, span, tries = 20000, 12000, 100
	for range tries {
		ports = Ports(lowest + portCount*rand.N(span/portCount))
		if err = ports.claim(); err == nil {
			break
		}
	}
	return ports, err
}
