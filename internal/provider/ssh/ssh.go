// Package ssh puts nodes on the user's own machines, one to a host.
// All that it knows is in the store, so any worker can go on.
package ssh

import (
	"context"
	"errors"
	"fmt"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/cluster/host"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// Name is what a cluster file calls this provider.
const Name = "ssh"

// hostsAtOnce stays under the ten logins that sshd lets begin together, as all may go through one jump host.
const hostsAtOnce = 8

// Provider is the ssh provider.
type Provider struct {
	Store *store.Store
	// FindProgram gives the path of one of Caravan's programs.
	FindProgram func(name string) (string, error)
	// Server is where hosts reach the workers, and CADigest names the CA that they must find there.
	Server   string
	CADigest func() string
	// AgentSocket is that of the worker's ssh-agent, if it has one.
	AgentSocket string

	turns turns
}

// retryable marks an error of the store, other than its answers.
func retryable(err error) error {
	if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrHostTaken) {
		return err
	}
	return provider.StoreAway(err)
}

// Traits implements provider.Provider.
func (p *Provider) Traits() provider.Traits { return provider.Traits{AtOnce: 4} }

// Hosts implements provider.Placer.
func (p *Provider) Hosts(ctx context.Context, project string) ([]provider.Host, error) {
	records, err := p.Store.Hosts(ctx, project)
	hosts := make([]provider.Host, len(records))
	for i, h := range records {
		hosts[i] = provider.Host{
			Name:    h.Name,
			Labels:  h.Labels,
			Address: h.NodeAddress,
			VCPUs:   h.VCPUs,
			RAMMiB:  h.RAMMiB,
			Volumes: h.Volumes,
			Taken:   h.State != host.Free,
		}
		if h.State == host.InUse && h.ReservedFor == "" {
			hosts[i].Node = h.Node
		}
	}
	return hosts, err
}

// Acquire implements provider.Provider. The node is on record before anything is on the host.
func (p *Provider) Acquire(ctx context.Context, order provider.Order) (provider.Machine, error) {
	id := cluster.NodeID(order.Owner, order.Name)
	err := p.Store.OccupyHost(ctx, id)
	if errors.Is(err, store.ErrHostTaken) {
		return provider.Machine{}, fmt.Errorf("host %s is not free after all; see `caravan host list`", order.Host)
	}
	if err != nil {
		return provider.Machine{}, retryable(err)
	}
	h, err := p.Store.HostOfNode(ctx, id)
	if err != nil {
		return provider.Machine{}, retryable(err)
	}
	install := p.nodeCall(h, protocol.HostInstall)
	install.request.Config.NodeName = order.Name
	install.request.Config.Token = order.Token
	err = p.callHost(ctx, h, install)
	return machineOf(h), err
}

func machineOf(h host.Host) provider.Machine {
	return provider.Machine{Host: h.Name, Address: h.NodeAddress, AgentPort: protocol.Port, Root: protocol.HostRoot}
}

func (p *Provider) config(h host.Host) protocol.Config {
	return protocol.Config{NodeID: h.Node, Address: h.NodeAddress, Port: protocol.Port, Server: p.Server}
}

// List implements provider.Provider. A fenced node is no longer its cluster's.
func (p *Provider) List(ctx context.Context, owner string) (names []string, _ error) {
	hosts, err := p.Store.HostsOfCluster(ctx, owner)
	for _, h := range hosts {
		if name, _ := host.SplitNodeID(h.Node); !h.Fenced {
			names = append(names, name)
		}
	}
	return names, err
}
