package worker

import (
	"os"

	"caravan/internal/control/home"
	"caravan/internal/engine/enrol"
	"caravan/internal/provider/local"
	"caravan/internal/provider/openstack"
	"caravan/internal/provider/ssh"
	"caravan/internal/store"
)

func (in installation) localProvider() (*local.Provider, error) {
	agent, err := home.Sibling("caravan-agent")
	if err != nil {
		return nil, err
	}
	return &local.Provider{
		Dir: in.home.Path(home.NodesDir), ImageCache: in.home.Path(home.CacheDir), Volumes: in.home.Path(home.VolumesDir),
		Agent: agent, Server: in.advertisedAgents(),
	}, nil
}

func (in installation) sshProvider(records *store.Store, authorities *enrol.Authorities) *ssh.Provider {
	return &ssh.Provider{
		Store: records, FindProgram: home.Sibling, Server: in.advertisedAgents(), AgentSocket: os.Getenv("SSH_AUTH_SOCK"),
		CADigest: authorities.IssuerDigest,
	}
}

func (in installation) openStackProvider(records *store.Store, authorities *enrol.Authorities) *openstack.Provider {
	return &openstack.Provider{Store: records, FindProgram: home.Sibling, Server: in.advertisedAgents(), CA: authorities.PEM}
}
