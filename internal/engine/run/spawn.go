package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"caravan/internal/cluster"
	"caravan/internal/engine/changes"
	"caravan/internal/plan"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// Spawn acquires a batch of new nodes. Each is on record before it exists, so none can be lost.
func (r *Runner) Spawn(ctx context.Context, task wire.Task) error {
	j, err := r.load(ctx, task.Change)
	if err != nil {
		return err
	}
	source, err := r.providers.Get(j.plan.To.Cluster.Provider)
	if err != nil {
		return err
	}
	names := wire.BatchOf(j.plan.Add, task)
	orders, err := j.register(ctx, names)
	if err != nil {
		return fmt.Errorf("putting the new nodes on record: %w", err)
	}
	machines, err := fanout.UntilFailure(ctx, source.Traits().AtOnce, orders,
		func(ctx context.Context, order provider.Order) (provider.Machine, error) {
			return j.acquire(ctx, source, order)
		})
	if err != nil {
		return j.recordFailure(ctx, task.Phase, err)
	}
	return j.recordMachines(ctx, names, machines)
}

// register gives each node a pending key, or finds the one from an earlier attempt.
func (j *job) register(ctx context.Context, names []string) (orders []provider.Order, err error) {
	err = j.update(ctx, func(u *changes.Update) error {
		orders = nil
		for _, name := range names {
			node, err := j.findOrAddNode(ctx, u, name)
			if err != nil {
				return err
			}
			token, err := j.runner.keys.Token(node)
			if err != nil {
				return err
			}
			placed, _ := j.plan.To.Cluster.Node(name)
			order := j.plan.Orders[name]
			order.Owner, order.Name = node.ClusterUID, name
			order.Host = placed.Host
			order.Token = token.String()
			orders = append(orders, order)
		}
		return u.Announce(ctx, wire.PhaseSpawn, j.plan.Acquisition())
	})
	return orders, err
}

func (j *job) findOrAddNode(ctx context.Context, u *changes.Update, name string) (store.Node, error) {
	node := newNode(j.change, j.plan.To.Cluster.Provider, name)
	known, err := u.Node(ctx, node.ID)
	if !errors.Is(err, store.ErrNotFound) {
		return known, err
	}
	node.KeyState = store.KeyPending
	node.SealedToken = u.Seal(node.ID, []byte(rand.Text()))
	return node, u.SaveNode(ctx, node)
}

func newNode(change store.Change, providerName, name string) store.Node {
	return store.Node{
		ID: cluster.NodeID(change.ClusterUID, name), Name: name, Provider: providerName,
		Project: change.Project, Cluster: change.Cluster, ClusterUID: change.ClusterUID,
	}
}

// acquire makes one node with its volumes.
func (j *job) acquire(ctx context.Context, source provider.Provider, order provider.Order) (provider.Machine, error) {
	node, _ := j.plan.To.Cluster.Node(order.Name)
	if j.plan.Creates() {
		if err := j.runner.volumes.InheritPasswords(ctx, j.change.Project, j.change.ClusterUID, node); err != nil {
			return provider.Machine{}, err
		}
	}
	var machine provider.Machine
	err := j.runner.volumes.Claim(ctx, j.change.Project, j.plan.To.Cluster.Provider, node)
	if err == nil {
		machine, err = source.Acquire(ctx, order)
	}
	if err == nil {
		err = j.runner.volumes.Fill(ctx, j.change.Project, source, node)
	}
	if errors.Is(err, provider.ErrRetry) {
		return machine, err
	}
	return machine, j.fleet.Failure(order.Name, nil, err)
}

// recordMachines takes turns with enrolment, which writes these records too and may have found a node's address.
func (j *job) recordMachines(ctx context.Context, names []string, machines []provider.Machine) error {
	return j.runner.store.Write(ctx, j.change.ClusterUID, func(q store.Queries) error {
		for i, name := range names {
			node, err := q.Node(ctx, cluster.NodeID(j.change.ClusterUID, name))
			if err != nil {
				return fmt.Errorf("reading the record of %s: %w", name, err)
			}
			machines[i].Address = cmp.Or(machines[i].Address, node.Address)
			node.Machine = machines[i]
			if err := q.SaveNode(ctx, node); err != nil {
				return fmt.Errorf("recording where %s is: %w", name, err)
			}
		}
		return nil
	})
}

// AwaitAgents waits until the agents of a batch of new nodes answer.
func (r *Runner) AwaitAgents(ctx context.Context, task wire.Task) error {
	j, err := r.load(ctx, task.Change)
	if err != nil {
		return err
	}
	if err := j.announce(ctx, task.Phase, "wait for the agents of "+plan.Describe(j.plan.Add)); err != nil {
		return err
	}
	err = onEach(ctx, wire.BatchOf(j.plan.Add, task), func(ctx context.Context, node string) error {
		return j.fleet.Failure(node, nil, j.fleet.AwaitAgent(ctx, node))
	})
	return j.recordFailure(ctx, task.Phase, err)
}
