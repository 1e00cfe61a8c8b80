package fleet

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"regexp"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// Stream runs a command on a node, and copies its standard output. A command that fails is a *wire.Failure.
func (f *Fleet) Stream(ctx context.Context, node, summary string, command protocol.Command, output io.Writer) error {
	address, err := f.addressOf(node)
	if err != nil {
		return f.Failure(node, nil, err)
	}
	command, err = FillSecrets(ctx, f, node, command)
	if err != nil {
		return fmt.Errorf("filling in secrets: %w", err)
	}
	result, err := f.fleets.agents.Stream(ctx, address, command, output)
	result.Summary = summary
	return f.Failure(node, []protocol.Result{result}, err)
}

// Positions asks some nodes how far their data has come, and leaves out those that cannot say.
func (s *Fleets) Positions(ctx context.Context, uid string, revision plan.Revision, nodes []string) (map[string]*big.Float, error) {
	f, err := s.Open(ctx, uid)
	if err != nil {
		return nil, err
	}
	answers := fanout.Regardless(wire.BatchSize, nodes, func(node string) *big.Float {
		return f.position(ctx, node, revision.Layout.Nodes[node].Position)
	})
	positions := map[string]*big.Float{}
	for i, node := range nodes {
		positions[node] = answers[i]
	}
	return positions, ctx.Err()
}

func (f *Fleet) position(ctx context.Context, node string, probe *protocol.Probe) *big.Float {
	if probe == nil {
		return nil
	}
	pattern, err := regexp.Compile(probe.Expect)
	if err != nil {
		return nil
	}
	groups := pattern.FindStringSubmatch(f.Ask(ctx, node, *probe))
	if len(groups) < 2 {
		return nil
	}
	position, _ := new(big.Float).SetPrec(128).SetString(groups[1])
	return position
}

// Lacks lists the programs that an operation needs, and that a revision's nodes are known not to have.
func (s *Fleets) Lacks(ctx context.Context, revision *plan.Revision, operation plugin.Operation) (problems problem.List) {
	source := s.providers[revision.Cluster.Provider]
	for _, need := range operation.Needs {
		for _, group := range revision.Cluster.NodeGroups {
			used := revision.Images[group.Image]
			isOthers := need.Process != "" && !group.Runs(need.Process)
			if group.Count == 0 || isOthers || used.Has(need) || provider.MayHave(ctx, source, need) {
				continue
			}
			cause := fmt.Sprintf("%s needs %s, which the nodes of group %s do not have", operation.Name, need.Program, group.Name)
			problems.Add("", cause, need.Fix)
		}
	}
	return problems
}
