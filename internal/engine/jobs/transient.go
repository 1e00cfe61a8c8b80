package jobs

import (
	"context"
	"math"

	"caravan/internal/cluster"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/throwaway"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Transient makes and deletes the clusters that are only for one job. An error of its methods means that they should be called again.
type Transient struct {
	Jobs      *Jobs
	Changes   *changes.Recorder
	Submitter throwaway.Submitter
}

// MakeTransient takes from a definition what would keep its cluster from being deleted, or outlive it.
func MakeTransient(definition *cluster.Cluster) {
	definition.Description = wire.TransientDescription(definition.Name)
	definition.IsProtected = false
	definition.Policy = nil
	definition.Backup = nil
}

func (t Transient) clusterOf(job store.Job) throwaway.Cluster {
	return throwaway.Cluster{Store: t.Jobs.store, Changes: t.Changes, Submitter: t.Submitter, Ref: job.Ref(), Key: job.ID}
}

// Create returns when the job's cluster is up, or the job has its result.
func (t Transient) Create(ctx context.Context, id string) error {
	job, err := t.Jobs.store.Job(ctx, id)
	if err != nil || job.Result != "" || job.NodeID != "" {
		return err
	}
	return t.Jobs.concludeIfRefused(ctx, id, t.create(ctx, job))
}

func (t Transient) create(ctx context.Context, job store.Job) error {
	if job.Cancellation != "" {
		return t.Jobs.conclude(ctx, job.ID, wire.JobCancelled, job.Cancellation)
	}
	s, err := t.Jobs.specOf(job)
	if err != nil {
		return err
	}
	own := t.clusterOf(job)
	change, err := own.Submit(ctx, *s.Create)
	if err != nil {
		return err
	}
	job, err = t.Jobs.edit(ctx, job.ID, func(_ store.Queries, job *store.Job) error {
		job.ClusterUID = change.ClusterUID
		job.Activity = "creating cluster " + job.Cluster
		return nil
	})
	if err != nil {
		return err
	}
	why, err := t.awaitCreation(ctx, job.ID, change.ID)
	if err != nil {
		return err
	}
	if why != "" {
		return t.Jobs.conclude(ctx, job.ID, wire.JobCancelled, why)
	}
	_, err = own.Await(ctx, change.ID)
	return err
}

// awaitCreation returns early, with the reason, if the job has to stop. Deleting the cluster then cancels the change.
func (t Transient) awaitCreation(ctx context.Context, id, changeID string) (string, error) {
	for {
		progress, err := t.Changes.Follow(ctx, changeID, math.MaxInt32, pause)
		if err != nil {
			return "", err
		}
		job, err := t.Jobs.store.Job(ctx, id)
		if err != nil {
			return "", err
		}
		why, _, _, err := t.Jobs.reasonToStop(ctx, job)
		if err != nil || why != "" || progress.Finished() {
			return why, err
		}
	}
}

// Delete returns when the job's cluster is gone, or the job says why it is not.
func (t Transient) Delete(ctx context.Context, id string) error {
	job, err := t.Jobs.store.Job(ctx, id)
	if err != nil || job.Finished() {
		return err
	}
	if err := t.Jobs.tell(ctx, job, "deleting cluster "+job.Cluster); err != nil {
		return err
	}
	err = t.clusterOf(job).Discard(ctx, wire.Request{})
	problems, isFinal := problem.From(err)
	if !isFinal {
		return err
	}
	_, err = t.Jobs.edit(ctx, id, func(_ store.Queries, job *store.Job) error {
		job.Leftover = problems.Error()
		return nil
	})
	return err
}
