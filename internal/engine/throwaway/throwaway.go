// Package throwaway makes and deletes the clusters that Caravan needs for a while: to verify a backup, or to run a job.
package throwaway

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"caravan/internal/engine/changes"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Submitter is the door to the clusters' queues.
type Submitter interface {
	Preview(ctx context.Context, ref wire.ClusterRef, request wire.Request) (*wire.Preview, error)
	Submit(ctx context.Context, ref wire.ClusterRef, request wire.Request, ifIdle bool) (*wire.Change, error)
}

// Cluster is one such cluster. All its methods are safe to repeat.
type Cluster struct {
	Store     *store.Store
	Changes   *changes.Recorder
	Submitter Submitter
	Ref       wire.ClusterRef
	// Key begins those of its requests, of which there is one of each kind.
	Key string
}

// Earlier returns the change of a kind, if that has been asked for.
func (c Cluster) Earlier(ctx context.Context, kind string) (store.Change, error) {
	return c.Store.ChangeByKey(ctx, c.Ref, c.Key+"/"+kind)
}

// Submit asks for a change once.
func (c Cluster) Submit(ctx context.Context, request wire.Request) (*wire.Change, error) {
	request.Key = c.Key + "/" + request.Kind
	return c.Submitter.Submit(ctx, c.Ref, request, false)
}

// CarryOut submits a request and waits for its end.
func (c Cluster) CarryOut(ctx context.Context, request wire.Request) (store.Change, error) {
	submitted, err := c.Submit(ctx, request)
	if err != nil {
		return store.Change{}, err
	}
	return c.Await(ctx, submitted.ID)
}

// Await waits for the end of a change. A problem.List says why it has not succeeded.
func (c Cluster) Await(ctx context.Context, id string) (store.Change, error) {
	change, err := c.Changes.AwaitEnd(ctx, id)
	if err != nil || change.State == wire.StateSucceeded || change.State == wire.StateUnchanged {
		return change, err
	}
	cause := fmt.Sprintf("%s on cluster %s: %s", change.Kind, c.Ref.Name, change.Reason())
	if change.Failure != nil {
		cause += "\n" + change.Failure.Output
	}
	return change, problem.New(strings.TrimSpace(cause), "")
}

// Discard deletes the cluster, and never another that has its name.
func (c Cluster) Discard(ctx context.Context, request wire.Request) error {
	created, err := c.Earlier(ctx, wire.KindCreate)
	if err == nil {
		_, err = c.Store.ClusterByUID(ctx, created.ClusterUID)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && created.Number > 1 {
		return nil
	}
	if err != nil {
		return err
	}
	open, err := c.Store.OpenChanges(ctx, created.ClusterUID)
	if err != nil {
		return err
	}
	// A user may have been first.
	for _, change := range open {
		if wire.KindOf(change.Kind).Deletes() {
			_, err = c.Await(ctx, change.ID)
			return err
		}
	}
	request.Kind = wire.KindDelete
	_, err = c.CarryOut(ctx, request)
	return err
}
