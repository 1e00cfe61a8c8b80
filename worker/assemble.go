package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/durable"
	"caravan/internal/engine"
	"caravan/internal/home"
	"caravan/internal/image"
	"caravan/internal/library"
	"caravan/internal/plugin"
	"caravan/internal/plugin/builtin"
	"caravan/internal/plugin/external"
	"caravan/internal/provider/local"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// controlPlaneScope holds the secrets that belong to no cluster.
const controlPlaneScope = "control plane"

// controlPlane is everything that the worker runs.
type controlPlane struct {
	home    home.Home
	ports   home.Ports
	engine  *engine.Engine
	library *library.Library
	local   *local.Provider
}

func assemble(ctx context.Context, h home.Home, ports home.Ports) (*controlPlane, error) {
	records, err := openStore(ctx, h)
	if err != nil {
		return nil, err
	}
	plane := &controlPlane{home: h, ports: ports}
	plane.engine = &engine.Engine{
		Store:   records,
		Files:   image.Files{Dir: h.Path(home.ImagesDir)},
		Plugins: plugin.NewRegistry(&external.Directory{Path: h.Path(home.PluginsDir)}, builtin.All()...),
	}
	plane.library = &library.Library{Store: records, Plugins: plane.engine.Plugins}
	if err := errors.Join(plane.openProviders(), plane.trustAgents(ctx), plane.admitOwner(ctx), plane.engine.Files.DiscardUploads(), plane.engine.CollectFiles(ctx), os.MkdirAll(h.Path(home.PluginsDir), 0o700)); err != nil {
		return nil, errors.Join(err, records.Close())
	}
	return plane, nil
}

func (c *controlPlane) agentsListen() string {
	return cmp.Or(os.Getenv("CARAVAN_AGENTS_LISTEN"), c.ports.Agents())
}

// advertisedAgents is where other machines reach the agents' gateway.
func (c *controlPlane) advertisedAgents() string {
	return cmp.Or(os.Getenv("CARAVAN_AGENTS_ADVERTISE"), c.agentsListen())
}

func openStore(ctx context.Context, h home.Home) (*store.Store, error) {
	keyFile := h.Path(home.SecretKey)
	_, keyErr := os.Stat(keyFile)
	if _, err := os.Stat(h.Path(home.Database)); err == nil && keyErr != nil {
		return nil, fmt.Errorf("%s is missing, and the database cannot be read without it; put it back", keyFile)
	}
	text, err := readOrCreate(keyFile, func() string {
		key := make([]byte, store.KeySize)
		_, _ = rand.Read(key)
		return hex.EncodeToString(key)
	})
	if err != nil {
		return nil, err
	}
	key, err := hex.DecodeString(text)
	if err != nil || len(key) != store.KeySize {
		return nil, fmt.Errorf("%s must hold %d hex digits", keyFile, 2*store.KeySize)
	}
	return store.Open(ctx, cmp.Or(os.Getenv("CARAVAN_DATABASE_URL"), h.Path(home.Database)), key)
}

func (c *controlPlane) trustAgents(ctx context.Context) error {
	vault, err := secret.Open(ctx, c.engine.Store, controlPlaneScope)
	if err != nil {
		return err
	}
	if c.engine.Authority, err = vault.Authority(ctx); err != nil {
		return err
	}
	config, err := c.engine.Authority.TLSConfig(protocol.WorkerName)
	c.engine.Agents = protocol.NewClient(config)
	return err
}

// admitOwner makes whoever can read the home's token file an admin. Deleting the file and restarting replaces the token.
func (c *controlPlane) admitOwner(ctx context.Context) error {
	token, err := readOrCreate(c.home.Path(home.TokenFile), rand.Text)
	if err != nil {
		return err
	}
	return c.engine.Store.SaveToken(ctx, wire.Token{Name: wire.OwnerToken, Project: wire.DefaultProject, Role: wire.RoleAdmin}, token)
}

func readOrCreate(path string, generate func() string) (string, error) {
	data, err := os.ReadFile(path)
	if text := strings.TrimSpace(string(data)); text != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	text := generate()
	return text, durable.WriteFile(path, []byte(text+"\n"), 0o600)
}
