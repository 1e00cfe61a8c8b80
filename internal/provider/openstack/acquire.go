package openstack

import (
	"context"

	"golang.org/x/sync/errgroup"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// build is the making of one node.
type build struct {
	*Provider
	order    provider.Order
	settings settings
	claim    store.Claim

	// volumeIDs maps Caravan's ids to Cinder's.
	volumeIDs      map[string]string
	securityGroups []string
	serverGroup    string
}

// Acquire implements provider.Provider.
func (p *Provider) Acquire(ctx context.Context, order provider.Order) (provider.Machine, error) {
	b := &build{Provider: p, order: order, volumeIDs: map[string]string{}}
	b.settings, _ = settingsOf(order.Settings)
	machine, err := b.run(ctx)
	return machine, plain(b.settings.Cloud, err)
}

func (b *build) newClaim(kind, id string) store.Claim {
	return store.Claim{ID: id, Kind: kind, Project: b.order.Project, Cloud: b.settings.Cloud, Owner: b.order.Owner, Node: b.order.Name}
}

func (b *build) patiently(ctx context.Context, work func(*session) error) error {
	return b.Provider.patiently(ctx, b.order.Project, b.settings.Cloud, workingPatience, work)
}

func (b *build) run(ctx context.Context) (machine provider.Machine, err error) {
	if _, err := b.Store.FindCloud(ctx, b.order.Project, b.settings.Cloud); err != nil {
		return machine, retryable(err)
	}
	claim := b.newClaim(store.ServerClaim, cluster.NodeID(b.order.Owner, b.order.Name))
	claim.BootTimeout = b.settings.bootTimeout()
	claim.HasAddress = b.settings.AddressPool != ""
	if b.claim, err = b.stake(ctx, claim); err != nil {
		return machine, err
	}
	if b.claim.Resource == "" {
		if err := b.prepare(ctx); err != nil {
			return machine, err
		}
		if err := b.patiently(ctx, func(s *session) error { return b.makeServer(ctx, s) }); err != nil {
			return machine, err
		}
	}
	machine = provider.Machine{AgentPort: protocol.Port, Root: protocol.HostRoot}
	err = b.patiently(ctx, func(s *session) (err error) {
		if machine.Address, err = s.awaitActive(ctx, b.claim); err != nil {
			return err
		}
		if b.claim.Unanswered > 0 {
			if err := s.removeServers(ctx, b.claim, b.claim.Resource); err != nil {
				return err
			}
		}
		if b.claim.HasAddress {
			machine.PublicAddress, err = b.makeAddress(ctx, s)
		}
		return err
	})
	return machine, err
}

// prepare makes all that the server is given.
func (b *build) prepare(ctx context.Context) error {
	var work errgroup.Group
	work.Go(func() error { return b.makeVolumes(ctx) })
	work.Go(func() error { return b.patiently(ctx, func(s *session) error { return b.makeGroups(ctx, s) }) })
	return work.Wait()
}
