package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/cluster/host"
	"caravan/internal/sys/wait"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
)

const (
	rebootFault    = "reboot a host"
	powerCutFault  = "cut a host's power"
	partitionFault = "cut a host off"
	wipeFault      = "wipe a host's data"
)

// hostsArena has a pool of SSH hosts that run systemd.
type hostsArena struct {
	embeddedWorker
	site *site
	// off has the hosts of the nodes that the round has destroyed.
	off []*testnet.Host
}

func startHostsArena(t *testing.T, of software) (*plane, arena) {
	network := testnet.New(t)
	a := &hostsArena{site: siteOf(t, network, network.SystemdHosts(6, of.cgroups), chaosSoak)}
	a.site.addAll(slices.Sorted(maps.Keys(a.site.hosts))...)
	t.Cleanup(a.powerOn)
	return a.site.plane, a
}

func (a *hostsArena) place(file string) string { return withVolumes(file) + "provider: ssh\n" }
func (a *hostsArena) mostMembers() int         { return 4 }
func (a *hostsArena) testAddress() string      { return testnet.Hub }
func (a *hostsArena) canReboot() bool          { return true }

func (a *hostsArena) destroy(r *round, node cluster.Node) {
	h := a.site.hosts[node.Host]
	h.CutPower()
	r.struck[h.Name] = true
	a.off = append(a.off, h)
}

func (a *hostsArena) powerOn() {
	for _, h := range a.off {
		h.PowerOn()
	}
	a.off = nil
}

func (a *hostsArena) faults(r *round, op operation) []fault {
	// Some outlast the 20 s for which a change waits for an agent.
	const longer = 5
	onHost := func(name string, strike func(*testnet.Host) func(time.Duration)) fault {
		return fault{name, func(victim int) func(time.Duration) {
			h := a.chooseHost(r, victim)
			if h == nil {
				return nil
			}
			last := strike(h)
			r.struck[h.Name] = last != nil
			return last
		}}
	}
	partition := onHost(partitionFault, func(h *testnet.Host) func(time.Duration) {
		lift := pick(r.dice, h.Unplug, func() func() { return h.CutOffPorts(22, protocol.Port, 7173) })()
		return func(length time.Duration) {
			time.Sleep(longer * length)
			lift()
		}
	})
	kinds := append(a.workerFaults(r), partition, partition, partition,
		onHost("kill an agent", killingOn(protocol.AgentRecord)),
		onHost("kill a service", killingOn("service-"+pick(r.dice, r.software.services...))))
	if op.reboots() {
		return kinds
	}
	reboot := onHost(rebootFault, func(h *testnet.Host) func(time.Duration) { return func(time.Duration) { h.Reboot() } })
	powerCut := onHost(powerCutFault, func(h *testnet.Host) func(time.Duration) {
		h.CutPower()
		return func(length time.Duration) {
			time.Sleep(longer * length)
			h.PowerOn()
		}
	})
	wipe := onHost(wipeFault, func(h *testnet.Host) func(time.Duration) { return wipeData(r, op, h) })
	// Most rounds cannot spare a host's data, so that is drawn more often.
	return slices.Concat(kinds, slices.Repeat([]fault{reboot, powerCut, wipe, wipe, wipe}, 3))
}

// chooseHost picks one that has a node, and has had no fault in this round.
func (a *hostsArena) chooseHost(r *round, victim int) *testnet.Host {
	occupied, _ := r.records.AllHosts(r.patiently())
	occupied = slices.DeleteFunc(occupied, func(h host.Host) bool { return h.Node == "" || r.struck[h.Name] })
	if len(occupied) == 0 {
		return nil
	}
	return a.site.hosts[occupied[victim%len(occupied)].Name]
}

func killingOn(record string) func(*testnet.Host) func(time.Duration) {
	return func(h *testnet.Host) func(time.Duration) {
		const script = `kill -KILL "$(sed 's/.*"pid":\([0-9]*\).*/\1/' "$1/.agent/processes/$2")"`
		if _, err := h.Try(script, protocol.HostRoot, record); err != nil {
			return nil
		}
		return func(time.Duration) {}
	}
}

// wipeData has a member's host come back from a crash with an empty disk. It leaves two copies of the data.
func wipeData(r *round, op operation, h *testnet.Host) func(time.Duration) {
	nodes := slices.Collect(r.before.Nodes())
	i := slices.IndexFunc(nodes, func(node cluster.Node) bool { return node.Host == h.Name })
	if i < 0 || len(r.lost) > 0 || min(len(nodes), op.members) < 3 || op.name == opRestore {
		return nil
	}
	const script = `test -d "$1/data/"; systemctl kill --signal STOP caravan-agent; systemctl kill --signal KILL caravan.slice || true
		until find "$1/data/" -mindepth 1 -delete; do sleep 0.1; done`
	if _, err := h.Try(script, protocol.HostRoot); err != nil {
		return nil
	}
	r.lost = append(r.lost, nodes[i].Name)
	h.CutPower()
	return func(time.Duration) { h.PowerOn() }
}

func (a *hostsArena) checkLeaks(r *round, view wire.ClusterView) {
	a.powerOn()
	used := map[string]bool{}
	for node := range view.Nodes() {
		used[node.Host] = true
	}
	for name, h := range a.site.hosts {
		if used[name] {
			require.Equal(r.t, host.InUse, a.site.states()[name], name)
			continue
		}
		isClean := func() bool { return a.site.states()[name] == host.Free && h.Footprint() == a.site.pristine[name] }
		if !wait.Until(r.t.Context(), 3*time.Minute, isClean) {
			require.Equal(r.t, a.site.pristine[name], h.Footprint(), name)
			require.Equal(r.t, host.Free, a.site.states()[name], name)
		}
	}
}

func (a *hostsArena) logs(*round) (text string) {
	for name, h := range a.site.hosts {
		log, _ := h.Try(`cd "$1"; tail -n 12 .agent/agent.log var/log/*.log | cut -c 1-400`, protocol.HostRoot)
		text += fmt.Sprintf("on %s:\n%s\n", name, log)
	}
	return text
}
