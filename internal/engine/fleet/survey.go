package fleet

import (
	"cmp"
	"context"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/engine/health"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/sys/fanout"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// Health asks every node. A plugin that cannot be consulted is a red check, not an error.
func (s *Fleets) Health(ctx context.Context, uid string, revision *plan.Revision) *wire.Health {
	survey, err := s.Survey(ctx, uid, revision, revision.Cluster.NodeNames())
	graded := health.Grade(revision, survey, err)
	for i, node := range graded.Nodes {
		graded.Nodes[i].LastHeard = s.lastHeard(cluster.NodeID(uid, node.Name))
	}
	return graded
}

// SettledSurvey gives voters a moment to finish an election, so that a plan does not take them for broken.
func (s *Fleets) SettledSurvey(ctx context.Context, uid string, revision *plan.Revision, names []string) (survey plan.Survey, err error) {
	isElecting := func(node string) bool { return revision.Layout.Nodes[node].Voter && survey.Waiting(node) }
	wait.Until(ctx, s.timeouts.Election, func() bool {
		survey, err = s.Survey(ctx, uid, revision, names)
		return err != nil || !slices.ContainsFunc(names, isElecting)
	})
	return survey, err
}

// Survey compares the named nodes with a revision, and has the plugin read their probes.
// If only the plugin fails, the nodes' own reports are returned with the error.
func (s *Fleets) Survey(ctx context.Context, uid string, revision *plan.Revision, names []string) (plan.Survey, error) {
	if len(names) == 0 {
		return plan.Survey{Nodes: map[string]plan.Report{}}, nil
	}
	f, err := s.Open(ctx, uid, &revision.Cluster)
	if err != nil {
		return plan.Survey{Nodes: map[string]plan.Report{}}, err
	}
	survey, err := f.Survey(ctx, s.Expect(ctx, revision), names)
	s.explainSilence(ctx, uid, revision.Cluster.Provider, survey)
	return survey, err
}

// Survey compares the named nodes with an expectation, and has the plugin read their probes.
func (f *Fleet) Survey(ctx context.Context, expectation *Expectation, names []string) (plan.Survey, error) {
	findings, err := fanout.UntilFailure(ctx, wire.BatchSize, names, func(ctx context.Context, name string) (Finding, error) {
		return f.examine(ctx, name, expectation.Of(name))
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return plan.Survey{Nodes: map[string]plan.Report{}}, err
	}
	return expectation.Conclude(ctx, names, findings)
}

// Expectation is what the nodes of a revision should hold, with the probes of the plugin as it is now.
type Expectation struct {
	revision  plan.Revision
	images    map[string]string
	briefs    map[string]*protocol.Brief
	software  plugin.Guarded
	pluginErr error
}

// Expect consults the plugin. If it cannot be loaded, Conclude says so.
func (s *Fleets) Expect(ctx context.Context, revision *plan.Revision) *Expectation {
	e := &Expectation{revision: *revision, images: revision.NodeImages()}
	e.software, e.pluginErr = s.plugins.Get(ctx, revision.Cluster.PluginName)
	if e.pluginErr == nil {
		e.revision.RefreshProbes(ctx, e.software)
		e.briefs = e.revision.Briefs(e.software.Description)
	}
	return e
}

// ExpectUnderway is Expect for a cluster that a plan has taken through some of its stages.
func (s *Fleets) ExpectUnderway(ctx context.Context, p *plan.Plan, stages int) *Expectation {
	e := s.Expect(ctx, &p.From)
	e.revision = p.Underway(e.revision, stages)
	return e
}

// StillHolds reports whether the plugin is the one that an expectation was made with.
func (s *Fleets) StillHolds(ctx context.Context, e *Expectation) bool {
	software, err := s.plugins.Get(ctx, e.revision.Cluster.PluginName)
	return err == nil && e.pluginErr == nil && software.Build() == e.software.Build()
}

// Revision returns the revision, with the probes that count.
func (e *Expectation) Revision() *plan.Revision { return &e.revision }

// Of returns what one node should hold.
func (e *Expectation) Of(node string) Expected {
	return Expected{State: e.revision.Held(node), Image: e.images[node], Brief: e.briefs[node], Surplus: e.revision.Surplus[node]}
}

// Conclude has the plugin read the findings on the named nodes. If it fails, the nodes' own reports are returned with the error.
func (e *Expectation) Conclude(ctx context.Context, names []string, findings []Finding) (plan.Survey, error) {
	survey := plan.Survey{Nodes: map[string]plan.Report{}}
	call := e.revision.Call(e.revision.Cluster)
	call.Observations = map[string]plugin.Observation{}
	for i, name := range names {
		survey.Nodes[name] = findings[i].report
		if survey.Reachable(name) {
			down := findings[i].report.Down
			call.Observations[name] = plugin.Observation{Ready: survey.Healthy(name), Down: down, Probes: findings[i].answers}
		}
	}
	if e.revision.Stopped {
		return survey, nil
	}
	if e.pluginErr != nil {
		return survey, e.pluginErr
	}
	facts, err := e.software.Observe(ctx, call)
	if err != nil {
		return survey, err
	}
	survey.TakeFacts(facts, e.revision.Layout)
	return survey, nil
}
