// Package local runs nodes on this machine: each is a directory, a loopback address and a detached agent.
// It is no sandbox.
package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/sys/agentproc"
	"caravan/internal/sys/durable"
)

// StateDir is the agent's directory inside a node's.
const StateDir = protocol.StateDir

// Provider is the local provider.
type Provider struct {
	// Dir holds a directory per cluster, and in that one per node.
	Dir        string
	ImageCache string
	Volumes    string
	// Agent is the path of caravan-agent.
	Agent string
	// Server is where workers listen for agents.
	Server string

	// failed has as keys the nodes whose agent could not be started, or has ended with an error.
	failed sync.Map
}

func (p *Provider) root(owner, name string) string { return filepath.Join(p.Dir, owner, name) }

func (p *Provider) node(owner, name string) agentproc.Node {
	return agentproc.Node{ID: cluster.NodeID(owner, name), Root: p.root(owner, name)}
}

func configPath(root string) string { return filepath.Join(root, StateDir, protocol.ConfigFile) }

// Traits implements provider.Provider. More agents starting at once would crowd out the worker's own heartbeats.
func (p *Provider) Traits() provider.Traits { return provider.Traits{AtOnce: 4, IsNoSandbox: true} }

// Has implements provider.Inspector.
func (p *Provider) Has(_ context.Context, need plugin.Need) bool {
	return protocol.Installed(need.Program, need.Path)
}

// Hosts implements provider.Placer.
func (p *Provider) Hosts(context.Context, string) ([]provider.Host, error) {
	return []provider.Host{{Name: "localhost", Shared: true}}, nil
}

// Acquire implements provider.Provider.
func (p *Provider) Acquire(ctx context.Context, order provider.Order) (provider.Machine, error) {
	root := p.root(order.Owner, order.Name)
	config, err := durable.ReadJSON[protocol.Config](configPath(root))
	if errors.Is(err, fs.ErrNotExist) {
		config, err = p.create(root, order)
	}
	if err == nil {
		err = p.Revive(ctx, order.Owner, order.Name)
	}
	return provider.Machine{Address: config.Address, AgentPort: config.Port, Root: root}, err
}

func (p *Provider) create(root string, order provider.Order) (config protocol.Config, err error) {
	config = protocol.Config{
		NodeID: cluster.NodeID(order.Owner, order.Name), NodeName: order.Name, Port: protocol.Port, Root: root,
		ImageCache: p.ImageCache, Server: p.Server, Token: order.Token,
	}
	if _, err := os.Stat(root); err == nil {
		// An attempt that was cut short may have claimed an address.
		dropClaims(func(claimant string) bool { return claimant == root })
	}
	if err := os.MkdirAll(filepath.Join(root, StateDir), 0o700); err != nil {
		return config, err
	}
	if config.Address, err = claimAddress(root); err != nil {
		return config, err
	}
	return config, durable.WriteJSON(configPath(root), config)
}

// List implements provider.Provider.
func (p *Provider) List(_ context.Context, owner string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(p.Dir, owner))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// ForgetImage implements provider.ImageKeeper.
func (p *Provider) ForgetImage(digest string) error {
	dir := filepath.Join(p.ImageCache, digest)
	// The rename makes the copy vanish at once, so that a crash leaves no half of it under its name.
	_ = os.Rename(dir, dir+".partial")
	return errors.Join(durable.RemoveTree(dir+".partial"), durable.Remove(dir+".contents"), durable.Remove(dir+".lock"))
}
