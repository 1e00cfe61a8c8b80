package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/provider"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// AwaitAgent waits until the agent of a new node answers, which it does only once it has enrolled.
func (f *Fleet) AwaitAgent(ctx context.Context, name string) error {
	limit := f.fleets.timeouts.Enrolment
	node := f.Nodes[name]
	if maker, makes := f.fleets.providers[node.Provider].(provider.Maker); makes {
		return f.awaitBoot(ctx, maker, node)
	}
	revive := f.reviver(name, time.Second)
	try := func() (err error) {
		if err := revive(ctx); err != nil {
			return err
		}
		// A node without a declared address tells its own when it enrols.
		if node.Address == "" {
			if node, err = f.fleets.store.Node(ctx, node.ID); err != nil {
				return err
			}
		}
		if node.Address == "" {
			return protocol.ErrUnreachable
		}
		_, err = f.fleets.agents.Inspect(ctx, node.Target(), protocol.InspectRequest{})
		return err
	}

	var err error
	answered := wait.Until(ctx, limit, func() bool {
		err = try()
		return !errors.Is(err, protocol.ErrUnreachable)
	})
	if !answered {
		return fmt.Errorf("waited %s: %w", limit, err)
	}
	return err
}

// Wake starts the dead agents among a cluster's nodes, or among the named ones, and lists those that then answer.
// A node that stays silent is for the plan to refuse.
func (f *Fleet) Wake(ctx context.Context, only []string) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Nodes)), func(name string) bool {
		return len(only) > 0 && !slices.Contains(only, name)
	})
	return namesWhere(names, func(name string) bool {
		calls := 0
		err := f.callWithRetry(ctx, name, min(inspectTimeout, f.fleets.timeouts.Unreachable), func(protocol.Target) error {
			calls++
			_, err := f.Inspect(ctx, name, protocol.InspectRequest{})
			return err
		})
		return err == nil && calls > 1
	})
}

// Answers reports whether a node's agent can be called just now.
func (s *Fleets) Answers(ctx context.Context, nodeID string) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	node, err := s.store.Node(ctx, nodeID)
	if err != nil {
		return false
	}
	_, err = s.agents.Inspect(ctx, node.Target(), protocol.InspectRequest{Bare: true})
	return err == nil
}

// Silent lists the members of a cluster whose agents cannot be called, and counts all members.
func (s *Fleets) Silent(ctx context.Context, ref wire.ClusterRef) (silent []string, members int, err error) {
	record, revision, err := s.store.FindWithRevision(ctx, ref)
	if err != nil {
		return nil, 0, err
	}
	f, err := s.Open(ctx, record.UID)
	if err != nil {
		return nil, 0, err
	}
	names := revision.Cluster.NodeNames()
	return f.SilentOf(ctx, names), len(names), ctx.Err()
}

// SilentOf lists those of the nodes whose agents do not answer.
func (f *Fleet) SilentOf(ctx context.Context, names []string) []string {
	return namesWhere(names, func(name string) bool {
		_, err := f.Inspect(ctx, name, protocol.InspectRequest{Bare: true})
		return err != nil
	})
}
