package watch

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/engine/fleet"
	"caravan/internal/engine/health"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const (
	// startGrace is how long no colour gets worse after a start or a gap. Networks and services may be waking up too.
	startGrace = 20 * time.Second
	// changeGrace is for how long after the end of a change a green counts at once.
	changeGrace = 10 * time.Second
)

// grading is one turn of work on a cluster.
type grading struct {
	*Watcher
	cluster *watched
	record  store.Cluster
	// noticed is when the record was first seen, and began when the work did.
	noticed, began time.Time

	stored    store.Health
	excuse    excuse
	fleet     *fleet.Fleet
	names     []string
	questions map[string]fleet.Question
	// asked holds the nodes that have been called in this turn.
	asked map[string]bool
}

// verdict is a grade with the colour that the store's own checks give, of which there can be no doubt.
type verdict struct {
	*wire.Health
	certain string
}

func (w *Watcher) beginGrading(c *watched, now time.Time) *grading {
	c.busy = true
	c.began = now
	c.due = now.Add(regradeInterval)
	c.doubted = cmp.Or(c.doubted, now)
	return &grading{Watcher: w, cluster: c, record: c.record, noticed: c.noticed, asked: map[string]bool{}}
}

func (g *grading) run(ctx context.Context) {
	g.slots <- struct{}{}
	g.began = g.now()
	agreed, err := g.grade(ctx)
	<-g.slots

	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.cluster
	if err != nil && !c.failing && ctx.Err() == nil {
		slog.Warn("cannot grade a cluster", "project", g.record.Project, "cluster", g.record.Name, "error", err)
	}
	if c.expectation != nil {
		c.uses = c.expectation.Revision().Links
	}
	c.busy = false
	c.failing = err != nil
	if c.failing {
		c.notBefore = g.now().Add(retryInterval)
	}
	if agreed {
		c.agreedOn = g.record.UpdatedAt
		c.doubted = time.Time{}
	}
	if c.failing || !agreed {
		c.gradeBy(g.began.Add(lookInterval))
	}
}

// grade reports whether the colour that is stored in the end is the one that it has found.
func (g *grading) grade(ctx context.Context) (agreed bool, err error) {
	if g.excuse, err = excuseFor(ctx, g.store.Queries, g.record, g.began); err != nil || g.excuse.everything {
		return false, err
	}
	// This is read before any node is asked, so that what another worker stores meanwhile is not overwritten.
	if g.stored, err = g.store.Health(ctx, g.record.UID); err != nil {
		return false, fmt.Errorf("reading its health: %w", err)
	}
	if err := g.prepare(ctx); err != nil {
		return false, err
	}
	found, err := g.find(ctx)
	if err != nil {
		return false, err
	}
	holds := g.cluster.trend.observe(g.stored.Status, found.Status, g.began)
	g.cluster.stalls.observe(found.Health, g.began)
	if g.cluster.stalls.keepComing(g.began) {
		holds = found.Status == plugin.Red
	}
	if found.Status != g.stored.Status && !g.mayTurn(found, holds) {
		return false, nil
	}
	if differ(found.Health, &g.stored.Health) {
		if saved, err := g.save(ctx, found.Health); !saved {
			return false, err
		}
	}
	g.cluster.trend = trend{}
	return true, g.publish(ctx)
}

// find grades by the answers at hand. If that would change anything, it asks the nodes that matter and grades again.
func (g *grading) find(ctx context.Context) (verdict, error) {
	c := g.cluster
	overdue, surprising := g.overdueNodes()
	changeHasEnded := !g.excuse.changing && !c.lookedOn.Equal(g.record.UpdatedAt)
	if !surprising && !changeHasEnded && !c.trend.isMoving() {
		g.ask(ctx, overdue)
		found, err := g.judge(ctx)
		if err != nil || !differ(found.Health, &g.stored.Health) {
			return found, err
		}
	}
	g.ask(ctx, slices.Concat(overdue, g.tellingNodes()))
	if !g.excuse.changing {
		c.lookedOn = g.record.UpdatedAt
	}
	return g.judge(ctx)
}

// judge grades the answers at hand. During a change, the colour gets better only if it truly is,
// and worse only for what is not excused. Otherwise the stored grade stands.
func (g *grading) judge(ctx context.Context) (verdict, error) {
	revision := g.cluster.expectation.Revision()
	survey, pluginErr := g.cluster.expectation.Conclude(ctx, g.names, g.findings())
	if err := ctx.Err(); err != nil {
		return verdict{}, err
	}
	if g.excuse.changing {
		survey = withoutDrift(survey)
	}
	actual, err := g.complete(ctx, health.Grade(revision, survey, pluginErr))
	if err != nil || !g.excuse.changing {
		return actual, err
	}
	if isWorse(g.stored.Status, actual.Status) && !g.excuse.halfDone {
		return actual, nil
	}
	lenient, err := g.complete(ctx, health.Grade(revision, g.excuse.forgive(revision, survey), pluginErr))
	if err != nil || isWorse(lenient.Status, g.stored.Status) {
		return lenient, err
	}
	return verdict{Health: &g.stored.Health}, nil
}

func (g *grading) complete(ctx context.Context, graded *wire.Health) (verdict, error) {
	certain, err := g.Complete(ctx, g.record, g.cluster.expectation.Revision(), graded)
	return verdict{Health: graded, certain: certain}, err
}

// mayTurn reports whether a colour that differs from the stored one is to replace it now.
func (g *grading) mayTurn(found verdict, holds bool) bool {
	if found.Status == plugin.Green {
		// A change has just waited for its nodes itself.
		justChanged := !g.excuse.changing && g.began.Sub(g.noticed) < changeGrace
		return holds || justChanged || !isColour(g.stored.Status)
	}
	if !isWorse(found.Status, g.stored.Status) {
		return holds
	}
	if found.Status == found.certain {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return holds && g.isSteady(g.now()) && g.began.Sub(g.steadySince) >= startGrace
}

func isWorse(colour, than string) bool { return health.Rank(colour) > health.Rank(than) }

func isColour(status string) bool {
	return status != wire.HealthUnknown && status != wire.HealthStopped
}

var figures = regexp.MustCompile(`[0-9]+`)

// differ overlooks the wording that may change on every look, such as an offset in the detail of a plugin's check.
func differ(a, b *wire.Health) bool { return essence(*a) != essence(*b) }

func essence(graded wire.Health) document.Value {
	graded.Checks = slices.Clone(graded.Checks)
	for i, check := range graded.Checks {
		graded.Checks[i].Detail = ""
		if check.Status != plugin.Green {
			graded.Checks[i].Detail = figures.ReplaceAllString(check.Detail, "")
		}
	}
	graded.Nodes = slices.Clone(graded.Nodes)
	for i, node := range graded.Nodes {
		services := map[string]protocol.ServiceStatus{}
		for name, service := range node.Services {
			services[name] = protocol.ServiceStatus{Ready: service.Ready, Exits: service.Exits}
		}
		graded.Nodes[i].Services = services
		graded.Nodes[i].Detail = ""
	}
	return document.ValueOf(graded)
}
