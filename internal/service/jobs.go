package service

import (
	"context"
	"log/slog"
	"time"

	"caravan/internal/engine"
	"caravan/internal/engine/audit"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/jobs"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// Jobs runs users' programs on clusters.
type Jobs struct {
	store     *store.Store
	jobs      *jobs.Jobs
	changes   *Changes
	workflows jobs.Workflows
}

// NewJobs is apart from New, since the reactors need it too.
func NewJobs(parts *engine.Engine, changes *Changes, workflows jobs.Workflows) *Jobs {
	return &Jobs{store: changes.store, jobs: parts.Jobs, changes: changes, workflows: workflows}
}

// Submit starts a job, unless the request is a dry run.
func (j *Jobs) Submit(ctx context.Context, who Caller, request wire.JobRequest) (wire.JobReply, error) {
	audit.NoteCommand(ctx, request.Args)
	audit.NoteOverride(ctx, request.Override)
	if err := who.Require(wire.RoleMember); err != nil {
		return wire.JobReply{}, err
	}
	return j.submit(ctx, who.Project, who.Name, request, func(record store.Cluster) error {
		if err := who.mayRunOn(record.Provider); err != nil {
			return err
		}
		return who.mayBypassApproval(record, request.Override, "use a cluster of the job's own with --template, or ")
	})
}

func (j *Jobs) submit(
	ctx context.Context, project, actor string, request wire.JobRequest, mayUse func(store.Cluster) error,
) (reply wire.JobReply, err error) {
	asked := jobs.Submission{JobRequest: request, ID: jobs.IDFor(project, request.Key), Actor: actor}
	if earlier, err := j.jobs.Find(ctx, project, asked.ID); err == nil && !request.DryRun {
		return wire.JobReply{Job: new(j.linked(earlier.Job))}, nil
	}
	if err := j.findCluster(ctx, project, &asked); err != nil {
		return reply, err
	}
	if err := mayUse(asked.Cluster); err != nil {
		return reply, err
	}
	if asked.Create != nil {
		if reply.Preview, err = j.changes.previewToSubmit(ctx, asked.Cluster.Ref(), *asked.Create); err != nil {
			return reply, err
		}
	}
	job, err := j.jobs.Submit(ctx, asked)
	if err != nil || request.DryRun {
		return reply, err
	}
	audit.Note(ctx, "run "+job.Files[0]+" as "+job.ID, job.Cluster, job.ID)
	if err := j.workflows.Start(ctx, job.Order()); err != nil {
		// The job is on record, and will run. To fail now would invite a second one.
		slog.Warn("cannot start a job's workflow yet", "job", job.ID, "error", err)
	}
	reply.Job = new(j.linked(job.Job))
	return reply, nil
}

func (j *Jobs) findCluster(ctx context.Context, project string, asked *jobs.Submission) (err error) {
	request := asked.JobRequest
	switch {
	case (request.Cluster == "") == (request.Template == ""):
		return problem.New("a job needs either a cluster or the template of one", "give one of them")
	case request.Template != "":
		return j.planCluster(ctx, wire.ClusterRef{Project: project, Name: asked.ID}, asked)
	case len(request.Counts) > 0:
		return problem.List{{Path: "counts", Cause: "they are for a cluster of the job's own", Fix: "give a template, or leave them out"}}
	}
	record, revision, err := j.store.FindWithRevision(ctx, wire.ClusterRef{Project: project, Name: request.Cluster})
	if err != nil {
		return err
	}
	asked.Cluster = record
	return revision.RefuseIfStopped("a job")
}

func (j *Jobs) planCluster(ctx context.Context, ref wire.ClusterRef, asked *jobs.Submission) error {
	fromTemplate := wire.ChangeRequest{Template: asked.Template, Request: wire.Request{Kind: wire.KindCreate, Counts: asked.Counts}}
	create, err := j.changes.expand(ctx, ref, fromTemplate)
	if err != nil {
		return err
	}
	jobs.MakeTransient(create.Cluster)
	asked.Create = &create
	asked.Cluster.Project = ref.Project
	asked.Cluster.Name = ref.Name
	asked.Cluster.PluginName = create.Cluster.PluginName
	asked.Cluster.Provider = create.Cluster.Provider
	return nil
}

// List returns some of the project's jobs, newest first.
func (j *Jobs) List(ctx context.Context, who Caller, query wire.JobQuery) ([]wire.Job, error) {
	records, err := j.store.Jobs(ctx, who.Project, query)
	list := make([]wire.Job, len(records))
	for i, record := range records {
		list[i] = j.linked(record.Job)
	}
	return list, err
}

// Show returns one job.
func (j *Jobs) Show(ctx context.Context, who Caller, id string) (wire.Job, error) {
	job, err := j.jobs.Find(ctx, who.Project, id)
	return j.linked(job.Job), err
}

// Follow returns a job with its output after a piece. While nothing happens, it waits up to a limit.
func (j *Jobs) Follow(ctx context.Context, who Caller, id string, after int, limit time.Duration) (wire.JobProgress, error) {
	job, err := j.jobs.Find(ctx, who.Project, id)
	if err != nil {
		return wire.JobProgress{}, err
	}
	progress, err := j.jobs.Follow(ctx, job, after, limit)
	progress.Job = j.linked(progress.Job)
	return progress, err
}

// IDFor returns the id that a job gets if it is submitted with an idempotency key.
func (j *Jobs) IDFor(project, key string) string { return jobs.IDFor(project, key) }

// Cancel has a job stopped, and returns before it is.
func (j *Jobs) Cancel(ctx context.Context, who Caller, id string) (wire.Job, error) {
	job, err := j.findUnprotected(ctx, who, id)
	if err != nil {
		return wire.Job{}, err
	}
	if job.Finished() {
		return wire.Job{}, refuse(Conflict, "%s is already finished; its state is %s", id, job.State)
	}
	job, err = j.jobs.Cancel(ctx, id, "it was cancelled by "+who.Name)
	return j.linked(job.Job), err
}

// SetFlags replaces a job's flags.
func (j *Jobs) SetFlags(ctx context.Context, who Caller, id string, flags wire.Flags) (wire.Job, error) {
	job, err := j.findToChange(ctx, who, id)
	if err != nil {
		return wire.Job{}, err
	}
	if job.Flags.IsProtected && flags.IsProtected {
		return wire.Job{}, refuseProtectedJob(id)
	}
	job, err = j.jobs.SetFlags(ctx, id, flags)
	return j.linked(job.Job), err
}

// Delete deletes a job with its output. One that is not finished is cancelled first, and waited for.
func (j *Jobs) Delete(ctx context.Context, who Caller, id string) error {
	const patience = 45 * time.Second
	job, err := j.findUnprotected(ctx, who, id)
	if err != nil {
		return err
	}
	if _, err := j.jobs.Cancel(ctx, id, "it was cancelled by "+who.Name); err != nil {
		return err
	}
	hasEnded := wait.Until(ctx, patience, func() bool {
		job, err = j.store.Job(ctx, id)
		return err != nil || job.Finished()
	})
	if !hasEnded {
		return refuse(Conflict, "%s is still being cancelled; delete it again later", id)
	}
	if err != nil {
		return err
	}
	return j.jobs.Delete(ctx, id)
}

func (j *Jobs) findToChange(ctx context.Context, who Caller, id string) (store.Job, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return store.Job{}, err
	}
	job, err := j.jobs.Find(ctx, who.Project, id)
	if err != nil {
		return job, err
	}
	audit.Note(ctx, "on cluster "+job.Cluster, job.Cluster)
	return job, who.mayRunOn(job.Provider)
}

