package steps

import (
	"cmp"
	"context"
	"errors"
	"time"

	"caravan/agent/internal/journal"
	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/proc"
)

// Apply runs steps until one fails. It takes no context:
// a step goes on when its caller dies, and the next caller joins it.
func (e *Executor) Apply(request protocol.ApplyRequest) (results []protocol.Result, err error) {
	if request.Brief != nil {
		if err := e.brief(*request.Brief); err != nil {
			return nil, err
		}
	}
	if len(request.Steps) == 0 {
		return nil, nil
	}
	active, leave := e.enter(request.Change)
	defer leave()
	err = e.withJournal(request.Change, active, func(history *journal.Journal) error {
		if history.Damaged() {
			return errors.New("the node's journal of this change is damaged, so it is unknown which steps have run")
		}
		for _, step := range request.Steps {
			if history.Fenced() || active.ctx.Err() != nil {
				return ErrUndone
			}
			result, err := e.applyStep(active.ctx, history, request, step)
			if err != nil {
				return err
			}
			results = append(results, result)
			if result.Error != "" && !step.MayFail {
				break
			}
		}
		return nil
	})
	return results, err
}

func (e *Executor) brief(brief protocol.Brief) error {
	if brief.Teardown != "" && e.Host.Ledger != "" {
		if err := e.Host.Ledger.KeepTeardown(brief.Teardown); err != nil {
			return err
		}
	}
	if err := e.Services.Data.Watch(brief); err != nil {
		return err
	}
	return e.Services.Data.Notice(e.Services.AnyRuns())
}

func (e *Executor) applyStep(
	ctx context.Context, history *journal.Journal, request protocol.ApplyRequest, step protocol.Step,
) (protocol.Result, error) {
	began := time.Now()
	finish := func(outcome process.Outcome) protocol.Result { return resultOf(step.ID, step.Summary, began, outcome) }
	if step.Await != nil || step.FetchImage != "" {
		// These change nothing that an undo would restore, and their outcome goes stale.
		return finish(e.act(ctx, step)), nil
	}

	entry, known := history.Entry(step.ID)
	ended := entry.Result != nil
	isRetry := ended && entry.Result.Error != "" && request.Attempt > entry.Attempt
	if ended && !isRetry {
		return *entry.Result, nil
	}
	if !known {
		if step.Run != nil && e.isDone(ctx, step.Run) {
			return finish(process.Outcome{}), nil
		}
		undo, err := e.undoOf(ctx, step)
		if err != nil {
			return finish(process.Outcome{Err: err}), nil
		}
		entry = journal.Entry{Step: step.ID, Summary: step.Summary, Undo: undo}
	}
	// A step that was interrupted keeps its entry, which says in which boot it began.
	if !known || isRetry {
		entry.Attempt = request.Attempt
		entry.Boot = proc.BootID()
		entry.Result = nil
		if step.Reboot != nil {
			// The step before may have set the reboot off, and that counts.
			entry.Boot = cmp.Or(history.LastBoot(), entry.Boot)
		}
		if err := history.AppendAndSync(entry); err != nil {
			return protocol.Result{}, err
		}
	}

	var outcome process.Outcome
	key := runKey(request.Change, step.ID)
	switch {
	case step.Run != nil:
		past := actionPast{rebooted: entry.Boot != proc.BootID(), failed: isRetry}
		outcome = e.runAction(ctx, key, step.Run, past)
	case step.Reboot != nil:
		outcome.Err = e.reboot(ctx, *step.Reboot, entry.Boot)
	default:
		outcome = e.act(ctx, step)
	}
	result := finish(outcome)
	entry.Result = &result
	if err := history.Append(entry); err != nil {
		return result, err
	}
	if step.Run == nil {
		return result, nil
	}
	return result, e.Host.ForgetRuns(key)
}

// act carries out any step but a command or a reboot. Each of these is safe to repeat.
func (e *Executor) act(ctx context.Context, step protocol.Step) (outcome process.Outcome) {
	switch {
	case step.WriteFile != nil:
		file := step.WriteFile
		outcome.Err = e.restore(journal.Snapshot{Path: file.Path, Content: []byte(file.Content), Mode: file.Permissions()})
	case step.RemoveFile != "":
		outcome.Err = e.restore(journal.Snapshot{Path: step.RemoveFile, Absent: true})
	case step.MakeDisk != "":
		outcome.Err = e.makeDisk(step.MakeDisk)
	case step.Link != nil:
		outcome.Err = e.restore(journal.Snapshot{Path: step.Link.Path, Link: step.Link.Target})
	case step.FetchImage != "":
		outcome.Err = e.fetchImage(ctx, step.FetchImage)
	case step.UseImage != "":
		path := cmp.Or(step.ImageDir, protocol.ImageDir)
		outcome.Err = e.restore(journal.Snapshot{Path: path, Link: e.imageDir(step.UseImage)})
	case step.StartService != nil:
		outcome.Err = e.startService(ctx, *step.StartService)
	case step.StopService != "":
		outcome.Err = e.Services.Stop(step.StopService)
	case step.Await != nil:
		outcome = e.await(ctx, *step.Await)
	case step.StageDisk != "":
		outcome.Err = e.stageDisk(step.StageDisk)
	case step.FetchBackup != nil:
		outcome.Err = e.fetchBackup(ctx, *step.FetchBackup)
	case step.FetchArchive != nil:
		outcome.Err = e.fetchArchive(ctx, *step.FetchArchive)
	case step.SwapDisk != nil:
		outcome.Err = e.swapDisk(*step.SwapDisk)
	case step.DeleteDir != "":
		outcome.Err = e.removeDisk(step.DeleteDir)
	case step.UseAccount != nil:
		outcome.Err = e.Host.Account().Use(*step.UseAccount)
	default:
		outcome.Err = errors.New("this agent does not know the step; it is older than the worker")
	}
	return outcome
}

func (e *Executor) await(ctx context.Context, await protocol.Await) (outcome process.Outcome) {
	if outcome.Err = e.Services.Await(ctx, await); outcome.Err != nil {
		outcome.Output = e.Services.RecentOutput(await.Service)
	}
	return outcome
}

func resultOf(step, summary string, began time.Time, outcome process.Outcome) protocol.Result {
	result := protocol.Result{
		Step:     step,
		Summary:  summary,
		Output:   outcome.Output,
		ExitCode: outcome.ExitCode,
		Millis:   time.Since(began).Milliseconds(),
	}
	if outcome.Err != nil {
		result.Error = outcome.Err.Error()
	}
	return result
}
