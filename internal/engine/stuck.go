package engine

import (
	"context"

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
	settled.Stale, err = e.nodesOutside(ctx, record, &settled.To.Cluster)
	return settled, err
}

func existsIn(nodes map[string]store.Node) func(string) bool {
	return func(name string) bool {
		_, exists := nodes[name]
		return exists
	}
}
