package enginetest

import (
	"context"

	"caravan/agent/protocol"
)

// Job is a job on a fake node. It runs until a test ends it.
type Job struct {
	Start protocol.JobStart
	// Status is what the node reports, and Stdout what the job has written.
	Status    protocol.JobStatus
	Stdout    string
	Forgotten bool
}

func (a agents) Job(_ context.Context, target protocol.Target, request protocol.JobRequest) (status protocol.JobStatus, err error) {
	err = a.call(target, func(n *node) error {
		if n.jobs[request.ID] == nil && request.Start != nil {
			n.jobs = map[string]*Job{request.ID: {Start: *request.Start, Status: protocol.JobStatus{Phase: protocol.JobRunning, HasBegun: true}}}
		}
		job := n.jobs[request.ID]
		if job == nil {
			status = protocol.JobStatus{Phase: protocol.JobUnknown}
			return nil
		}
		if request.Stop && job.Status.Phase == protocol.JobRunning {
			job.Status = protocol.JobStatus{Phase: protocol.JobEnded, HasBegun: true, Stopped: true}
		}
		job.Forgotten = job.Forgotten || request.Forget
		status = job.Status
		status.Output[0] = protocol.JobOutput{Offset: request.Offsets[0], Data: []byte(job.Stdout[request.Offsets[0]:])}
		return nil
	})
	return status, err
}

// OnJob lets a test read or change a job, and reports whether any node has it.
func (w *World) OnJob(id string, use func(*Job)) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.nodes {
		if job := n.jobs[id]; job != nil {
			use(job)
			return true
		}
	}
	return false
}

// WipeJobs has all nodes lose what they know of jobs.
func (w *World) WipeJobs() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.nodes {
		n.jobs = nil
	}
}
