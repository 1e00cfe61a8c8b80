package enginetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/provider"
)

// machines is the world as a provider. Like the local one it finds nodes without records, and like the ssh one it
// fences a host that is away.
type machines struct{ *World }

func newDisk() *disk { return &disk{writes: map[int]bool{}} }

func (n *node) machine() provider.Machine {
	return provider.Machine{Address: n.address, AgentPort: protocol.Port, Root: "/"}
}

func (n *node) owner() string { return strings.TrimPrefix(n.id, n.name+".") }

func (w *World) byID(id string) *node {
	name, _, _ := strings.Cut(id, ".")
	if n := w.nodes[name]; n != nil && n.id == id {
		return n
	}
	return nil
}

func (machines) Traits() provider.Traits { return provider.Traits{AtOnce: 4, IsNoSandbox: true} }

func (machines) Hosts(context.Context, string) ([]provider.Host, error) {
	return []provider.Host{{Name: "memory", Shared: true}}, nil
}

func (m machines) Acquire(_ context.Context, order provider.Order) (provider.Machine, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	id := cluster.NodeID(order.Owner, order.Name)
	if m.byID(id) == nil {
		m.machines++
		m.nodes[order.Name] = &node{
			id: id, name: order.Name, address: fmt.Sprintf("192.0.2.%d", m.machines),
			disk: newDisk(), files: map[string]string{}, journals: map[string]*journal{}, aside: map[string]disk{},
		}
		m.trace.Added = append(m.trace.Added, order.Name)
	}
	if m.failAcquire {
		return provider.Machine{}, errInjected
	}
	return m.nodes[order.Name].machine(), m.enrol(order.Token)
}

func (m machines) Revive(_ context.Context, owner, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID(cluster.NodeID(owner, name)) == nil {
		return provider.ErrGone
	}
	return nil
}

func (m machines) Release(_ context.Context, owner string, names []string) map[string]error {
	m.mu.Lock()
	defer m.mu.Unlock()
	failures := map[string]error{}
	for _, name := range names {
		n := m.byID(cluster.NodeID(owner, name))
		switch {
		case n == nil:
			continue
		case n.lost:
			failures[name] = fmt.Errorf("its host %w", provider.ErrFenced)
		case m.failRelease:
			failures[name] = errInjected
			continue
		}
		m.remove(name)
		if m.delayRelease {
			failures[name] = provider.ErrRetry
		}
	}
	m.delayRelease = false
	return failures
}

func (w *World) remove(name string) {
	if w.members[name] {
		w.trace.ReleasedVoters = append(w.trace.ReleasedVoters, name)
	}
	w.trace.Removed = append(w.trace.Removed, name)
	w.act("releasing "+name, func() { delete(w.nodes, name) })
	if len(w.nodes) == 0 {
		w.software = software{writes: w.writes}
	}
}

func (m machines) List(ctx context.Context, owner string) (names []string, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range m.names() {
		if m.nodes[name].owner() == owner {
			names = append(names, name)
		}
	}
	return names, ctx.Err()
}

func (m machines) FindNodes(context.Context) (found []provider.Found, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range m.names() {
		if n := m.nodes[name]; !n.lost {
			found = append(found, provider.Found{Owner: n.owner(), Name: name, Machine: n.machine()})
		}
	}
	return found, nil
}

func (machines) VolumeLocation(id string) string { return "/volumes/" + id }

// MakeVolume also puts the node's data on the volume.
func (m machines) MakeVolume(_ context.Context, nodeID, id string, _ io.Reader) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.volumes[id] == nil {
		m.volumes[id] = newDisk()
		m.trace.MadeVolumes = append(m.trace.MadeVolumes, id)
	}
	m.byID(nodeID).disk = m.volumes[id]
	return nil
}

func (machines) ArchiveVolume(context.Context, string, io.Writer) error { return errors.ErrUnsupported }

func (m machines) DeleteVolume(_ context.Context, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if volume := m.volumes[id]; volume != nil {
		m.trace.DeletedVolumes = append(m.trace.DeletedVolumes, id)
		m.act("deleting "+id, func() {
			*volume = *newDisk()
			delete(m.volumes, id)
		})
	}
	return nil
}

// UseBlockDevices makes the provider one like a cloud, which has volumes that are on no record. They hold no data in this world.
func (h *Harness) UseBlockDevices() {
	h.providers[provider.Default] = struct {
		provider.Provider
		provider.Volumes
	}{machines{h.World}, machines{h.World}}
}
