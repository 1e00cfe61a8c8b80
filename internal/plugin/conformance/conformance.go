// Package conformance checks a plugin against the contract by planning changes with it. It starts no node.
package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// suite takes one version of a plugin's example cluster through its life.
type suite struct {
	software plugin.Guarded
	spec     cluster.Cluster
	created  plan.Revision
	ordinals cluster.Ordinals
}

// Run returns a check per rule and version. Red is a breach; yellow, a rule that could not be tried.
func Run(ctx context.Context, software plugin.Guarded) []plugin.Check {
	checks := []plugin.Check{verdict("describes itself", software.SelfCheck())}
	for _, version := range software.Versions {
		spec := cluster.Cluster{
			Name:          "sample",
			PluginName:    software.Name,
			PluginVersion: version,
			NodeGroups:    exampleOf(software.Description),
		}
		s := &suite{software: software, ordinals: cluster.Ordinals{}, spec: spec}
		err := s.creates(ctx)
		checks = append(checks, verdict(version+": creates its example", err))
		if err != nil {
			continue
		}
		checks = append(checks,
			verdict(version+": finds nothing to do when nothing changed", s.isStable(ctx)),
			verdict(version+": grows and shrinks without restarting other nodes", s.resizes(ctx)),
			verdict(version+": replaces each node, dead or alive", s.replaces(ctx)),
			verdict(version+": restarts and maintains its nodes, whichever leads", s.restarts(ctx)),
			verdict(version+": restarts for just the settings that say so", s.keepsItsWord(ctx)),
			verdict(version+": observes nodes that do not answer, or answer nonsense", s.observes(ctx)),
			verdict(version+": vouches for no member when no node answers", s.vouchesForNone(ctx)),
		)
		if software.Account != "" {
			checks = append(checks, verdict(version+": gives its account its data, and nothing that root runs", s.confines(ctx)))
		}
		if len(software.Links) > 0 {
			checks = append(checks, verdict(version+": plans its example with links", s.takesLinks(ctx)))
		}
		for _, operation := range software.Operations {
			checks = append(checks, verdict(version+": plans "+operation.Name, s.operates(ctx, operation)))
		}
	}
	return checks
}

var errNotTried = errors.New("not tried")

func verdict(name string, err error) plugin.Check {
	switch {
	case err == nil:
		return plugin.Check{Name: name, Status: plugin.Green}
	case errors.Is(err, errNotTried):
		return plugin.Check{Name: name, Status: plugin.Yellow, Detail: err.Error()}
	}
	return plugin.Check{Name: name, Status: plugin.Red, Detail: err.Error()}
}

func exampleOf(d plugin.Description) []cluster.NodeGroup {
	if len(d.Example) > 0 {
		return d.Example
	}
	return []cluster.NodeGroup{{Name: "node", NodeProcesses: d.Processes, Count: 1}}
}

// draft validates a cluster and assigns its nodes, as the engine would.
func (s *suite) draft(ctx context.Context, from plan.Revision, spec cluster.Cluster, remove ...string) (*plan.Plan, error) {
	flavor := cluster.Flavor{ID: cluster.DefaultFlavor, Name: "sample", VCPUs: 2, RAMMiB: 4096}
	p := &plan.Plan{From: from, To: plan.Revision{
		Number:  from.Number + 1,
		Spec:    spec,
		Links:   sampleLinks(spec),
		Images:  map[string]plan.Image{image.System: {}},
		Flavors: map[string]cluster.Flavor{flavor.ID: flavor},
	}}
	call := p.To.Call(spec.Clone())
	call.TaggedImage = image.System
	useSampleFlavor(&call.Cluster)
	earlier := &from.Cluster
	if from.Number == 0 {
		earlier = nil
	}
	refusals := s.software.SettleAccount(earlier, &call.Cluster)
	problems, err := s.software.Validate(ctx, call)
	if err != nil {
		return nil, err
	}
	problems = slices.Concat(refusals, problems, spec.Validate(), s.software.Check(&spec))
	if err := problems.Err(); err != nil {
		return nil, err
	}
	if err := s.software.UpdateInfra(ctx, call); err != nil {
		return nil, err
	}
	useSampleFlavor(&call.Cluster)
	p.To.Cluster = call.Cluster
	p.Assign("uid", s.ordinals, remove)
	for node := range p.To.Cluster.Nodes() {
		node.IP = fmt.Sprintf("192.0.2.%d", node.Number)
	}
	return p, nil
}

