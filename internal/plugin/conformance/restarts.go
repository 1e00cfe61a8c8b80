package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// restarts plans a restart and a reboot of all nodes, with each of them in the lead in turn.
func (s *suite) restarts(ctx context.Context) error {
	nodes := s.created.Cluster.NodeNames()
	for _, leader := range nodes {
		p, err := s.draft(ctx, s.created, s.spec)
		if err != nil {
			return err
		}
		p.Restart = nodes
		p.Live.Leader = leader
		err = p.Build(ctx, s.software)
		if err == nil {
			maintenance := plan.Maintenance{Roll: wire.Roll{Command: []string{"true"}}, Nodes: nodes}
			err = (&plan.Plan{From: s.created, Live: p.Live}).BuildMaintenance(ctx, s.software, maintenance)
		}
		if _, refused := errors.AsType[*plugin.Refusal](err); refused {
			return fmt.Errorf("%w: %w", errNotTried, err)
		}
		if err != nil {
			return fmt.Errorf("while %s leads: %w", leader, err)
		}
	}
	return nil
}

// keepsItsWord changes each setting that says what that takes, and compares.
func (s *suite) keepsItsWord(ctx context.Context) error {
	for _, key := range s.software.Configs {
		value, exists := anotherValue(key)
		if key.OnChange == "" || key.Fixed || !exists {
			continue
		}
		changed := s.spec.Clone()
		changed.ClusterConfigs = cluster.Configs{key.Target: {key.Name: value}}
		p, err := s.build(ctx, s.created, changed)
		if _, refused := problem.From(err); refused {
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key.Name, err)
		}
		restarts := slices.ContainsFunc(p.Stages, func(stage plan.Stage) bool { return stage.Restarts })
		if restarts != (key.OnChange == plugin.Restart) {
			return fmt.Errorf("%s has on_change %s, and the files that have it say otherwise", key.Name, key.OnChange)
		}
	}
	return nil
}

func anotherValue(key plugin.ConfigKey) (_ document.Value, exists bool) {
	for _, choice := range key.Choices {
		if choice != key.Default.Text() {
			return document.ValueOf(choice), true
		}
	}
	if key.Type == plugin.Bool {
		return document.ValueOf(key.Default != "true"), true
	}
	number, isNumber := key.Default.Int()
	return document.ValueOf(number + 1), isNumber && key.Type == plugin.Int
}
