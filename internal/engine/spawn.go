package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wait"
	"caravan/internal/wire"
)

// spawnsAtOnce keeps a batch from crowding out the worker's own heartbeats.
const spawnsAtOnce = 4

// Spawn acquires a batch of new nodes. Each is on record before it exists, so none can be lost.
func (e *Engine) Spawn(ctx context.Context, task wire.Task) error {
	j, err := e.load(ctx, task.Change)
	if err != nil {
		return err
	}
	source, err := e.provider(j.plan.To.Cluster.Provider)
	if err != nil {
		return err
	}
	names := batchOf(j.plan.Add, task)
	orders, err := j.register(ctx, names)
	if err != nil {
		return err
	}
	machines, slots := make([]provider.Machine, len(orders)), make(chan struct{}, spawnsAtOnce)
	err = parallel(ctx, orders, func(ctx context.Context, i int, order provider.Order) (err error) {
		slots <- struct{}{}
		defer func() { <-slots }()
		if err = ctx.Err(); err == nil {
			machines[i], err = source.Acquire(ctx, order)
		}
		return j.failure(order.Name, nil, err)
	})
	if err != nil {
		return j.recordFailure(ctx, task.Phase, err)
	}
	// The same subject as enrolment, which writes these records too.
	return e.Store.Write(ctx, j.change.ClusterUID, func(q store.Queries) error {
		for i, name := range names {
			node, err := q.Node(ctx, cluster.NodeID(j.change.ClusterUID, name))
			if node.Machine = machines[i]; err == nil {
				err = q.SaveNode(ctx, node)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// register gives each node a pending key, or finds the one from an earlier attempt.
func (j *job) register(ctx context.Context, names []string) (orders []provider.Order, err error) {
	uid := j.change.ClusterUID
	err = j.update(ctx, j.change, func(u *update) error {
		for _, name := range names {
			id := cluster.NodeID(uid, name)
			node, err := u.Node(ctx, id)
			if errors.Is(err, store.ErrNotFound) {
				node = store.Node{
					ID: id, Project: j.change.Project, ClusterUID: uid, Name: name, Provider: j.plan.To.Cluster.Provider,
					KeyState: store.KeyPending, SealedToken: u.Seal(id, []byte(rand.Text())),
				}
				err = u.SaveNode(ctx, node)
			}
			if err != nil {
				return err
			}
			secret, err := u.Unseal(id, node.SealedToken)
			if err != nil {
				return err
			}
			token := protocol.Token{NodeID: id, Secret: string(secret), CADigest: protocol.Digest(j.Authority.Certificate.Raw)}
			orders = append(orders, provider.Order{Owner: uid, Name: name, Token: token.String()})
		}
		return u.announce(wire.PhaseSpawn, "acquire "+plan.Describe(j.plan.Add))
	})
	return orders, err
}

// AwaitAgents waits until the agents of a batch of new nodes answer, which they do only once they have enrolled.
func (e *Engine) AwaitAgents(ctx context.Context, task wire.Task) error {
	j, err := e.load(ctx, task.Change)
	if err != nil {
		return err
	}
	if err := j.announce(ctx, task.Phase, "wait for the agents of "+plan.Describe(j.plan.Add)); err != nil {
		return err
	}
	err = parallel(ctx, batchOf(j.plan.Add, task), func(ctx context.Context, _ int, name string) error {
		return j.failure(name, nil, j.awaitAgent(ctx, name, e.Patience.enrolment()))
	})
	return j.recordFailure(ctx, task.Phase, err)
}

func (f *fleet) awaitAgent(ctx context.Context, name string, limit time.Duration) (err error) {
	revive := f.reviver(name, time.Second)
	answered := wait.Until(ctx, limit, func() bool {
		if err = revive(ctx); err == nil {
			_, err = f.Agents.Inspect(ctx, f.nodes[name].Target(), protocol.InspectRequest{})
		}
		return !errors.Is(err, protocol.ErrUnreachable)
	})
	if !answered {
		return fmt.Errorf("waited %s: %w", limit, err)
	}
	return err
}

// wake starts the dead agents among a cluster's nodes, or among the named ones, and gives them a moment to answer.
func (e *Engine) wake(ctx context.Context, record store.Cluster, only []string) error {
	f, err := e.fleetOf(ctx, record.UID)
	if err != nil {
		return err
	}
	var names []string
	for name := range f.nodes {
		if len(only) == 0 || slices.Contains(only, name) {
			names = append(names, name)
		}
	}
	return parallel(ctx, names, func(ctx context.Context, _ int, name string) error {
		// A node that stays silent is for the plan to refuse.
		_ = f.insist(ctx, name, inspectTimeout, func(protocol.Target) error {
			_, err := f.inspect(ctx, name, protocol.InspectRequest{})
			return err
		})
		return nil
	})
}
