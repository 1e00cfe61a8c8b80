// Package jobs runs users' programs on clusters. A job only uses its cluster, so it is no change and holds no queue.
package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"caravan/internal/engine/bus"
	"caravan/internal/engine/fleet"
	"caravan/internal/engine/joblibrary"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Actor is who the changes of a job's own cluster are on record as asked by.
const Actor = "job"

// Dependencies are what Jobs works with.
type Dependencies struct {
	Store   *store.Store
	Plugins *plugin.Registry
	Fleets  *fleet.Fleets
	Library *joblibrary.Library
	Bus     *bus.Bus
}

// Jobs keeps those of all projects.
type Jobs struct {
	store   *store.Store
	plugins *plugin.Registry
	fleets  *fleet.Fleets
	library *joblibrary.Library
	bus     *bus.Bus
}

// New returns the jobs.
func New(d Dependencies) *Jobs {
	return &Jobs{store: d.Store, plugins: d.Plugins, fleets: d.Fleets, library: d.Library, bus: d.Bus}
}

// Find finds a job of a project.
func (j *Jobs) Find(ctx context.Context, project, id string) (store.Job, error) {
	job, err := j.store.Job(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && job.Project != project {
		return store.Job{}, store.NotFoundError{Message: "there is no job " + problem.Quote(id) + "; `caravan job list` lists them"}
	}
	return job, err
}

// edit reads a job afresh, lets change alter it, and saves it. Its start and its end are announced.
func (j *Jobs) edit(ctx context.Context, id string, change func(store.Queries, *store.Job) error) (after store.Job, _ error) {
	var before store.Job
	err := j.store.Write(ctx, id, func(q store.Queries) (err error) {
		if before, err = q.Job(ctx, id); err != nil {
			return err
		}
		after = before
		if err := change(q, &after); err != nil {
			return err
		}
		return q.SaveJob(ctx, after)
	})
	if err != nil {
		return before, err
	}
	if before.StartedAt.IsZero() && !after.StartedAt.IsZero() {
		j.announce(after, "started")
	}
	if !before.Finished() && after.Finished() {
		j.announce(after, after.State)
	}
	return after, nil
}

func (j *Jobs) announce(job store.Job, what string) {
	j.bus.Publish(job.Project, wire.NewEvent("caravan/cluster/"+job.Cluster+"/job/"+what, map[string]any{
		"cluster": job.Cluster, "job": job.ID, "kind": job.Kind, "file": job.Files[0], "actor": job.Actor,
		"exit_code": job.ExitCode, "reason": job.Reason,
	}))
}

// tell says what is being done for a job.
func (j *Jobs) tell(ctx context.Context, job store.Job, activity string) error {
	if job.Activity == activity {
		return nil
	}
	_, err := j.edit(ctx, job.ID, func(_ store.Queries, job *store.Job) error {
		if !job.Finished() {
			job.Activity = activity
		}
		return nil
	})
	return err
}

// conclude gives a job its result, unless it has one.
func (j *Jobs) conclude(ctx context.Context, id, result, reason string) error {
	_, err := j.edit(ctx, id, func(_ store.Queries, job *store.Job) error {
		setResult(job, result, reason)
		return nil
	})
	return err
}

func setResult(job *store.Job, result, reason string) {
	const maxReasonBytes = 2000
	if job.Result != "" {
		return
	}
	job.Result = result
	job.Reason = wire.Abridge(reason, maxReasonBytes)
	job.State = wire.JobEnding
	job.Activity = ""
}

// Cancel asks for a job to be stopped, and says why. It does nothing to one that has its result.
func (j *Jobs) Cancel(ctx context.Context, id, why string) (store.Job, error) {
	return j.edit(ctx, id, func(_ store.Queries, job *store.Job) error {
		if job.Result == "" {
			job.Cancellation = cmp.Or(job.Cancellation, why)
		}
		return nil
	})
}

// SetFlags replaces a job's flags.
func (j *Jobs) SetFlags(ctx context.Context, id string, flags wire.Flags) (store.Job, error) {
	return j.edit(ctx, id, func(_ store.Queries, job *store.Job) error {
		job.Flags = flags
		return nil
	})
}

// Finish is the last step of a job that has its result.
func (j *Jobs) Finish(ctx context.Context, id string) (wire.Job, error) {
	job, err := j.edit(ctx, id, func(_ store.Queries, job *store.Job) error {
		if job.Finished() {
			return nil
		}
		setResult(job, wire.JobError, "its workflow has failed")
		job.State = job.Result
		job.Activity = ""
		job.FinishedAt = time.Now().UTC()
		job.Sealed = nil
		return nil
	})
	if err != nil {
		return job.Job, err
	}
	return job.Job, j.library.Release(ctx, job)
}

// Delete deletes a finished job with its output.
func (j *Jobs) Delete(ctx context.Context, id string) error {
	return j.store.Write(ctx, id, func(q store.Queries) error { return q.DeleteJob(ctx, id) })
}
