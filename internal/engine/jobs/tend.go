package jobs

import (
	"context"
	"errors"
	"time"

	"caravan/internal/wire"
)

// Workflows starts those of jobs, unless they are running.
type Workflows interface {
	Start(ctx context.Context, order wire.JobOrder) error
}

// Tend sees to it that every unfinished job has its workflow. That may never have been started, or have been terminated.
func (j *Jobs) Tend(ctx context.Context, workflows Workflows) error {
	open, err := j.store.OpenJobs(ctx, "")
	for _, job := range open {
		err = errors.Join(err, workflows.Start(ctx, job.Order()))
	}
	return err
}

// Expire deletes the jobs that finished before a time, unless they are protected, and the uploads that no job has come for.
func (j *Jobs) Expire(ctx context.Context, before time.Time) error {
	old, err := j.store.FinishedJobs(ctx, before)
	for _, job := range old {
		if job.FinishedAt.Before(before) && !job.Flags.IsProtected {
			err = errors.Join(err, j.Delete(ctx, job.ID))
		}
	}
	return errors.Join(err, j.library.Expire(ctx, time.Now()))
}

// EndUnplaced is for records from a backup: a job that they show without a node may have run since.
func (j *Jobs) EndUnplaced(ctx context.Context) error {
	open, err := j.store.OpenJobs(ctx, "")
	for _, job := range open {
		if job.NodeID == "" {
			const reason = "the control plane was restored from a backup, so whether the job has run is unknown"
			err = errors.Join(err, j.conclude(ctx, job.ID, wire.JobError, reason))
		}
	}
	return err
}
