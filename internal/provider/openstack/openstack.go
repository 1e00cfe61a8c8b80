// Package openstack makes a server for each node, with its volumes, in one of a project's clouds.
// Nothing in OpenStack is safe to create twice, so each thing is claimed in the store first, and carries its claim's id.
package openstack

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// Name is what a cluster file calls this provider.
const Name = cluster.CloudProvider

// atOnce bounds the calls of one activity to a cloud.
const atOnce = 10

// Provider is the openstack provider.
type Provider struct {
	Store *store.Store
	// FindProgram gives the path of one of Caravan's programs.
	FindProgram func(name string) (string, error)
	// Server is where servers reach the workers, and CA returns the certificates that they must find there.
	Server string
	CA     func() []byte

	// sessions maps a cloud's label to its *session.
	sessions sync.Map
	// sharing maps a cluster's UID to the *sync.Mutex under which its nodes make their groups.
	sharing sync.Map
}

// Traits implements provider.Provider.
func (p *Provider) Traits() provider.Traits { return provider.Traits{AtOnce: atOnce} }

// List implements provider.Provider. It goes by the claims, so that a cluster can be deleted while its cloud is away.
func (p *Provider) List(ctx context.Context, owner string) (names []string, _ error) {
	claims, err := p.Store.ClaimsOf(ctx, owner)
	for _, claim := range claims {
		if claim.Kind == store.ServerClaim && !claim.IsReleased() {
			names = append(names, claim.Node)
		}
	}
	slices.Sort(names)
	return names, err
}

// VolumeLocation implements provider.Volumes.
func (p *Provider) VolumeLocation(id string) string { return protocol.HostVolume(id) }

// retryable marks an error of the store, other than its answer that there is no such record.
func retryable(err error) error {
	if err == nil || errors.Is(err, store.ErrNotFound) {
		return err
	}
	return provider.StoreAway(err)
}

// edit changes a claim as it is in the store. If it is not there, a first one with an id takes its place.
func (p *Provider) edit(ctx context.Context, id string, first store.Claim, change func(*store.Claim)) (claim store.Claim, _ error) {
	err := p.Store.Write(ctx, "claim/"+id, func(q store.Queries) (err error) {
		claim, err = q.Claim(ctx, id)
		if errors.Is(err, store.ErrNotFound) && first.ID != "" {
			claim, err = first, nil
		}
		if err != nil {
			return err
		}
		change(&claim)
		return q.SaveClaim(ctx, claim)
	})
	return claim, retryable(err)
}

// update changes a claim that exists.
func (p *Provider) update(ctx context.Context, claim *store.Claim, change func(*store.Claim)) error {
	updated, err := p.edit(ctx, claim.ID, store.Claim{}, change)
	if err == nil {
		*claim = updated
	}
	return err
}

// stake puts a claim on record, or returns the one that an earlier try has left.
func (p *Provider) stake(ctx context.Context, claim store.Claim) (store.Claim, error) {
	return p.edit(ctx, claim.ID, claim, func(c *store.Claim) { c.ReleasedAt, c.IsGone = time.Time{}, false })
}

// doubtTime is how long a request without an answer is expected to take effect in.
const doubtTime = 30 * time.Minute

// request sends one that makes something for a claim, and gives it a number. The claim is in doubt until there is an answer.
func (p *Provider) request(ctx context.Context, claim *store.Claim, send func(ctx context.Context, number int) error) error {
	err := p.update(ctx, claim, func(c *store.Claim) {
		c.Requests++
		c.Unanswered++
		c.DoubtEnds = time.Now().UTC().Add(doubtTime)
	})
	if err != nil {
		return err
	}
	// Another node's failure must not cut this short, or the rollback could not know what to remove.
	ctx = context.WithoutCancel(ctx)
	outcome := send(ctx, claim.Requests)
	if outcome != nil && !isRefusal(outcome) {
		return outcome
	}
	return errors.Join(outcome, p.update(ctx, claim, func(c *store.Claim) { c.Unanswered-- }))
}
