package openstack

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"caravan/internal/provider"
	"caravan/internal/store"
)

// How Caravan's servers and volumes are known. A node's id is too long for a tag.
const (
	ownTag     = "caravan"
	claimKey   = "caravan_claim"
	clusterKey = "caravan_cluster"
	projectKey = "caravan_project"
	requestKey = "caravan_request"
	workersKey = "caravan_workers"
)

func ownerTag(owner string) string { return "caravan-" + owner }

// Nova's states.
const (
	serverActive      = "ACTIVE"
	serverBuilding    = "BUILD"
	serverOff         = "SHUTOFF"
	serverFailed      = "ERROR"
	serverDeleted     = "DELETED"
	serverSoftDeleted = "SOFT_DELETED"
)

// removalTime bounds the wait for a server or a volume to go.
const removalTime = 3 * time.Minute

// buildGrace is for how long a build may go on before its server is deleted. Nova cleans up less well in the middle of one.
const buildGrace = 30 * time.Second

func hasTag(server servers.Server, tag string) bool {
	return server.Tags != nil && slices.Contains(*server.Tags, tag)
}

// isFor goes by the server's own marks, since Nova ignores a filter that it does not know.
// The one that a create has answered with needs no tag, as Nova shows it without any for a moment.
func isFor(server servers.Server, claim store.Claim) bool {
	isKnown := server.ID == claim.Resource || hasTag(server, ownerTag(claim.Owner))
	return isKnown && server.Metadata[claimKey] == claim.ID
}

func (s *session) servers(ctx context.Context, filter servers.ListOpts) ([]servers.Server, error) {
	nova, err := s.nova()
	if err != nil {
		return nil, err
	}
	found, err := all(ctx, "servers", servers.List(nova, filter), servers.ExtractServers)
	return slices.DeleteFunc(found, func(server servers.Server) bool { return !hasTag(server, filter.Tags) }), err
}

// serversOf lists all that were made for a claim, the oldest first.
func (s *session) serversOf(ctx context.Context, claim store.Claim) ([]servers.Server, error) {
	found, err := s.servers(ctx, servers.ListOpts{Tags: ownerTag(claim.Owner)})
	slices.SortStableFunc(found, func(a, b servers.Server) int { return a.Created.Compare(b.Created) })
	return slices.DeleteFunc(found, func(server servers.Server) bool { return !isFor(server, claim) }), err
}

// server returns one that is gone with the state serverDeleted.
func (s *session) server(ctx context.Context, id string) (*servers.Server, error) {
	nova, err := s.nova()
	if err != nil {
		return nil, err
	}
	server, err := servers.Get(ctx, nova, id).Extract()
	if hasStatus(err, http.StatusNotFound) {
		return &servers.Server{ID: id, Status: serverDeleted}, nil
	}
	return server, doing("looking at the server", err)
}

// makeServer gives the claim its server: one that an earlier request has made, or else a new one.
func (b *build) makeServer(ctx context.Context, s *session) error {
	if adopted, err := b.adoptServer(ctx, s); adopted || err != nil {
		return err
	}
	nova, err := s.nova()
	if err != nil {
		return err
	}
	err = b.request(ctx, &b.claim, func(ctx context.Context, number int) error {
		server, err := servers.Create(ctx, nova, b.serverRequest(number), servers.SchedulerHintOpts{Group: b.serverGroup}).Extract()
		if err != nil {
			return doing("making the server", err)
		}
		return b.choose(ctx, server.ID, number)
	})
	if isRefusal(err) {
		// An earlier request may have arrived meanwhile, and taken the volumes or the last of the quota.
		if adopted, _ := b.adoptServer(ctx, s); adopted {
			return nil
		}
	}
	return err
}

func (b *build) adoptServer(ctx context.Context, s *session) (adopted bool, _ error) {
	if b.claim.Resource != "" || b.claim.Unanswered == 0 {
		return b.claim.Resource != "", nil
	}
	found, err := s.serversOf(ctx, b.claim)
	if err != nil || len(found) == 0 {
		return false, err
	}
	number, _ := strconv.Atoi(found[0].Metadata[requestKey])
	return true, b.choose(ctx, found[0].ID, number)
}

// choose settles which server is the node. No other gets the agent.
func (b *build) choose(ctx context.Context, id string, request int) error {
	return b.update(ctx, &b.claim, func(c *store.Claim) {
		if c.Resource == "" {
			c.Resource, c.Chosen = id, request
		}
	})
}

// serverRequest is written out, since the library's has no names of devices.
type serverRequest map[string]any

func (r serverRequest) ToServerCreateMap() (map[string]any, error) {
	return map[string]any{"server": r}, nil
}