func (j *Jobs) findUnprotected(ctx context.Context, who Caller, id string) (store.Job, error) {
	job, err := j.findToChange(ctx, who, id)
	if err == nil && job.Flags.IsProtected {
		return job, refuseProtectedJob(id)
	}
	return job, err
}

func refuseProtectedJob(id string) error {
	return problem.Tagged(problem.ErrProtected, id+" is protected", "run `openstack dataprocessing job update "+id+" --unprotected`")
}

func (j *Jobs) linked(job wire.Job) wire.Job {
	job.UIURL = j.changes.ui.Link(job.Order().WorkflowID())
	return job
}

// ReactorJobs is Jobs as the reactors' actions call it. Only a cluster's policy binds them.
type ReactorJobs struct{ Jobs *Jobs }

// Submit starts a job.
func (r ReactorJobs) Submit(ctx context.Context, project string, request wire.JobRequest) (wire.Job, error) {
	reply, err := r.Jobs.submit(ctx, project, changes.ReactorActor, request, func(record store.Cluster) error {
		if record.Policy.BarsReactor() {
			return problem.New("cluster "+record.Name+" requires approval", "list reactor under its policy.exempt")
		}
		return nil
	})
	if err != nil {
		return wire.Job{}, err
	}
	job := *reply.Job
	entry := wire.AuditEntry{
		Project: project, Actor: job.Actor, Action: "submit-job", Targets: []string{job.Cluster, job.ID}, Detail: "run " + job.Files[0],
	}
	return job, audit.Record(ctx, r.Jobs.store, entry, func(context.Context) string { return wire.CallDone })
}
