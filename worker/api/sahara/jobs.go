package sahara

import (
	"cmp"
	"maps"
	"strings"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

const (
	jobPrefix     = "job-"
	maxJobsListed = 10_000
)

func jobRows() []row {
	const inV1, inV2 = "/job-executions/{id}", "/jobs/{id}"
	return []row{
		{"submit-job", "POST /jobs/{id}/execute", "POST /jobs", member, (*call).submitJob},
		{"list-jobs", "GET /job-executions", "GET /jobs", reader, (*call).listJobs},
		{"get-job", "GET " + inV1, "GET " + inV2, reader, (*call).showJob},
		{"get-job", "GET " + inV1 + "/refresh-status", "", reader, (*call).showJob},
		{"cancel-job", "GET " + inV1 + "/cancel", "", member, (*call).cancelJob},
		{"update-job", "PATCH " + inV1, "PATCH " + inV2, member, (*call).updateJob},
		{"delete-job", "DELETE " + inV1, "DELETE " + inV2, member, (*call).deleteJob},
	}
}

func jobUUID(id string) string { return uuidOf(strings.TrimPrefix(id, jobPrefix)) }

func (c *call) jobID() string { return jobPrefix + strings.TrimPrefix(idIn(c.id()), jobPrefix) }

func jobStatus(job wire.Job) string {
	if !job.Finished() && job.Cancellation != "" {
		return "TOBEKILLED"
	}
	return map[string]string{
		wire.JobPending: "PENDING", wire.JobRunning: "RUNNING", wire.JobEnding: "RUNNING", wire.JobSucceeded: "SUCCEEDED",
		wire.JobFailed: "DONEWITHERROR", wire.JobCancelled: "KILLED", wire.JobTimedOut: "KILLED", wire.JobError: "FAILED",
	}[job.State]
}

func (c *call) jobObject(job wire.Job) object {
	shown := c.stamped(jobUUID(job.ID), job.Project, job.CreatedAt, cmp.Or(job.FinishedAt, job.StartedAt))
	noted := withGiven(object{"input_id": nil, "output_id": nil, "interface": object{}, "data_source_urls": object{}}, job.Notes)
	configs := withGiven(object{"configs": fieldsOf(job.Settings)}, job.Notes)
	configs["args"] = orEmpty(job.Args)
	configs["params"] = fieldsOf(job.Env)
	maps.Copy(shown, noted)
	maps.Copy(shown, object{
		c.named("job_id", "job_template_id"): orNull(job.JobTemplate), "cluster_id": orNull(uuidOf(job.ClusterUID)), "job_configs": configs,
		"info": object{"status": jobStatus(job), "reason": job.Reason}, "engine_job_id": job.ID, "return_code": job.ExitCode,
		"start_time": moment(job.StartedAt), "end_time": moment(job.FinishedAt),
		"is_public": job.Flags.IsPublic, "is_protected": job.Flags.IsProtected,
	})
	return shown
}

func (c *call) replyJob(job wire.Job, err error) error {
	if err != nil {
		return inPath(err)
	}
	return c.reply(object{c.named("job_execution", "job"): c.jobObject(job)})
}

func (c *call) listJobs() error {
	jobs, err := c.Service.Jobs.List(c.ctx, c.who, wire.JobQuery{Limit: maxJobsListed})
	if err != nil {
		return err
	}
	var all []object
	for _, job := range jobs {
		shown := c.jobObject(job)
		shown["status"] = jobStatus(job)
		all = append(all, shown)
	}
	return c.replyList(c.named("job_executions", "jobs"), all)
}

func (c *call) showJob() error { return c.replyJob(c.Service.Jobs.Show(c.ctx, c.who, c.jobID())) }

// cancelJob leaves a finished job as it is.
func (c *call) cancelJob() error {
	job, err := c.Service.Jobs.Show(c.ctx, c.who, c.jobID())
	if err != nil || job.Finished() {
		return c.replyJob(job, err)
	}
	return c.replyJob(c.Service.Jobs.Cancel(c.ctx, c.who, job.ID))
}

func (c *call) updateJob() error {
	job, err := c.Service.Jobs.Show(c.ctx, c.who, c.jobID())
	if err != nil {
		return inPath(err)
	}
	var body struct {
		flagFields
		Info *struct{ Status string }
	}
	if err := c.read(&body); err != nil {
		return err
	}
	if body.Info != nil && body.Info.Status != "cancel" {
		return problem.List{{Path: "info.status", Cause: "it can only be cancel"}}
	}
	if flags := body.over(job.Flags); flags != job.Flags {
		if job, err = c.Service.Jobs.SetFlags(c.ctx, c.who, job.ID, flags); err != nil {
			return err
		}
	}
	if body.Info != nil {
		return c.cancelJob()
	}
	return c.replyJob(job, nil)
}

func (c *call) deleteJob() error {
	return c.done(inPath(c.Service.Jobs.Delete(c.ctx, c.who, c.jobID())))
}