func (b *build) serverRequest(number int) serverRequest {
	metadata := map[string]string{
		claimKey: b.claim.ID, requestKey: strconv.Itoa(number), projectKey: b.order.Project, clusterKey: b.order.Cluster, workersKey: b.Server,
	}
	maps.Copy(metadata, b.settings.Metadata)
	request := serverRequest{
		"name": b.order.Name, "flavorRef": b.order.Flavor.ID, "imageRef": b.order.Image.ID,
		"networks": []map[string]string{{"uuid": b.settings.Network}},
		"tags":     []string{ownTag, ownerTag(b.order.Owner)}, "metadata": metadata,
		"user_data": base64.StdEncoding.EncodeToString([]byte(b.userData(number))),
	}
	if slices.ContainsFunc(b.order.Disks, isRoot) {
		request["imageRef"] = ""
	}
	if devices := devicesOf(b.order, b.volumeIDs); len(devices) > 0 {
		request["block_device_mapping_v2"] = devices
	}
	var groups []map[string]string
	for _, id := range b.securityGroups {
		groups = append(groups, map[string]string{"name": id})
	}
	if len(groups) > 0 {
		request["security_groups"] = groups
	}
	if b.order.Zone != "" {
		request["availability_zone"] = b.order.Zone
	}
	if b.settings.KeyPair != "" {
		request["key_name"] = b.settings.KeyPair
	}
	if b.settings.ConfigDrive {
		request["config_drive"] = true
	}
	return request
}

// faultOf says why a server will never run, or is nil.
func faultOf(server *servers.Server) error {
	switch server.Status {
	case serverFailed:
		return &provider.BootError{Cause: "Nova could not start its server: " + server.Fault.Message}
	case serverDeleted, serverSoftDeleted:
		return &provider.BootError{Cause: "its server has been deleted"}
	}
	return nil
}

// awaitActive returns the server's address.
func (s *session) awaitActive(ctx context.Context, claim store.Claim) (address string, err error) {
	// Copying a large image to a host takes longer than a boot does.
	const leastPatience = 10 * time.Minute
	err = poll(ctx, max(claim.BootTimeout, leastPatience), func() error {
		server, err := s.server(ctx, claim.Resource)
		if err != nil {
			return err
		}
		address = fixedAddress(server)
		if fault := faultOf(server); fault != nil {
			return fault
		}
		if address == "" || server.Status != serverActive && server.Status != serverOff {
			return fmt.Errorf("the server is in the state %s: %w", server.Status, errNotYet)
		}
		return nil
	})
	return address, err
}

// fixedAddress prefers one of IPv4, as the agent does.
func fixedAddress(server *servers.Server) (best string) {
	for _, entries := range server.Addresses {
		list, _ := entries.([]any)
		for _, entry := range list {
			fields, _ := entry.(map[string]any)
			text, _ := fields["addr"].(string)
			address, err := netip.ParseAddr(text)
			if err == nil && fields["OS-EXT-IPS:type"] != "floating" && (best == "" || address.Is4()) {
				best = text
			}
		}
	}
	return best
}

// removeServers deletes all of a claim's but the one that is spared.
func (s *session) removeServers(ctx context.Context, claim store.Claim, spared string) error {
	found, err := s.serversOf(ctx, claim)
	if err != nil {
		return err
	}
	// A list lacks one that is only softly deleted.
	ids := []string{claim.Resource}
	for _, server := range found {
		ids = append(ids, server.ID)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if id != "" && id != spared {
			err = errors.Join(err, s.removeServer(ctx, claim, id))
		}
	}
	return err
}

func (s *session) removeServer(ctx context.Context, claim store.Claim, id string) error {
	nova, err := s.nova()
	if err != nil {
		return err
	}
	var askedIn string
	began := time.Now()
	return poll(ctx, removalTime, func() error {
		server, err := s.server(ctx, id)
		switch {
		case err != nil:
			return err
		case server.Status == serverDeleted:
			return nil
		case !isFor(*server, claim):
			return fmt.Errorf("the server %s no longer has Caravan's metadata, so it is left alone", id)
		case server.Status == serverBuilding && time.Since(began) < buildGrace:
			return fmt.Errorf("the server %s is being built: %w", id, errNotYet)
		case server.Status == askedIn:
		case server.Status == serverSoftDeleted:
			err = servers.ForceDelete(ctx, nova, id).ExtractErr()
		default:
			err = servers.Delete(ctx, nova, id).ExtractErr()
		}
		if err := ignoreMissing(err); err != nil {
			return doing("deleting the server", err)
		}
		askedIn = server.Status
		return fmt.Errorf("the server %s is not gone: %w", id, errNotYet)
	})
}
