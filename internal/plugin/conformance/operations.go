package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/secret"
	"caravan/internal/wire"
)

func (s *suite) operates(ctx context.Context, operation plugin.Operation) error {
	nodes := s.created.Cluster.NodeNames()
	parameters, problems := operation.Bind(sampleParameters(operation, nodes), nodes)
	if len(problems) > 0 {
		return fmt.Errorf("%w: %w", errNotTried, problems)
	}
	var err error
	switch operation.Name {
	case plugin.Backup:
		err = s.backsUp(ctx)
	case plugin.Restore:
		err = s.restores(ctx, parameters)
	case plugin.Recover:
		err = s.recovers(ctx)
	case plugin.Rotate:
		if secret.HasPassword(s.created.Layout) {
			err = (&plan.Plan{From: s.created}).BuildRotation(ctx, s.software, wire.RotatePasswords)
		}
	default:
		live := plan.Survey{Facts: plugin.Facts{Leader: nodes[0]}}
		err = (&plan.Plan{From: s.created, Live: live}).BuildOperation(ctx, s.software, operation, parameters)
	}
	if _, refused := errors.AsType[*plugin.Refusal](err); refused {
		return fmt.Errorf("%w: %w", errNotTried, err)
	}
	return err
}

// sampleParameters has a value for each that is required.
func sampleParameters(operation plugin.Operation, nodes []string) map[string]string {
	samples := map[string]string{}
	for _, parameter := range operation.Parameters {
		switch {
		case !parameter.Required:
		case parameter.Type == plugin.NodeName:
			samples[parameter.Name] = nodes[len(nodes)-1]
		case len(parameter.Choices) > 0:
			samples[parameter.Name] = parameter.Choices[0]
		case parameter.Type == plugin.String:
			samples[parameter.Name] = "sample"
		default:
			samples[parameter.Name] = fmt.Sprint(*cmp.Or(parameter.Min, new(int64(1))))
		}
	}
	return samples
}

func (s *suite) backsUp(ctx context.Context) error {
	offered := false
	for _, node := range s.created.Cluster.NodeNames() {
		step, err := s.created.BackupStep(ctx, s.software, plan.Survey{}, node)
		if err != nil {
			return fmt.Errorf("%s: %w", node, err)
		}
		offered = offered || step != nil
	}
	if !offered {
		return errors.New("no node gives a backup")
	}
	return nil
}

func (s *suite) restores(ctx context.Context, parameters plugin.Settings) error {
	seed := plan.Seed{Operation: plugin.Restore, Parameters: parameters, Previous: s.software.PreviousOf(&s.created.Cluster)}
	for _, lost := range [][]string{nil, s.created.Cluster.NodeNames()} {
		if err := s.startsAnew(ctx, s.created, seed, lost); err != nil {
			return err
		}
	}
	return s.startsAnew(ctx, plan.Revision{}, seed, nil)
}

// recovers passes if the cluster can go on from some node alone.
func (s *suite) recovers(ctx context.Context) error {
	err := errors.New("no node of the example votes or holds data")
	for _, source := range plan.Survivors(&s.created, s.software.Description, plan.Survey{}, nil) {
		lost := slices.DeleteFunc(s.created.Cluster.NodeNames(), func(node string) bool { return node == source })
		err = s.startsAnew(ctx, s.created, plan.Seed{Operation: plugin.Recover, Source: source}, lost)
		if _, refused := errors.AsType[*plugin.Refusal](err); !refused {
			return err
		}
	}
	return err
}

func (s *suite) startsAnew(ctx context.Context, from plan.Revision, seed plan.Seed, lost []string) error {
	p, err := s.draft(ctx, from, s.spec, lost...)
	if err != nil {
		return err
	}
	seed.Time = time.Now()
	p.Seed = &seed
	if err := p.Build(ctx, s.software); err != nil {
		return err
	}
	if seed.Operation == plugin.Restore && !slices.ContainsFunc(p.Stages, fetchesBackup) {
		return errors.New("no node fetches the backup")
	}
	again, err := s.build(ctx, p.To, s.spec)
	if err == nil && again.Changes() {
		return errors.New("applying the same file afterwards would change the cluster")
	}
	return err
}

func fetchesBackup(stage plan.Stage) bool {
	return slices.ContainsFunc(stage.Work, func(work plan.Work) bool {
		return slices.ContainsFunc(work.Steps, func(step protocol.Step) bool { return step.FetchBackup != nil })
	})
}
