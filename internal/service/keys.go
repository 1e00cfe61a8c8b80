package service

import (
	"context"
	"errors"
	"fmt"

	"caravan/internal/engine/audit"
	"caravan/internal/engine/enrol"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Keys says which nodes the control plane listens to.
type Keys struct {
	store *store.Store
	keys  *enrol.Keys
}

// List returns the keys of the project's nodes.
func (k *Keys) List(ctx context.Context, who Caller) ([]wire.Key, error) {
	return k.keys.List(ctx, who.Project)
}

// Change accepts, rejects or deletes the keys that a glob matches. A dry run only lists them.
func (k *Keys) Change(ctx context.Context, who Caller, change wire.KeyChange) ([]wire.Key, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	nodes, err := k.keys.Match(ctx, who.Project, change.Match)
	if err != nil {
		return nil, err
	}
	var matched []wire.Key
	for _, node := range nodes {
		audit.Note(ctx, "", node.Cluster)
		if err := who.mayRunOn(node.Provider); err != nil {
			return nil, err
		}
		if err := k.mayShutOut(ctx, who, node, change); err != nil {
			return nil, err
		}
		matched = append(matched, enrol.KeyOf(node))
	}
	if change.DryRun {
		audit.Note(ctx, onlyPreviewed)
		return matched, nil
	}
	audit.Note(ctx, "the keys that match "+change.Match+" are "+change.State)
	audit.NoteOverride(ctx, change.Override)
	return k.keys.Set(ctx, nodes, change.State)
}

// mayShutOut obeys approvals, since a node without a key looks dead, and may be replaced.
func (k *Keys) mayShutOut(ctx context.Context, who Caller, node store.Node, change wire.KeyChange) error {
	if change.State == store.KeyAccepted {
		return nil
	}
	record, err := k.store.ClusterByUID(ctx, node.ClusterUID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("reading cluster %s: %w", node.Cluster, err)
	}
	return who.mayBypassApproval(record, change.Override, "")
}
