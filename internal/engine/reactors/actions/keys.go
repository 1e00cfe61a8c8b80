package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/store"
	"caravan/internal/wire"
)

func setKeys(state string) func(*attempt, context.Context, *arguments) error {
	return func(a *attempt, ctx context.Context, args *arguments) error {
		nodes, err := a.chooseKeys(ctx, args)
		if err != nil {
			return err
		}
		if state != store.KeyAccepted {
			if nodes, err = a.withoutExcused(ctx, nodes); err != nil {
				return err
			}
		}
		keys, err := a.keys.Set(ctx, nodes, state)
		var ids []string
		for _, key := range keys {
			ids = append(ids, key.ID)
		}
		a.record.Return = document.ValueOf(ids)
		return err
	}
}

func (a *attempt) chooseKeys(ctx context.Context, args *arguments) (nodes []store.Node, err error) {
	if args.has("node") {
		node, err := a.findNode(ctx, args.text("node"))
		return []store.Node{node}, err
	}
	patterns := strings.Split(args.values["match"].Text(), ",")
	if !args.values["match"].IsScalar() {
		patterns = read[[]string](args, "match", "a glob or a list of them", nil)
	}
	for _, pattern := range patterns {
		matched, err := a.keys.Match(ctx, a.Project, strings.TrimSpace(pattern))
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		nodes = append(nodes, matched...)
	}
	if err := args.problems.Err(); err != nil && len(nodes) == 0 {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, skipped("no key matches")
	}
	return nodes, nil
}

// withoutExcused leaves out the nodes that may be silent on purpose, lest a formula take their keys for it,
// and those that the reactor may not touch.
func (a *attempt) withoutExcused(ctx context.Context, nodes []store.Node) (rest []store.Node, err error) {
	excused := map[string]bool{}
	for _, node := range nodes {
		if _, known := excused[node.ClusterUID]; !known {
			if excused[node.ClusterUID], err = a.isExcused(ctx, node.ClusterUID); err != nil {
				return nil, err
			}
		}
		if !excused[node.ClusterUID] {
			rest = append(rest, node)
		}
	}
	if len(rest) == 0 {
		return nil, skipped("the cluster is stopped, is being rolled, or requires approval")
	}
	return rest, nil
}

func (a *attempt) isExcused(ctx context.Context, uid string) (bool, error) {
	record, err := a.store.ClusterByUID(ctx, uid)
	if err != nil {
		return false, fmt.Errorf("reading a node's cluster: %w", err)
	}
	open, err := a.store.OpenChanges(ctx, uid)
	rolls := func(change store.Change) bool { return change.State == wire.StateRunning && change.Request.Roll != nil }
	return record.Status == wire.StatusStopped || record.Policy.BarsReactor() || slices.ContainsFunc(open, rolls), err
}
