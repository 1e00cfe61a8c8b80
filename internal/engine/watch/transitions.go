package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"caravan/internal/engine/bus"
	"caravan/internal/engine/health"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const (
	// eventTimeout bounds the wait for an overloaded reactor. The event is then sent again.
	eventTimeout   = 2 * time.Second
	maxDetailBytes = 500
	maxReasonBytes = 1500
)

// save stores a grade, with its transition and notice if the colour is new.
// It reports false, and no error, if another worker was quicker or the cluster is gone.
func (g *grading) save(ctx context.Context, graded *wire.Health) (saved bool, _ error) {
	next := g.stored
	next.Health = *graded
	next.Version++
	turns := graded.Status != g.stored.Status
	if turns {
		next.Since = g.now()
	}
	err := g.store.Write(ctx, "health/"+g.record.UID, func(q store.Queries) error {
		if err := q.SaveHealth(ctx, next); err != nil || !turns {
			return err
		}
		return g.addTransition(ctx, q, transitionOf(g.stored, next))
	})
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("storing its health: %w", err)
	}
	if turns {
		slog.Info("a cluster's health has changed", "project", g.record.Project, "cluster", g.record.Name, "health", next.Status)
		g.notifier.Wake()
	}
	return true, nil
}

func transitionOf(before, after store.Health) store.Transition {
	t := store.Transition{Version: after.Version}
	t.HealthTransition = wire.HealthTransition{Time: after.Since, From: before.Status, To: after.Status}
	for _, check := range after.Checks {
		if check.Status != plugin.Green {
			check.Detail = wire.Abridge(check.Detail, maxDetailBytes)
			t.Checks = append(t.Checks, check)
		}
	}
	slices.SortStableFunc(t.Checks, func(a, b plugin.Check) int { return health.Rank(b.Status) - health.Rank(a.Status) })
	return t
}

func (g *grading) addTransition(ctx context.Context, q store.Queries, t store.Transition) error {
	// That a new cluster is green is no news, nor is a stop or a start.
	isQuiet := t.To == wire.HealthStopped || t.To == plugin.Green && !isColour(t.From)
	if err := q.AddTransition(ctx, g.record.UID, t, isQuiet); err != nil || isQuiet {
		return err
	}
	return g.notifier.Post(ctx, q, noticeOf(g.record, t))
}

// keyOf has the time, since a restore of the control plane takes the versions back.
func keyOf(record store.Cluster, t store.Transition) string {
	return fmt.Sprintf("health/%s/%d/%d", record.UID, t.Version, t.Time.Unix())
}

func noticeOf(record store.Cluster, t store.Transition) wire.Notice {
	topics := map[string]string{
		plugin.Green: wire.TopicHealthRecovered, plugin.Yellow: wire.TopicHealthYellow, plugin.Red: wire.TopicHealthRed,
	}
	lines := []string{"It was " + t.From + "."}
	if reason := t.Reason(); reason != "" {
		lines = append(lines, wire.Abridge(reason, maxReasonBytes))
	}
	lines = append(lines, "See: caravan cluster show "+record.Name)
	return wire.Notice{
		Key:     keyOf(record, t),
		Topic:   topics[t.To],
		Project: record.Project,
		Cluster: record.Name,
		Title:   "Cluster " + record.Name + " is " + t.To,
		Details: strings.Join(lines, "\n"),
		Facts:   map[string]string{"health": t.To, "previous": t.From, "checks": strings.Join(checkNames(t), ",")},
		Time:    t.Time,
	}
}

func checkNames(t store.Transition) []string {
	names := make([]string, len(t.Checks))
	for i, check := range t.Checks {
		names[i] = check.Name
	}
	return names
}

// publish sends the events of the cluster's transitions, also those of a worker that died first. The reactor counts each once.
func (g *grading) publish(ctx context.Context) error {
	transitions, err := g.store.UnpublishedTransitions(ctx, g.record.UID)
	if err != nil {
		return fmt.Errorf("listing its transitions: %w", err)
	}
	for _, t := range transitions {
		if err := g.sendEvent(ctx, t); err != nil {
			return fmt.Errorf("sending the event of its health: %w", err)
		}
		if err := g.store.MarkTransitionPublished(ctx, g.record.UID, t.Version); err != nil {
			return fmt.Errorf("recording that an event was sent: %w", err)
		}
	}
	return nil
}

func (g *grading) sendEvent(ctx context.Context, t store.Transition) error {
	event := wire.NewEvent("caravan/cluster/"+g.record.Name+"/health/"+t.To, map[string]any{
		"cluster":  g.record.Name,
		"health":   t.To,
		"previous": t.From,
		"checks":   checkNames(t),
		"reason":   wire.Abridge(t.Reason(), maxReasonBytes),
	})
	ctx, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	batch := wire.EventBatch{Sender: keyOf(g.record, t), Sequence: 1, Events: []wire.Event{event}}
	return g.bus.Send(ctx, g.record.Project, bus.Parcel{EventBatch: batch})
}
