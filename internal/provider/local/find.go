package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/provider"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/volumedir"
)

// FindNodes implements provider.Finder. It starts the agents that are down, as nothing else would without a record.
func (p *Provider) FindNodes(ctx context.Context) (found []provider.Found, _ error) {
	owners, err := os.ReadDir(p.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, owner := range owners {
		names, err := p.List(ctx, owner.Name())
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			root := p.root(owner.Name(), name)
			config, err := durable.ReadJSON[protocol.Config](configPath(root))
			if err != nil {
				continue
			}
			if err := p.Revive(ctx, owner.Name(), name); err != nil {
				continue
			}
			machine := provider.Machine{Address: config.Address, AgentPort: config.Port, Root: root}
			found = append(found, provider.Found{Owner: owner.Name(), Name: name, Machine: machine})
		}
	}
	return found, nil
}

// FindVolumes implements provider.VolumeFinder.
func (p *Provider) FindVolumes(context.Context) (ids []string, _ error) {
	entries, err := os.ReadDir(p.Volumes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		// A name with an extension is that of a volume that is being made or deleted.
		if entry.IsDir() && filepath.Ext(entry.Name()) == "" {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// UserOf implements provider.VolumeTracer.
func (p *Provider) UserOf(_ context.Context, id string) string {
	nodes, _ := fs.Glob(os.DirFS(p.Dir), "*/*")
	for _, node := range nodes {
		owner, name := filepath.Dir(node), filepath.Base(node)
		if volumedir.IsAttached(p.VolumeLocation(id), p.root(owner, name)) {
			return cluster.NodeID(owner, name)
		}
	}
	return ""
}
