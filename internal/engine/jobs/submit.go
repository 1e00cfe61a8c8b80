package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/engine/joblibrary"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const maxOpenPerProject = 100

// spec is all that a job needs to run. It has secrets, and is stored sealed.
type spec struct {
	Kind     plugin.JobKind    `json:"kind"`
	Files    []joblibrary.File `json:"files"`
	Args     []string          `json:"args,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	// Hidden lists the values that must not show in the output.
	Hidden []string `json:"hidden,omitempty"`
	// Create makes the job's own cluster.
	Create *wire.Request `json:"create,omitempty"`
}

func (j *Jobs) specOf(job store.Job) (s spec, _ error) {
	plain, err := j.store.Unseal(job.ID, job.Sealed)
	if err != nil {
		return s, problem.New("what the job is to run cannot be read: "+err.Error(), "")
	}
	err = json.Unmarshal(plain, &s)
	return s, err
}

// IDFor returns the id of the job with an idempotency key. Without a key it returns a new one.
func IDFor(project, key string) string {
	return "job-" + protocol.Digest([]byte(project + "/" + cmp.Or(key, rand.Text())))[:10]
}

// Submission is a request, with what is known of its cluster.
type Submission struct {
	wire.JobRequest
	ID, Actor string
	// Cluster is the record of an existing one. For a cluster of the job's own, it has what is known before Create.
	Cluster store.Cluster
	Create  *wire.Request
}

// Submit checks a request and, unless it is a dry run, puts the job on record. Its workflow is for the caller to start.
func (j *Jobs) Submit(ctx context.Context, asked Submission) (store.Job, error) {
	job := newJob(asked)
	s := spec{Args: asked.Args, Settings: asked.Settings, Env: asked.Env, Create: asked.Create}
	var problems problem.List
	checkRequest(&problems, asked.JobRequest)
	kindName, err := j.gatherFiles(ctx, asked, &job, &s, &problems)
	if err != nil {
		return job, err
	}
	if len(s.Files) > 0 {
		software, err := j.plugins.Get(ctx, asked.Cluster.PluginName)
		if err != nil {
			return job, err
		}
		s.Kind, err = software.JobKind(kindName, s.Files[0].Name)
		problems.AddAt("kind", err)
	}
	if err := j.reveal(ctx, job.Project, &s, &problems); err != nil {
		return job, err
	}
	s.check(&problems)
	if len(problems) == 0 {
		j.tryBuckets(ctx, s, &problems)
	}
	if len(problems) > 0 || asked.DryRun {
		return job, problems.Err()
	}
	job.Kind = s.Kind.Name
	job.Sealed = j.store.Seal(job.ID, []byte(document.ValueOf(s)))
	return j.add(ctx, job)
}

func newJob(asked Submission) store.Job {
	return store.Job{Provider: asked.Cluster.Provider, Job: wire.Job{
		ID: asked.ID, Project: asked.Cluster.Project, Cluster: asked.Cluster.Name, ClusterUID: asked.Cluster.UID, Template: asked.Template,
		Args: secret.MaskArguments(asked.Args), Settings: secret.MaskTexts(asked.Settings), Env: secret.MaskTexts(asked.Env),
		Notes: asked.Notes, Flags: asked.Flags, TimeoutSeconds: cmp.Or(asked.TimeoutSeconds, int(defaultTimeout.Seconds())),
		Actor: asked.Actor, State: wire.JobPending, CreatedAt: time.Now().UTC(),
	}}
}

// tryBuckets finds a wrong name or key before a cluster is made for nothing.
func (j *Jobs) tryBuckets(ctx context.Context, s spec, problems *problem.List) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for i, file := range s.Files {
		if file.URL == "" {
			continue
		}
		content, err := j.library.Open(ctx, file, 0)
		if err == nil {
			err = content.Close()
		}
		problems.AddAt(fmt.Sprintf("files[%d]", i), err)
	}
}

// add returns the earlier job, if there is one with the id.
func (j *Jobs) add(ctx context.Context, job store.Job) (store.Job, error) {
	err := j.store.Write(ctx, "jobs/"+job.Project, func(q store.Queries) error {
		earlier, err := q.Job(ctx, job.ID)
		if !errors.Is(err, store.ErrNotFound) {
			job = earlier
			return err
		}
		open, err := q.OpenJobs(ctx, job.Project)
		if err != nil {
			return err
		}
		if len(open) >= maxOpenPerProject {
			return problem.New(fmt.Sprintf("the project has %d unfinished jobs", len(open)), "wait for some, or cancel them")
		}
		return q.SaveJob(ctx, job)
	})
	return job, err
}