func useSampleFlavor(c *cluster.Cluster) {
	for i := range c.NodeGroups {
		c.NodeGroups[i].Flavor = cluster.DefaultFlavor
	}
}

func (s *suite) build(ctx context.Context, from plan.Revision, spec cluster.Cluster, remove ...string) (*plan.Plan, error) {
	p, err := s.draft(ctx, from, spec, remove...)
	if err != nil {
		return nil, err
	}
	if err := p.Build(ctx, s.software); err != nil {
		return nil, err
	}
	return p, nil
}

func (s *suite) creates(ctx context.Context) error {
	p, err := s.build(ctx, plan.Revision{}, s.spec)
	if err != nil {
		return err
	}
	s.created = p.To
	if err := p.Build(ctx, s.software); err != nil {
		return err
	}
	if document.ValueOf(p.To) != document.ValueOf(s.created) {
		return errors.New("two calls with the same cluster gave different answers; use a placeholder for anything random")
	}
	return nil
}

func (s *suite) isStable(ctx context.Context) error {
	p, err := s.build(ctx, s.created, s.spec)
	if err == nil && p.Changes() {
		return errors.New("applying the same file again would change the cluster; what depends on founding must be written once")
	}
	return err
}

func (s *suite) resizes(ctx context.Context) error {
	outcome := fmt.Errorf("%w: the plugin lets no group of its example grow", errNotTried)
	for i := range s.spec.NodeGroups {
		larger := s.spec.Clone()
		larger.NodeGroups[i].Count += 2
		grown, err := s.draft(ctx, s.created, larger)
		if _, invalid := problem.From(err); invalid {
			continue
		}
		if err == nil {
			err = grown.Build(ctx, s.software)
		}
		if err != nil {
			return fmt.Errorf("growing %s, which validate_cluster allows: %w", larger.NodeGroups[i].Name, err)
		}
		shrunk, err := s.build(ctx, grown.To, s.spec)
		if err != nil {
			return err
		}
		for _, stage := range slices.Concat(grown.Stages, shrunk.Stages) {
			if stage.Restarts {
				return fmt.Errorf("resizing %s would %s; mark what lists the members as once or nothing",
					larger.NodeGroups[i].Name, stage.Summary)
			}
		}
		outcome = nil
	}
	return outcome
}

func (s *suite) replaces(ctx context.Context) error {
	nodes := s.created.Cluster.NodeNames()
	var refusals []error
	for _, node := range nodes {
		err := s.replace(ctx, node)
		_, byPlugin := errors.AsType[*plugin.Refusal](err)
		_, byQuorumRules := problem.From(err)
		switch {
		case byPlugin:
			refusals = append(refusals, fmt.Errorf("it refuses to replace %s: %w", node, err))
		case err != nil && !byQuorumRules:
			return fmt.Errorf("%s: %w", node, err)
		}
	}
	if len(refusals) > 0 && len(refusals) < len(nodes) {
		return fmt.Errorf("%w: %w", errNotTried, refusals[0])
	}
	return cmp.Or(refusals...)
}

// replace plans a node's replacement while it lives, and then as if it were dead.
func (s *suite) replace(ctx context.Context, node string) error {
	p, err := s.build(ctx, s.created, s.spec, node)
	if err != nil {
		return err
	}
	p.Live.Nodes = map[string]plan.Report{node: {Unreachable: "dead"}}
	if len(p.DeadVoters()) > 0 {
		p = p.Without([]string{node})
	}
	return p.Build(ctx, s.software)
}

func (s *suite) observes(ctx context.Context) error {
	call := s.created.Call(s.created.Cluster)
	if _, err := s.software.Observe(ctx, call); err != nil {
		return err
	}
	call.Observations = map[string]plugin.Observation{}
	for node, state := range s.created.Layout.Nodes {
		call.Observations[node] = plugin.Observation{Ready: true, Probes: map[string]string{}}
		for probe := range state.Probes {
			call.Observations[node].Probes[probe] = "nonsense"
		}
	}
	_, err := s.software.Observe(ctx, call)
	return err
}

// vouchesForNone checks that a plugin calls nothing good that it has not seen.
func (s *suite) vouchesForNone(ctx context.Context) error {
	facts, err := s.software.Observe(ctx, s.created.Call(s.created.Cluster))
	if err != nil {
		return err
	}
	for _, member := range facts.Members {
		if member.InTouch {
			return fmt.Errorf("no node answered, and it says that %s is in touch", cmp.Or(member.Node, member.Name))
		}
	}
	return nil
}
