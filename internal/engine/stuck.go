package engine

import (
	"context"
	"slices"

	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// draftWayOut returns, for a retry, the stuck change's own plan, and for an abandon one that accepts things as they are.
func (e *Engine) draftWayOut(ctx context.Context, record store.Cluster, request wire.Request) (*plan.Plan, error) {
	if record.Stuck == "" {
		return nil, problem.New("no change of cluster "+record.Name+" is stuck", "to make a change that was rolled back, ask for it again")
	}
	stuck, err := e.Store.Change(ctx, record.Stuck)
	if err != nil {
		return nil, err
	}
	p, err := e.Store.Plan(ctx, stuck.ID)
	if err != nil || request.Kind == wire.KindRetry {
		return p, err
	}
	if p.Creates() {
		return nil, problem.New("cluster "+record.Name+" has no revision to return to", "delete it, or apply its file again")
	}
	nodes, err := e.Store.Nodes(ctx, record.UID)
	if err != nil {
		return nil, err
	}
	settled := &plan.Plan{From: p.From, To: p.Settle(stuck.Reached, existsIn(nodes))}
	if err := e.refuseFalseVoters(ctx, record, &settled.To, slices.Concat(p.Add, p.Remove)); err != nil {
		return nil, err
	}
	settled.Stale, err = e.nodesOutside(ctx, record, &settled.To.Cluster)
	return settled, err
}

// refuseFalseVoters keeps an abandon from counting nodes that are halfway in or out as voters, where that alone would
// lose the quorum. No later change could remove them, although the software itself does without them.
func (e *Engine) refuseFalseVoters(ctx context.Context, record store.Cluster, settled *plan.Revision, moving []string) error {
	voters := slices.DeleteFunc(settled.Cluster.NodeNames(), func(node string) bool { return !settled.Layout.Nodes[node].Voter })
	survey, err := e.survey(ctx, record.UID, settled, voters)
	if err != nil {
		// An abandon is the last way out, so a plugin that fails must not bar it.
		return ctx.Err()
	}
	down := slices.DeleteFunc(slices.Clone(voters), survey.Healthy)
	healthy := len(voters) - len(down)
	halfway := slices.DeleteFunc(down, func(node string) bool { return !slices.Contains(moving, node) })
	if healthy < plan.Majority(len(voters)) && healthy >= plan.Majority(len(voters)-len(halfway)) {
		return problem.New("keeping "+plan.Describe(halfway)+", halfway in or out and not healthy, would leave the cluster without a quorum to change its members",
			"run `caravan change retry "+record.Name+"`")
	}
	return nil
}

func existsIn(nodes map[string]store.Node) func(string) bool {
	return func(name string) bool {
		_, exists := nodes[name]
		return exists
	}
}
