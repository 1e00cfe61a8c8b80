package jobs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/engine/fleet"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// run is one attempt to see a job through. What must outlast it is in the job's record, and on its node.
type run struct {
	*Jobs
	spec spec
	// nodes and revision are read again when the cluster has changed.
	nodes    *fleet.Fleet
	revision plan.Revision
}

// Run goes on with a job until it has its result. An error means that it should be called again.
func (j *Jobs) Run(ctx context.Context, id string) error {
	job, err := j.store.Job(ctx, id)
	if err != nil || job.Finished() {
		return err
	}
	r := &run{Jobs: j}
	r.spec, err = j.specOf(job)
	for err == nil && job.Result == "" {
		err = r.step(ctx, job)
		if err == nil {
			job, err = j.store.Job(ctx, id)
		}
	}
	if err := j.concludeIfRefused(ctx, id, err); err != nil {
		return err
	}
	j.clearNode(ctx, job)
	return nil
}

// concludeIfRefused makes a problem the job's result, and returns any other error.
func (j *Jobs) concludeIfRefused(ctx context.Context, id string, err error) error {
	if problems, isFinal := problem.From(err); isFinal && ctx.Err() == nil {
		return j.conclude(ctx, id, wire.JobError, problems.Error())
	}
	return err
}

func (r *run) step(ctx context.Context, job store.Job) error {
	if job.NodeID == "" {
		return r.place(ctx, job, r.spec.Kind)
	}
	why, record, _, err := r.reasonToStop(ctx, job)
	if err != nil {
		return err
	}
	if record.UID == "" {
		return r.conclude(ctx, job.ID, wire.JobCancelled, why)
	}
	if err := r.refresh(ctx, record); err != nil {
		return err
	}
	request := protocol.JobRequest{ID: job.ID, Stop: why != "", Offsets: job.Offsets}
	if job.StartedAt.IsZero() && why == "" {
		if request.Start, err = r.start(ctx, job); err != nil {
			return err
		}
	}
	status, err := r.call(ctx, job, request)
	if err != nil {
		return r.bearSilence(ctx, job, err)
	}
	if err := r.note(ctx, job, status); err != nil {
		return err
	}
	if status.Phase != protocol.JobEnded && !status.Output[0].More && !status.Output[1].More {
		wait.Sleep(ctx, pause)
	}
	return nil
}

func (r *run) refresh(ctx context.Context, record store.Cluster) (err error) {
	if r.nodes != nil && r.revision.Number == record.Revision {
		return nil
	}
	if r.revision, err = r.store.CurrentRevision(ctx, record); err != nil {
		return err
	}
	if r.nodes, err = r.fleets.OpenToLook(ctx, record.UID, &r.revision.Cluster); err != nil {
		return err
	}
	r.nodes.AlsoHide(r.spec.Hidden)
	return nil
}

// call never reaches a node that has taken over the name of the job's.
func (r *run) call(ctx context.Context, job store.Job, request protocol.JobRequest) (protocol.JobStatus, error) {
	if r.nodes.Nodes[job.Node].ID != job.NodeID {
		return protocol.JobStatus{}, provider.ErrGone
	}
	return r.nodes.Job(ctx, job.Node, request)
}

func (r *run) start(ctx context.Context, job store.Job) (*protocol.JobStart, error) {
	state := r.revision.Layout.Nodes[job.Node]
	env, err := fleet.FillSecrets(ctx, r.nodes, job.Node, state.Env)
	if err != nil {
		return nil, err
	}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(r.spec.Settings)) {
		settings = append(settings, name+"="+r.spec.Settings[name])
	}
	vars := map[string]string{
		plugin.JobFilesVariable:    strings.Join(job.Files[1:], "\n"),
		plugin.JobSettingsVariable: strings.Join(settings, "\n"),
	}
	maps.Copy(vars, env.Vars)
	maps.Copy(vars, r.spec.Env)
	env.Vars = vars
	env.Account = state.AccountName()
	start := &protocol.JobStart{Command: protocol.Command{
		Args:           append([]string{"/bin/sh", "-c", r.spec.Kind.Script, r.spec.Kind.Name, "./" + job.Files[0]}, r.spec.Args...),
		Env:            env,
		TimeoutSeconds: float64(job.TimeoutSeconds),
	}}
	for _, file := range r.spec.Files {
		start.Files = append(start.Files, protocol.JobFile{Name: file.Name, SHA256: file.SHA256})
	}
	return start, nil
}

// bearSilence waits for a node as long as the job could still be running there, so that a cancellation reaches it.
// A job's own cluster is not kept for that, since deleting it ends the job too.
func (r *run) bearSilence(ctx context.Context, job store.Job, silence error) error {
	const margin = time.Minute
	r.nodes = nil
	job, err := r.store.Job(ctx, job.ID)
	if err != nil {
		return err
	}
	why, _, _, err := r.reasonToStop(ctx, job)
	if err != nil {
		return err
	}
	_, err = r.store.Node(ctx, job.NodeID)
	deadline := cmp.Or(job.StartedAt, job.PlacedAt).Add(time.Duration(job.TimeoutSeconds)*time.Second + margin)
	switch {
	case why == whyDeleted:
		return r.conclude(ctx, job.ID, wire.JobCancelled, why)
	case errors.Is(err, store.ErrNotFound):
		return problem.New("node "+job.Node+" was removed, so how the job ended is unknown", "")
	case job.StartedAt.IsZero() && !errors.Is(silence, protocol.ErrUnreachable):
		return problem.New(job.Node+": "+silence.Error(), "")
	case why != "" && job.Template != "" || time.Now().After(deadline):
		return problem.New(job.Node+": "+silence.Error()+", so how the job ended is unknown; it cannot run there beyond its time-out", "")
	}
	wait.Sleep(ctx, pause)
	return r.tell(ctx, job, "waiting for "+job.Node+", which does not answer")
}

// clearNode deletes the job's files there. If the node is away, they stay.
func (j *Jobs) clearNode(ctx context.Context, job store.Job) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	nodes, err := j.fleets.OpenToLook(ctx, job.ClusterUID)
	if err == nil && job.NodeID != "" && nodes.Nodes[job.Node].ID == job.NodeID {
		_, _ = nodes.Job(ctx, job.Node, protocol.JobRequest{ID: job.ID, Stop: true, Forget: true})
	}
}

// OpenFor reads one of a job's files from an offset, for the job's own node.
func (j *Jobs) OpenFor(ctx context.Context, node store.Node, id, name string, offset int64) (io.ReadCloser, error) {
	job, err := j.store.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	index := slices.Index(job.Files, name)
	if job.NodeID != node.ID || job.Finished() || index < 0 {
		return nil, store.ErrNotFound
	}
	s, err := j.specOf(job)
	if err != nil {
		return nil, err
	}
	return j.library.Open(ctx, s.Files[index], offset)
}
