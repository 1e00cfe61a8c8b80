package ssh

import (
	"context"
	"errors"
	"fmt"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/cluster/host"
	"caravan/internal/plugin"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// Upgrade gives the nodes on some hosts this worker's agent and address. Their services keep running.
func (p *Provider) Upgrade(ctx context.Context, hosts []host.Host) []wire.HostReport {
	return fanout.Regardless(hostsAtOnce, hosts, func(h host.Host) wire.HostReport {
		status, detail := p.upgrade(ctx, h)
		f := &findings{Name: h.Name}
		f.add("agent", status, "%s", detail)
		return wire.HostReport(*f)
	})
}

func (p *Provider) upgrade(ctx context.Context, h host.Host) (status, detail string) {
	if h.Node == "" || h.Fenced {
		return plugin.Green, "it has none"
	}
	if err := p.callHost(ctx, h, p.nodeCall(h, protocol.HostUpgrade)); err != nil {
		return plugin.Red, errors.Unwrap(err).Error()
	}
	if !awaitAgent(ctx, h) {
		logDir := protocol.HostRoot + "/" + protocol.StateDir
		return plugin.Red, "it was replaced, and does not answer; see its log in " + logDir
	}
	return plugin.Green, "replaced and restarted"
}

// UpgradeAgent implements provider.AgentUpgrader.
func (p *Provider) UpgradeAgent(ctx context.Context, owner, name string) error {
	h, err := p.Store.HostOfNode(ctx, cluster.NodeID(owner, name))
	if err != nil {
		return fmt.Errorf("finding the node's host: %w", err)
	}
	return p.callHost(ctx, h, p.nodeCall(h, protocol.HostUpgrade))
}
