package worker

import (
	"context"
	"errors"
	"os"

	"caravan/agent/protocol"
	"caravan/internal/control/home"
	"caravan/internal/control/keystone"
	"caravan/internal/engine"
	"caravan/internal/engine/enrol"
	"caravan/internal/engine/fleet"
	"caravan/internal/engine/templates"
	"caravan/internal/image"
	"caravan/internal/plugin"
	"caravan/internal/plugin/builtin"
	"caravan/internal/plugin/external"
	"caravan/internal/provider"
	"caravan/internal/provider/local"
	"caravan/internal/provider/openstack"
	"caravan/internal/provider/ssh"
	"caravan/internal/store"
	"caravan/internal/sys/durable"
	"caravan/internal/wire"
)

// controlPlane is everything that the worker runs.
type controlPlane struct {
	installation
	store     *store.Store
	files     image.Files
	plugins   *plugin.Registry
	providers provider.Registry
	local     *local.Provider
	pool      *ssh.Provider
	clouds    *openstack.Provider
	engine    *engine.Engine
	library   *templates.Library
	keystone  *keystone.Client
}

func (in installation) open(ctx context.Context) (*controlPlane, error) {
	records, err := in.openStore(ctx)
	if err != nil {
		return nil, err
	}
	return in.assemble(ctx, records)
}

// assemble closes the store if it fails.
func (in installation) assemble(ctx context.Context, records *store.Store) (*controlPlane, error) {
	c, err := in.build(ctx, records)
	if err == nil {
		err = c.takeOverHome(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, records.Close())
	}
	return c, nil
}

func (in installation) build(ctx context.Context, records *store.Store) (*controlPlane, error) {
	authorities, err := enrol.OpenAuthorities(ctx, records, in.lagOfOthers())
	if err != nil {
		return nil, err
	}
	files, err := in.openFiles(ctx)
	if err != nil {
		return nil, err
	}
	localNodes, err := in.localProvider()
	if err != nil {
		return nil, err
	}
	identity, err := keystone.New(in.settings.Keystone)
	if err != nil {
		return nil, err
	}
	pool := in.sshProvider(records, authorities)
	clouds := in.openStackProvider(records, authorities)
	providers := provider.Registry{provider.Default: localNodes, ssh.Name: pool, openstack.Name: clouds}
	plugins := plugin.NewRegistry(&external.Directory{Path: in.pluginsDir()}, builtin.All()...)
	parts := engine.New(engine.Dependencies{
		Store: records, Plugins: plugins, Providers: providers, Files: files, Shelf: in.shelfBeside(files),
		Agents: protocol.NewClient(authorities.ToAgents(protocol.WorkerName)), Authorities: authorities, SecretKey: in.rekeySettings(),
		Timeouts: fleet.DefaultTimeouts(), SoakSeconds: in.settings.SoakSeconds,
	})
	return &controlPlane{
		installation: in, store: records, files: files, plugins: plugins,
		providers: providers, local: localNodes, pool: pool, clouds: clouds,
		engine: parts, library: &templates.Library{Store: records, Plugins: plugins}, keystone: identity,
	}, nil
}

// takeOverHome makes sure that the home and the store belong together, and gives the home what the CLI needs.
func (c *controlPlane) takeOverHome(ctx context.Context) error {
	if err := os.MkdirAll(c.pluginsDir(), 0o700); err != nil {
		return err
	}
	authorities := c.engine.Authorities
	authorities.Publish = func(pem []byte) error { return durable.WriteFile(c.home.Path(home.CAFile), pem, 0o644) }
	if err := authorities.Publish(authorities.PEM()); err != nil {
		return err
	}
	if err := c.claimLocalNodes(ctx); err != nil {
		return err
	}
	if err := c.claimFiles(ctx); err != nil {
		return err
	}
	return c.admitOwner(ctx)
}

// admitOwner makes whoever can read the token file an admin. Replacing the file and restarting replaces the token.
func (c *controlPlane) admitOwner(ctx context.Context) error {
	token, err := c.adminToken()
	if err != nil {
		return err
	}
	// In turns, since the digest is unique too, and ON CONFLICT covers only the name.
	return c.store.Write(ctx, "tokens", func(q store.Queries) error {
		return q.SaveToken(ctx, wire.Token{Name: wire.OwnerToken, Project: wire.DefaultProject, Role: wire.RoleAdmin}, token)
	})
}
