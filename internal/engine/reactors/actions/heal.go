package actions

import (
	"context"
	"fmt"
	"slices"
	"time"

	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// healing holds the guards of a replacement.
type healing struct {
	ifDead bool
	// maxDead is the largest share of a cluster that may look dead. More is likelier a fault of the network than of the nodes.
	maxDead float64
	// retries is how many replacements a cluster gets in an hour.
	retries int
}

func (a *attempt) replaceNode(ctx context.Context, args *arguments) error {
	guards := healing{
		ifDead:  read(args, "if_dead", "true or false", true),
		maxDead: read(args, "max_dead", "a number", 0.49),
		retries: args.integer("retries", 3),
	}
	node, err := a.findNode(ctx, args.text("node"))
	// A second attempt may find that the first has already removed the node.
	if err != nil && a.record.Request == nil {
		return err
	}
	change, err := a.change(ctx, args, node.Cluster, func(record store.Cluster) (wire.Request, error) {
		request := wire.Request{Kind: wire.KindReplace, Remove: []string{node.Name}, Heals: guards.ifDead}
		return request, a.checkHealing(ctx, record, node, guards)
	})
	// Once a dead member is out, no silence will ask for its successor again.
	memberIsOut := change.Previous > 0
	for try := 1; memberIsOut && try < guards.retries && change.State == wire.StateRolledBack; try++ {
		change.Request.Heals = guards.ifDead
		change, err = a.submit(ctx, change.Request, try)
	}
	return err
}

// findNode takes an exact id or name.
func (a *attempt) findNode(ctx context.Context, name string) (store.Node, error) {
	nodes, err := a.store.ProjectNodes(ctx, a.Project)
	if err != nil {
		return store.Node{}, fmt.Errorf("listing the nodes: %w", err)
	}
	for _, node := range nodes {
		if node.ID == name || node.Name == name {
			return node, nil
		}
	}
	return store.Node{}, skipped("there is no node " + problem.Quote(name))
}

func (a *attempt) checkHealing(ctx context.Context, record store.Cluster, node store.Node, guards healing) error {
	history, err := a.store.Changes(ctx, record.UID)
	if err != nil {
		return fmt.Errorf("listing the changes of cluster %s: %w", record.Name, err)
	}
	if err := guards.checkRate(record.Name, history); err != nil {
		return err
	}
	dead, members, err := a.fleets.Silent(ctx, record.Ref())
	if err != nil {
		return err
	}
	if err := guards.checkDead(node, dead, members); err != nil {
		return err
	}
	if !guards.ifDead {
		return nil
	}
	sign, err := a.fleets.SignOfLife(ctx, record.Ref(), node.Name)
	if err == nil && sign != "" {
		return skipped("node " + node.Name + " may well be alive: " + sign)
	}
	return err
}

func (h healing) checkRate(cluster string, history []store.Change) error {
	recent := 0
	for _, change := range history {
		if change.Actor == Actor && wire.KindOf(change.Kind).Replaces && time.Since(change.CreatedAt) <= time.Hour {
			recent++
		}
	}
	if recent >= h.retries {
		return skipped(fmt.Sprintf("cluster %s has had %s in the last hour, which is the limit",
			cluster, wire.Plural(recent, "replacement")))
	}
	return nil
}

func (h healing) checkDead(node store.Node, dead []string, members int) error {
	isShutOut := node.KeyState == store.KeyRejected || node.KeyState == store.KeyPending
	switch {
	case h.ifDead && !slices.Contains(dead, node.Name):
		return skipped("node " + node.Name + " answers")
	case h.ifDead && isShutOut:
		return skipped("node " + node.Name + " may well be alive: its key is " + node.KeyState)
	case float64(len(dead)) > h.maxDead*float64(members):
		return skipped(fmt.Sprintf("%d of the %d nodes of cluster %s look dead, which is too many to heal unattended; %s",
			len(dead), members, node.Cluster, plan.RecoveryAdvice(node.Cluster)))
	}
	return nil
}
