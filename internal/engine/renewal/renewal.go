// Package renewal asks for new certificates for a cluster's nodes when theirs have reached half of their life.
package renewal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"caravan/internal/store"
	"caravan/internal/wire"
)

// Actor is who a renewal is on record as asked by.
const Actor = "renewal"

const (
	// Interval is how often Round is meant to be called.
	Interval = 5 * time.Second
	// longestPause is the time between two tries for a cluster. Short-lived certificates get more.
	longestPause = time.Hour
)

// Submitter is the door to the clusters' queues.
type Submitter interface {
	Submit(ctx context.Context, ref wire.ClusterRef, request wire.Request, ifIdle bool) (*wire.Change, error)
}

// Renewer is safe for each of several workers to have, and not for concurrent use.
type Renewer struct {
	Store     *store.Store
	Submitter Submitter

	// known maps a cluster's UID to what has been read of it, so that a round costs one query.
	known map[string]schedule
}

// schedule is that of one revision of a cluster.
type schedule struct {
	revision int
	// due is zero if the nodes have no certificates.
	due time.Time
	// urgent is when they have a quarter of their life left, and no longer wait for a maintenance window.
	urgent time.Time
	// pause follows a try, and next is when that is over.
	pause time.Duration
	next  time.Time
	// unrenewed lists the nodes that need a renewal as soon as they answer.
	unrenewed []string
}

// Round asks for the renewals that are due. One cluster's failure does not hold up the others.
func (r *Renewer) Round(ctx context.Context, now time.Time) error {
	records, err := r.Store.Clusters(ctx, "")
	if err != nil {
		return fmt.Errorf("listing the clusters: %w", err)
	}
	var failures []error
	known := map[string]schedule{}
	for _, record := range records {
		s := r.known[record.UID]
		if err := r.tend(ctx, record, &s, now); err != nil {
			failures = append(failures, fmt.Errorf("cluster %s: %w", record.Name, err))
		}
		known[record.UID] = s
	}
	r.known = known
	return errors.Join(failures...)
}

func (r *Renewer) tend(ctx context.Context, record store.Cluster, s *schedule, now time.Time) error {
	if record.Status != wire.StatusActive && record.Status != wire.StatusStopped {
		return nil
	}
	if s.revision != record.Revision {
		if err := r.read(ctx, record, s); err != nil {
			return err
		}
	}
	if due, err := r.isDue(ctx, record, *s, now); !due {
		return err
	}
	request := wire.Request{Kind: wire.KindRotate, Rotate: wire.RotateCertificates, IfRevision: &record.Revision, Unattended: true}
	// Workers that ask within one pause ask for the same change.
	request.Key = fmt.Sprintf("%s %s/%d/%d", Actor, record.UID, record.Revision, now.Truncate(s.pause).Unix())
	_, err := r.Submitter.Submit(ctx, record.Ref(), request, true)
	if errors.Is(err, wire.ErrBusy) {
		return nil
	}
	s.next = now.Add(s.pause)
	return err
}

func (r *Renewer) isDue(ctx context.Context, record store.Cluster, s schedule, now time.Time) (bool, error) {
	switch {
	case s.due.IsZero() || now.Before(s.next):
		return false, nil
	case now.After(s.urgent), now.After(s.due) && record.Policy.NextOpening(now).IsZero():
		return true, nil
	case len(s.unrenewed) == 0:
		return false, nil
	}
	graded, err := r.Store.Health(ctx, record.UID)
	isBack := func(node wire.NodeHealth) bool { return !node.Silent && slices.Contains(s.unrenewed, node.Name) }
	return slices.ContainsFunc(graded.Nodes, isBack), err
}

func (r *Renewer) read(ctx context.Context, record store.Cluster, s *schedule) error {
	revision, err := r.Store.CurrentRevision(ctx, record)
	if err != nil {
		return err
	}
	secrets, err := r.Store.Secrets(ctx, record.UID)
	if err != nil {
		return fmt.Errorf("reading its secrets: %w", err)
	}
	expiries, err := revision.Generations.Expiries(secrets, revision.Cluster.NodeNames())
	if err != nil {
		return err
	}
	*s = schedule{revision: record.Revision, next: s.next, unrenewed: revision.Unrenewed}
	for _, expiry := range expiries {
		if !expiry.Renews.IsZero() && (s.due.IsZero() || expiry.Renews.Before(s.due)) {
			s.due = expiry.Renews
			s.urgent = expiry.Renews.Add(expiry.Ends.Sub(expiry.Renews) / 2)
			s.pause = min(longestPause, expiry.Ends.Sub(expiry.Renews)/6)
		}
	}
	return nil
}
