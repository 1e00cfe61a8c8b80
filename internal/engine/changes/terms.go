package changes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// ReactorActor is who the history says asked for the reactor's changes.
const ReactorActor = "reactor"

// Terms is what a cluster's policy asks of one change.
type Terms struct {
	Approval bool
	// Window is set if the change needs one, and Opening is when the next opens, unless one is open.
	Window  bool
	Opening time.Time
}

// TermsOf is the one place that says whom a policy binds.
func TermsOf(policy *cluster.Policy, change store.Change, now time.Time) Terms {
	request := change.Request
	isOverridden := request.Override != "" || change.Decision.Is(wire.Overridden)
	isSequel := change.Previous != 0
	// The others of Caravan's own renew certificates and verify backups.
	isExempt := change.Own && (change.Actor != ReactorActor || policy.Exempts(cluster.ExemptReactor))
	if isOverridden || isSequel || isExempt {
		return Terms{}
	}
	heals := change.Own && request.Heals
	terms := Terms{Approval: policy.RequiresApproval()}
	if heals && policy.Exempts(cluster.ExemptHealing) {
		terms.Approval = false
	}
	if !heals && !wire.KindOf(request.Kind).IsWayOut() {
		terms.Window = policy != nil && len(policy.Windows) > 0
		terms.Opening = policy.NextOpening(now)
	}
	return terms
}

// Standing is where a change that has not begun stands. The zero value means that it may start.
type Standing struct {
	Waiting wire.Waiting
	// Refusal says why it never will, and Withdrawn that someone has cancelled it.
	Refusal   string
	Withdrawn bool
}

// Waits reports whether the change may yet start, but not now.
func (s Standing) Waits() bool { return s.Waiting.For != "" }

// StandingOf changes nothing. The record is empty if the cluster is gone.
func StandingOf(ctx context.Context, q store.Queries, record store.Cluster, change store.Change, now time.Time) (Standing, error) {
	terms := TermsOf(record.Policy, change, now)
	switch {
	case change.Decision.Is(wire.Withdrawn):
		return Standing{Withdrawn: true}, nil
	case change.Decision.Is(wire.Rejected):
		return Standing{Refusal: "it was " + change.Decision.String()}, nil
	case len(change.Problems) > 0:
		return Standing{Refusal: change.Problems.Error()}, nil
	case record.UID == "":
		return Standing{Refusal: "cluster " + change.Cluster + " has been deleted"}, nil
	case terms.Approval && !change.Decision.Is(wire.Approved):
		return standingWithoutApproval(record.Policy, change, now), nil
	}
	other, err := firstAwaited(ctx, q, change)
	switch {
	case err != nil:
		return Standing{}, err
	case other != "":
		return Standing{Waiting: wire.Waiting{For: wire.WaitCluster, Cluster: other}}, nil
	case !terms.Opening.IsZero():
		return Standing{Waiting: wire.Waiting{For: wire.WaitWindow, Until: terms.Opening}}, nil
	case terms.Window:
		return standingInWindow(ctx, q, change)
	}
	return Standing{}, nil
}

func standingInWindow(ctx context.Context, q store.Queries, change store.Change) (Standing, error) {
	pending, err := q.PendingChanges(ctx, change.ClusterUID)
	for _, earlier := range pending {
		isReady := earlier.Waiting == nil || earlier.Waiting.For == wire.WaitWindow || earlier.Waiting.For == wire.WaitTurn
		if earlier.Number < change.Number && earlier.WasHeld && earlier.State == wire.StateQueued && isReady {
			return Standing{Waiting: wire.Waiting{For: wire.WaitTurn}}, nil
		}
	}
	return Standing{}, err
}

func standingWithoutApproval(policy *cluster.Policy, change store.Change, now time.Time) Standing {
	asked := change.AskedAt
	if asked.IsZero() {
		asked = now
	}
	expiry := asked.Add(policy.ApprovalTime()).UTC()
	if now.Before(expiry) {
		return Standing{Waiting: wire.Waiting{For: wire.WaitApproval, Until: expiry}}
	}
	return Standing{Refusal: "nobody approved it, and the request expired at " + wire.Moment(expiry)}
}

// firstAwaited names a cluster whose change must end first, and that this one must not wait for in its queue:
// that change may be held for days, and a delete in the queue would cancel all others.
func firstAwaited(ctx context.Context, q store.Queries, change store.Change) (string, error) {
	for _, awaited := range change.Request.After {
		ended, err := hasEnded(ctx, q, awaited.Change)
		if err != nil {
			return "", err
		}
		if ended {
			continue
		}
		first, err := q.Change(ctx, awaited.Change)
		if err != nil {
			return "", fmt.Errorf("reading the change %s: %w", awaited.Change, err)
		}
		other, err := q.ClusterByUID(ctx, first.ClusterUID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", fmt.Errorf("reading cluster %s: %w", awaited.Cluster, err)
		}
		if first.WasHeld || other.Policy != nil || change.WasHeld || wire.KindOf(change.Kind).Deletes() {
			return awaited.Cluster, nil
		}
	}
	return "", nil
}

// hasEnded follows a change's sequels.
func hasEnded(ctx context.Context, q store.Queries, id string) (bool, error) {
	for {
		change, err := q.Change(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return true, nil
		}
		if err != nil {
			return false, fmt.Errorf("reading the change %s: %w", id, err)
		}
		if change.Next == 0 {
			return change.Finished(), nil
		}
		id = change.Ref().ChangeID(change.ClusterUID, change.Next)
	}
}
