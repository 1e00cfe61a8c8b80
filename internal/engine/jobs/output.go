package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// pageBytes is about as much output as one reply has.
const pageBytes = 2 << 20

// note stores what a node has said of a job. The result goes on record together with the last of the output.
func (r *run) note(ctx context.Context, asked store.Job, status protocol.JobStatus) error {
	hasOutput := len(status.Output[0].Data)+len(status.Output[1].Data) > 0
	isSame := status.Phase == protocol.JobFetching || status.Phase == protocol.JobRunning && asked.Activity == ""
	if isSame && !hasOutput {
		return nil
	}
	why, _, _, err := r.reasonToStop(ctx, asked)
	if err != nil {
		return err
	}
	_, err = r.edit(ctx, asked.ID, func(q store.Queries, job *store.Job) error {
		// Another attempt, which was thought dead, has been quicker.
		if job.Offsets != asked.Offsets || job.Result != "" {
			return nil
		}
		r.noteState(job, status, why)
		return r.noteOutput(ctx, q, job, status.Output)
	})
	return err
}

func (r *run) noteState(job *store.Job, status protocol.JobStatus, whyStopped string) {
	if status.HasBegun {
		job.State = wire.JobRunning
		job.Activity = ""
		job.StartedAt = cmp.Or(job.StartedAt, time.Now().UTC())
	}
	if status.Phase == protocol.JobUnknown && !job.StartedAt.IsZero() {
		setResult(job, wire.JobError, "node "+job.Node+" has lost its record of the job, so how that ended is unknown")
	}
	if status.Phase != protocol.JobEnded {
		return
	}
	job.ExitCode = status.ExitCode
	switch {
	case status.TimedOut:
		setResult(job, wire.JobTimedOut, "it was stopped after its time-out of "+(time.Duration(job.TimeoutSeconds)*time.Second).String())
	case status.Stopped, status.ExitCode == nil && whyStopped != "":
		setResult(job, wire.JobCancelled, cmp.Or(whyStopped, whyDeleted))
	case status.Error != "":
		setResult(job, wire.JobError, "it could not begin on "+job.Node+": "+r.nodes.Redact(status.Error))
	case status.ExitCode == nil:
		setResult(job, wire.JobError, "it was interrupted on "+job.Node+", as by a reboot, and is not run again")
	case *status.ExitCode != 0:
		setResult(job, wire.JobFailed, fmt.Sprintf("it exited with %d", *status.ExitCode))
	default:
		setResult(job, wire.JobSucceeded, "")
	}
}

func (r *run) noteOutput(ctx context.Context, q store.Queries, job *store.Job, outputs [2]protocol.JobOutput) error {
	for stream, output := range outputs {
		if len(output.Data) == 0 {
			continue
		}
		output = wholeSecrets(output, job.Offsets[stream], r.nodes.Redact)
		job.Sequence++
		job.Offsets[stream] = output.Offset + int64(len(output.Data))
		piece := wire.JobPiece{
			Sequence: job.Sequence, Stream: wire.JobStreams()[stream], Offset: output.Offset, End: job.Offsets[stream],
			Data: []byte(r.nodes.Redact(string(output.Data))),
		}
		if err := q.AppendJobOutput(ctx, job.ID, piece, protocol.KeptJobOutputBytes); err != nil {
			return err
		}
	}
	return nil
}

// Follow returns a job with its output after a piece. While nothing happens, it waits up to a limit.
func (j *Jobs) Follow(ctx context.Context, job store.Job, after int, limit time.Duration) (progress wire.JobProgress, err error) {
	now := job
	wait.Until(ctx, limit, func() bool {
		now, err = j.store.Job(ctx, job.ID)
		return err != nil || now.Finished() || now.Sequence > after || now.State != job.State || now.Activity != job.Activity
	})
	if err != nil {
		return progress, err
	}
	progress.Job = now.Job
	progress.Pieces, err = j.store.JobOutput(ctx, job.ID, after, pageBytes)
	return progress, err
}
