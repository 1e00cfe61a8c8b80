package worker

import (
	"caravan/internal/home"
	"caravan/internal/provider"
	"caravan/internal/provider/local"
)

func (c *controlPlane) openProviders() error {
	agent, err := home.Sibling("caravan-agent")
	c.local = &local.Provider{
		Dir: c.home.Path(home.NodesDir), ImageCache: c.home.Path(home.CacheDir), Volumes: c.home.Path(home.VolumesDir),
		Agent: agent, Server: c.advertisedAgents(),
	}
	c.engine.Providers = map[string]provider.Provider{provider.Default: c.local}
	return err
}
