package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/provider"
	"caravan/internal/store"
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
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if machines[i], err = source.Acquire(ctx, order); err == nil {
			err = j.provideVolumes(ctx, source, order.Name)
		}
		if errors.Is(err, provider.ErrRetry) {
			return err
		}
		return cmp.Or(j.failure(order.Name, nil, err), ctx.Err())
	})
	if err != nil {
		return j.recordFailure(ctx, task.Phase, err)
	}
	// The same subject as enrolment, which writes these records too.
	return e.Store.Write(ctx, j.change.ClusterUID, func(q store.Queries) error {
		for i, name := range names {
			node, err := q.Node(ctx, cluster.NodeID(j.change.ClusterUID, name))
			machines[i].Address = cmp.Or(machines[i].Address, node.Address)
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
					ID: id, Project: j.change.Project, Cluster: j.change.Cluster, ClusterUID: uid, Name: name, Provider: j.plan.To.Cluster.Provider,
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
			placed, _ := j.plan.To.Cluster.Node(name)
			orders = append(orders, provider.Order{Owner: uid, Name: name, Host: placed.Host, Token: token.String()})
		}
		return u.announce(wire.PhaseSpawn, j.plan.Acquisition())
	})
	return orders, err
}
