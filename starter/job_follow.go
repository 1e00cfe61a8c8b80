package starter

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// exitTimedOut is that of timeout(1).
const exitTimedOut = 124

// jobPrinter writes a job's two streams to the command's own, or gathers them for JSON.
type jobPrinter struct {
	app   *app
	after int
	// ends says how far each stream has been printed.
	ends     map[string]int64
	gathered map[string][]byte
	skipped  int64
}

func (a *app) newJobPrinter() *jobPrinter {
	return &jobPrinter{app: a, ends: map[string]int64{}, gathered: map[string][]byte{}}
}

func (p *jobPrinter) print(pieces []wire.JobPiece) {
	for _, piece := range pieces {
		if gap := piece.Offset - p.ends[piece.Stream]; gap > 0 {
			p.skipped += gap
			p.app.note("[%s of %s are no longer kept]", wire.ByteSize(gap), piece.Stream)
		}
		p.ends[piece.Stream] = piece.End
		p.after = piece.Sequence
		p.write(piece)
	}
}

func (p *jobPrinter) write(piece wire.JobPiece) {
	to := p.app.stdout
	if piece.Stream == "stderr" {
		to = p.app.stderr
	}
	switch {
	case p.app.json():
		p.gathered[piece.Stream] = append(p.gathered[piece.Stream], piece.Data...)
	case isTerminal(to):
		// The job may be somebody else's. A progress bar's returns become lines.
		_, _ = to.WriteString(wire.Printable(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(piece.Data))))
	default:
		_, _ = to.Write(piece.Data)
	}
}

// jobResult is a job with its output, as JSON.
type jobResult struct {
	wire.Job
	Stdout       string `json:"stdout"`
	Stderr       string `json:"stderr"`
	SkippedBytes int64  `json:"skipped_bytes,omitempty"`
}

func (p *jobPrinter) result(job wire.Job) jobResult {
	return jobResult{Job: job, Stdout: string(p.gathered["stdout"]), Stderr: string(p.gathered["stderr"]), SkippedBytes: p.skipped}
}

// followJob prints a job's output until it is finished, and exits as it did.
func (a *app) followJob(ctx context.Context, id string) error {
	printer := a.newJobPrinter()
	told := ""
	for {
		progress, err := poll[wire.JobProgress](ctx, a, "/jobs/%s/output?after=%d&wait=30", id, printer.after)
		if ctx.Err() != nil || errors.Is(err, client.ErrUnreachable) || refusedWith(err, http.StatusUnauthorized) {
			a.note("No longer following. The job goes on: `caravan job logs -f %s`, or `caravan job cancel %[1]s`", id)
			if ctx.Err() != nil {
				return exitStatus(exitInterrupted)
			}
			return exitStatus(exitNotUndone)
		}
		if err != nil {
			return err
		}
		printer.print(progress.Pieces)
		job := progress.Job
		if job.Activity != told && job.Activity != "" {
			a.note("%s: %s", id, job.Activity)
		}
		told = job.Activity
		if job.Finished() && len(progress.Pieces) == 0 {
			a.reportJob(job)
			return a.showEnded(printer.result(job), exitStatusOf(job))
		}
	}
}

func (a *app) reportJob(job wire.Job) {
	if job.State == wire.JobSucceeded {
		a.note("%s has succeeded.", job.ID)
	} else {
		a.note("%s has not succeeded: %s", job.ID, job.Reason)
	}
	if job.Leftover != "" {
		a.note("Its cluster is left over: %s\nSee `caravan cluster show %s`.", job.Leftover, job.Cluster)
	}
}

func exitStatusOf(job wire.Job) error {
	switch {
	case job.State == wire.JobFailed:
		return exitStatus(*job.ExitCode)
	case job.State == wire.JobTimedOut:
		return exitStatus(exitTimedOut)
	case job.Leftover != "":
		return exitStatus(exitNotUndone)
	case job.State != wire.JobSucceeded:
		return exitStatus(exitFailed)
	}
	return nil
}
