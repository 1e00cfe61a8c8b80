package openstack

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"

	"caravan/agent/protocol"
	"caravan/internal/cluster/cloud"
	"caravan/internal/cluster/host"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// marked is something with Caravan's marks, and the claim that they name.
type marked struct {
	wire.Stray
	claimID string
	// isUnique is set if the claim says which one of the kind is its own.
	isUnique bool
}

func (s *session) marked(ctx context.Context) (found []marked, _ error) {
	add := func(kind, id, name, claimID string, isUnique bool) {
		found = append(found, marked{Stray: wire.Stray{Kind: kind, ID: id, Name: name}, claimID: claimID, isUnique: isUnique})
	}
	machines, serversErr := s.servers(ctx, servers.ListOpts{Tags: ownTag})
	for _, server := range machines {
		add("server", server.ID, server.Name, server.Metadata[claimKey], true)
	}
	disks, volumesErr := s.volumes(ctx, ownTag, ownTag)
	if isMissingService(volumesErr) {
		volumesErr = nil
	}
	for _, volume := range disks {
		add("volume", volume.ID, volume.Name, volume.Metadata[claimKey], true)
	}
	addresses, addressesErr := s.addresses(ctx, "")
	for _, address := range addresses {
		add("floating address", address.ID, address.FloatingIP, strings.TrimPrefix(address.Description, descriptionPrefix), false)
	}
	ofPorts, portsErr := s.securityGroups(ctx, groups.ListOpts{})
	for _, group := range ofPorts {
		if owner, isOwn := strings.CutPrefix(group.Description, descriptionPrefix); isOwn {
			add("security group", group.ID, group.Name, owner, true)
		}
	}
	ofServers, groupsErr := s.serverGroups(ctx, ownerTag(""))
	for _, group := range ofServers {
		if owner, _, isOwn := strings.Cut(strings.TrimPrefix(group.Name, ownerTag("")), "."); isOwn {
			add("server group", group.ID, group.Name, owner, false)
		}
	}
	// A cloud without routers has no floating addresses.
	return found, cmp.Or(serversErr, volumesErr, ignoreMissing(addressesErr), portsErr, groupsErr)
}

// strays are never deleted: the records may be older than they are.
func (p *Provider) strays(ctx context.Context, s *session) (strays []wire.Stray, _ error) {
	found, err := s.marked(ctx)
	if err != nil {
		return nil, err
	}
	for _, one := range found {
		isOwned, err := p.isOwned(ctx, one)
		if err != nil {
			return nil, err
		}
		if !isOwned {
			strays = append(strays, one.Stray)
		}
	}
	return strays, nil
}

func (p *Provider) isOwned(ctx context.Context, one marked) (bool, error) {
	claim, err := p.Store.Claim(ctx, one.claimID)
	switch {
	case err != nil:
	case one.isUnique && claim.Resource != "" && claim.Resource != one.ID:
		return false, nil
	case claim.IsReleased():
	case claim.Kind == store.VolumeClaim:
		_, err = p.Store.Volume(ctx, claim.ID)
	default:
		_, err = p.Store.ClusterByUID(ctx, claim.Owner)
	}
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// FindNodes implements provider.Finder. It puts the claims of the servers that call these workers back on record.
func (p *Provider) FindNodes(ctx context.Context) (found []provider.Found, _ error) {
	clouds, err := p.Store.AllClouds(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range clouds {
		var nodes []provider.Found
		err := p.patiently(ctx, record.Project, record.Name, planningPatience, func(s *session) (err error) {
			nodes, err = p.findIn(ctx, s, record)
			return err
		})
		if err != nil {
			slog.Warn("cannot look for nodes in a cloud", "cloud", record.Name, "error", explain(err))
		}
		found = append(found, nodes...)
	}
	return found, nil
}

func (p *Provider) findIn(ctx context.Context, s *session, record cloud.Cloud) (found []provider.Found, _ error) {
	machines, err := s.servers(ctx, servers.ListOpts{Tags: ownTag})
	if err != nil {
		return nil, err
	}
	machines = slices.DeleteFunc(machines, func(server servers.Server) bool {
		return server.Metadata[workersKey] != p.Server || server.Metadata[projectKey] != record.Project
	})
	for _, server := range machines {
		name, owner := host.SplitNodeID(server.Metadata[claimKey])
		machine := provider.Machine{Address: fixedAddress(&server), AgentPort: protocol.Port, Root: protocol.HostRoot}
		claim := store.Claim{Project: record.Project, Cloud: record.Name, Owner: owner, Node: name, Requests: 1}
		if machine.PublicAddress, err = p.reclaim(ctx, s, server, claim); err != nil {
			return nil, err
		}
		found = append(found, provider.Found{Owner: owner, Name: name, Machine: machine})
	}
	return found, nil
}

// reclaim adds the claims that a server lacks, each like the given one, and returns its floating address.
func (p *Provider) reclaim(ctx context.Context, s *session, server servers.Server, like store.Claim) (public string, _ error) {
	own, shared := like, like
	own.Kind, own.ID, own.Resource = store.ServerClaim, server.Metadata[claimKey], server.ID
	own.Chosen, _ = strconv.Atoi(server.Metadata[requestKey])
	own.BootTimeout = defaultBootTimeout
	addresses, err := s.addresses(ctx, own.ID)
	if err := ignoreMissing(err); err != nil {
		return "", err
	}
	if len(addresses) > 0 {
		own.HasAddress, public = true, addresses[0].FloatingIP
	}
	shared.Kind, shared.ID, shared.Node = store.GroupsClaim, like.Owner, ""
	claims := []store.Claim{own, shared}
	for _, attached := range server.AttachedVolumes {
		volume, err := s.volume(ctx, attached.ID)
		if err != nil {
			return "", err
		}
		if id := volume.Metadata[claimKey]; id != "" {
			like.Kind, like.ID, like.Resource = store.VolumeClaim, id, volume.ID
			claims = append(claims, like)
		}
	}
	for _, claim := range claims {
		if _, err := p.edit(ctx, claim.ID, claim, func(*store.Claim) {}); err != nil {
			return "", err
		}
	}
	return public, nil
}
