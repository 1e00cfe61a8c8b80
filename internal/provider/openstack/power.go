package openstack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"caravan/internal/cluster"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// wakingAction is empty unless the server has been halted in one of Nova's ways.
func wakingAction(server *servers.Server) string {
	return map[string]string{
		serverOff: "os-start", "PAUSED": "unpause", "SUSPENDED": "resume", "SHELVED": "unshelve", "SHELVED_OFFLOADED": "unshelve",
	}[server.Status]
}

// Dark implements provider.Power.
func (p *Provider) Dark(ctx context.Context, owner string, names []string) (map[string]string, error) {
	claims, err := p.Store.ClaimsOf(ctx, owner)
	claims = slices.DeleteFunc(claims, func(claim store.Claim) bool {
		return claim.Kind != store.ServerClaim || claim.Resource == "" || !slices.Contains(names, claim.Node)
	})
	if err != nil || len(claims) == 0 {
		return nil, err
	}
	s, err := p.session(ctx, claims[0].Project, claims[0].Cloud)
	if err != nil {
		return nil, err
	}
	listed, err := s.servers(ctx, servers.ListOpts{Tags: ownerTag(owner)})
	if err != nil {
		return nil, err
	}
	dark := map[string]string{}
	for _, claim := range claims {
		var server *servers.Server
		if at := slices.IndexFunc(listed, func(server servers.Server) bool { return server.ID == claim.Resource }); at >= 0 {
			server = &listed[at]
		} else if server, err = s.server(ctx, claim.Resource); err != nil {
			return nil, err
		}
		switch {
		case wakingAction(server) != "":
			dark[claim.Node] = provider.Off
		case server.Status == serverDeleted || server.Status == serverSoftDeleted:
			dark[claim.Node] = provider.Gone
		}
	}
	return dark, nil
}

// Switch implements provider.Power.
func (p *Provider) Switch(ctx context.Context, owner, name string, on bool) error {
	claim, err := p.Store.Claim(ctx, cluster.NodeID(owner, name))
	if errors.Is(err, store.ErrNotFound) {
		return provider.ErrGone
	}
	if err != nil {
		return retryable(err)
	}
	return plain(claim.Cloud, p.patiently(ctx, claim.Project, claim.Cloud, workingPatience, func(s *session) error {
		return s.switchServer(ctx, claim, on)
	}))
}

func (s *session) switchServer(ctx context.Context, claim store.Claim, on bool) error {
	nova, err := s.nova()
	if err != nil {
		return err
	}
	return poll(ctx, max(claim.BootTimeout, defaultBootTimeout), func() error {
		server, err := s.server(ctx, claim.Resource)
		switch {
		case err != nil:
			return err
		case faultOf(server) != nil:
			return faultOf(server)
		case server.TaskState != "":
		case on && server.Status == serverActive, !on && wakingAction(server) != "":
			return nil
		case wakingAction(server) != "":
			action := map[string]any{wakingAction(server): nil}
			_, err = nova.Post(ctx, nova.ServiceURL("servers", server.ID, "action"), action, nil, nil) //nolint:bodyclose // The library does.
			err = doing("starting the server", err)
		case !on:
			err = doing("stopping the server", servers.Stop(ctx, nova, server.ID).ExtractErr())
		}
		if err != nil {
			return err
		}
		return fmt.Errorf("the server is in the state %s: %w", server.Status, errNotYet)
	})
}
