package openstack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"

	"caravan/internal/provider"
	"caravan/internal/store"
)

// descriptionPrefix, with a claim's id, marks what Neutron makes. Its tags cannot be given in a create.
const descriptionPrefix = "Caravan's, for "

// A server group has only its name to be known by.
func serverGroupPrefix(owner string) string { return ownerTag(owner) + "." }

func serverGroupName(order provider.Order) string {
	return serverGroupPrefix(order.Owner) + order.AntiAffinity
}

// makeGroups finds or makes what the server shares with the cluster's others.
func (b *build) makeGroups(ctx context.Context, s *session) error {
	b.securityGroups = b.settings.SecurityGroups
	if !b.settings.hasOwnGroup() && b.order.AntiAffinity == "" {
		return nil
	}
	turn, _ := b.sharing.LoadOrStore(b.order.Owner, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	claim := b.newClaim(store.GroupsClaim, b.order.Owner)
	claim.Node = ""
	claim, err := b.stake(ctx, claim)
	if err != nil {
		return err
	}
	if b.settings.hasOwnGroup() {
		id, err := b.makeSecurityGroup(ctx, s, &claim)
		if err != nil {
			return err
		}
		b.securityGroups = append(slices.Clone(b.securityGroups), id)
	}
	if b.order.AntiAffinity != "" {
		b.serverGroup, err = b.makeServerGroup(ctx, s, &claim)
	}
	return err
}

// ownSecurityGroups lists a cluster's, the oldest first. Any but that one is a duplicate.
func (s *session) ownSecurityGroups(ctx context.Context, owner string) ([]groups.SecGroup, error) {
	mark := descriptionPrefix + owner
	found, err := s.securityGroups(ctx, groups.ListOpts{Description: mark})
	slices.SortFunc(found, func(a, b groups.SecGroup) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return slices.DeleteFunc(found, func(group groups.SecGroup) bool { return group.Description != mark }), err
}

func (b *build) makeSecurityGroup(ctx context.Context, s *session, claim *store.Claim) (string, error) {
	neutron, err := s.neutron()
	if err != nil {
		return "", err
	}
	found, err := s.ownSecurityGroups(ctx, b.order.Owner)
	if err != nil {
		return "", err
	}
	if len(found) == 0 {
		err := b.request(ctx, claim, func(ctx context.Context, _ int) error {
			request := groups.CreateOpts{Name: "caravan-" + b.order.Cluster, Description: descriptionPrefix + b.order.Owner}
			group, err := groups.Create(ctx, neutron, request).Extract()
			if err == nil {
				found = append(found, *group)
			}
			return doing("making the security group", err)
		})
		if err != nil {
			return "", err
		}
	}
	group := found[max(0, slices.IndexFunc(found, func(group groups.SecGroup) bool { return group.ID == claim.Resource }))]
	if err := b.update(ctx, claim, func(c *store.Claim) { c.Resource = group.ID }); err != nil {
		return "", err
	}
	return group.ID, b.settleRules(ctx, s, group)
}

// serverGroups lists those whose names begin with a prefix, the fullest first.
func (s *session) serverGroups(ctx context.Context, prefix string) ([]servergroups.ServerGroup, error) {
	nova, err := s.nova()
	if err != nil {
		return nil, err
	}
	found, err := all(ctx, "server groups", servergroups.List(nova, nil), servergroups.ExtractServerGroups)
	slices.SortFunc(found, func(a, b servergroups.ServerGroup) int {
		return cmp.Or(len(b.Members)-len(a.Members), cmp.Compare(a.ID, b.ID))
	})
	return slices.DeleteFunc(found, func(group servergroups.ServerGroup) bool { return !strings.HasPrefix(group.Name, prefix) }), err
}

// findServerGroup returns one without an id if there is none.
func (s *session) findServerGroup(ctx context.Context, name string) (servergroups.ServerGroup, error) {
	found, err := s.serverGroups(ctx, name)
	for _, group := range found {
		if group.Name == name {
			return group, nil
		}
	}
	return servergroups.ServerGroup{}, err
}

func (b *build) makeServerGroup(ctx context.Context, s *session, claim *store.Claim) (id string, _ error) {
	name := serverGroupName(b.order)
	// The group that this cluster's servers have been given holds, though a late duplicate may come before it in the list.
	if id := claim.ServerGroups[name]; id != "" {
		found, err := s.serverGroups(ctx, name)
		if err != nil || slices.ContainsFunc(found, func(group servergroups.ServerGroup) bool { return group.ID == id }) {
			return id, err
		}
	}
	group, err := s.findServerGroup(ctx, name)
	if err == nil && group.ID == "" {
		group.ID, err = b.requestServerGroup(ctx, s, claim, name)
	}
	if err != nil {
		return "", err
	}
	return group.ID, b.update(ctx, claim, func(c *store.Claim) {
		if c.ServerGroups == nil {
			c.ServerGroups = map[string]string{}
		}
		c.ServerGroups[name] = group.ID
	})
}

func (b *build) requestServerGroup(ctx context.Context, s *session, claim *store.Claim, name string) (id string, _ error) {
	nova, err := s.nova()
	if err != nil {
		return "", err
	}
	request := servergroups.CreateOpts{Name: name, Policy: "anti-affinity"}
	if b.settings.SoftAntiAffinity {
		request.Policy = "soft-anti-affinity"
	}
	err = b.request(ctx, claim, func(ctx context.Context, _ int) error {
		made, err := servergroups.Create(ctx, nova, request).Extract()
		if err == nil {
			id = made.ID
		}
		return doing("making the server group", err)
	})
	return id, err
}

// removeGroups deletes a cluster's. Of a claim that is not released, it spares those that were chosen.
func (s *session) removeGroups(ctx context.Context, claim store.Claim) error {
	nova, novaErr := s.nova()
	neutron, neutronErr := s.neutron()
	ofServers, serversErr := s.serverGroups(ctx, serverGroupPrefix(claim.Owner))
	ofPorts, portsErr := s.ownSecurityGroups(ctx, claim.Owner)
	err := cmp.Or(novaErr, neutronErr, serversErr, portsErr)
	if err != nil {
		return err
	}
	isSpare := func(id, chosen string) bool { return claim.IsReleased() || chosen != "" && id != chosen }
	for _, group := range ofServers {
		if isSpare(group.ID, claim.ServerGroups[group.Name]) {
			err = errors.Join(err, doing("deleting a server group", ignoreMissing(servergroups.Delete(ctx, nova, group.ID).ExtractErr())))
		}
	}
	for _, group := range ofPorts {
		if isSpare(group.ID, claim.Resource) {
			err = errors.Join(err, doing("deleting the security group", ignoreMissing(groups.Delete(ctx, neutron, group.ID).ExtractErr())))
		}
	}
	return err
}
