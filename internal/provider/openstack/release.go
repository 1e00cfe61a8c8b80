package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/sys/wait"
)

const (
	// releasePatience is that of one try.
	releasePatience = 20 * time.Second
	// awaitedTime is for how long a change tries to remove something from a cloud that is away. Then Tend goes on alone.
	awaitedTime  = 5 * time.Minute
	tendInterval = 5 * time.Second
)

// Release implements provider.Provider.
func (p *Provider) Release(ctx context.Context, owner string, names []string) map[string]error {
	outcomes := fanout.Regardless(atOnce, names, func(name string) error { return p.release(ctx, cluster.NodeID(owner, name)) })
	failures := map[string]error{}
	for i, err := range outcomes {
		if err != nil {
			failures[names[i]] = err
		}
	}
	left, err := p.List(ctx, owner)
	err = retryable(err)
	if err == nil && len(left) == 0 {
		err = p.release(ctx, owner)
		p.sharing.Delete(owner)
	}
	if err != nil && len(names) > 0 {
		failures[names[0]] = cmp.Or(failures[names[0]], err)
	}
	return failures
}

// DeleteVolume implements provider.Volumes.
func (p *Provider) DeleteVolume(ctx context.Context, id string) error { return p.release(ctx, id) }

// unfinished is a removal that has failed so far.
type unfinished struct {
	cause string
	// mark is provider.ErrRetry while the change should wait, and provider.ErrFenced afterwards.
	mark error
}

func (u unfinished) Error() string { return u.cause }

func (u unfinished) Unwrap() error { return u.mark }

func (p *Provider) release(ctx context.Context, id string) error {
	claim, err := p.edit(ctx, id, store.Claim{}, func(c *store.Claim) { c.ReleasedAt = cmp.Or(c.ReleasedAt, time.Now().UTC()) })
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	err = p.patiently(ctx, claim.Project, claim.Cloud, releasePatience, func(s *session) error { return p.remove(ctx, s, claim) })
	switch {
	case err == nil || errors.Is(err, provider.ErrRetry):
		return err
	case errors.Is(err, provider.ErrInUse):
		return cmp.Or(p.callOff(ctx, claim), err)
	case ctx.Err() != nil || mayPass(err) && time.Since(claim.ReleasedAt) < awaitedTime:
		return unfinished{cause: "waiting for " + plain(claim.Cloud, err).Error(), mark: provider.ErrRetry}
	}
	cause := fmt.Sprintf("%v; Caravan keeps trying, and `caravan cloud check %s` lists what is left", plain(claim.Cloud, err), claim.Cloud)
	return unfinished{cause: cause, mark: provider.ErrFenced}
}

// callOff ends a removal that would otherwise strike whenever the volume is next left alone.
func (p *Provider) callOff(ctx context.Context, claim store.Claim) error {
	return p.update(ctx, &claim, func(c *store.Claim) { c.ReleasedAt = time.Time{} })
}

// remove deletes all that was made for a released claim. The claim stays for as long as a latecomer may.
func (p *Provider) remove(ctx context.Context, s *session, claim store.Claim) error {
	if claim.Requests > 0 || claim.Resource != "" {
		if err := s.sweep(ctx, claim, ""); err != nil {
			return err
		}
	}
	return retryable(p.Store.Write(ctx, "claim/"+claim.ID, func(q store.Queries) error {
		now, err := q.Claim(ctx, claim.ID)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil
		case err != nil || !now.IsReleased():
			return err
		case isInDoubt(now) || now.Requests > claim.Requests:
			now.IsGone = true
			return q.SaveClaim(ctx, now)
		}
		return q.DeleteClaim(ctx, claim.ID)
	}))
}

func isInDoubt(claim store.Claim) bool {
	return claim.Unanswered > 0 && time.Now().Before(claim.DoubtEnds)
}

// sweep deletes what was made for a claim, but for one resource that is spared.
func (s *session) sweep(ctx context.Context, claim store.Claim, spared string) error {
	switch claim.Kind {
	case store.VolumeClaim:
		return s.removeVolumes(ctx, claim, spared)
	case store.GroupsClaim:
		return s.removeGroups(ctx, claim)
	}
	if claim.HasAddress && claim.IsReleased() {
		if err := s.removeAddresses(ctx, claim); err != nil {
			return err
		}
	}
	return s.removeServers(ctx, claim, spared)
}

// Tend removes what a change could not, and what a request without an answer has made since. Every worker may run it.
func (p *Provider) Tend(ctx context.Context) {
	complaints := map[string]string{}
	for wait.Sleep(ctx, tendInterval) {
		claims, err := p.Store.UnsettledClaims(ctx)
		if err != nil {
			continue
		}
		// A change has the first try, and what is being made is not to be touched.
		claims = slices.DeleteFunc(claims, func(claim store.Claim) bool {
			return claim.IsReleased() && time.Since(claim.ReleasedAt) < releasePatience && !claim.IsGone ||
				!claim.IsReleased() && claim.Resource == "" && claim.ServerGroups == nil
		})
		earlier := complaints
		complaints = map[string]string{}
		for i, err := range fanout.Regardless(atOnce, claims, func(claim store.Claim) error { return p.tend(ctx, claim) }) {
			if id := claims[i].ID; err != nil && ctx.Err() == nil {
				complaints[id] = explain(err)
				if complaints[id] != earlier[id] {
					slog.Warn("cannot remove something from a cloud yet", "cloud", claims[i].Cloud, "claim", id, "error", complaints[id])
				}
			}
		}
	}
}

func (p *Provider) tend(ctx context.Context, claim store.Claim) error {
	s, err := p.session(ctx, claim.Project, claim.Cloud)
	if err != nil {
		return err
	}
	if claim.IsReleased() {
		err := p.remove(ctx, s, claim)
		if errors.Is(err, provider.ErrInUse) {
			return cmp.Or(p.callOff(ctx, claim), err)
		}
		return err
	}
	if err := s.sweep(ctx, claim, claim.Resource); err != nil {
		return err
	}
	if isInDoubt(claim) {
		return nil
	}
	return p.update(ctx, &claim, func(c *store.Claim) {
		if !isInDoubt(*c) {
			c.Unanswered = 0
		}
	})
}
