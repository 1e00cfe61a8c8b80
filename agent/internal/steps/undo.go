package steps

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"caravan/agent/internal/journal"
	"caravan/agent/internal/process"
	"caravan/agent/protocol"
)

// undoOf looks at the node before a step, and says how to bring it back to this state.
func (e *Executor) undoOf(ctx context.Context, step protocol.Step) (undo journal.Undo, err error) {
	switch {
	case step.WriteFile != nil:
		undo.Restore, err = e.snapshot(step.WriteFile.Path)
	case step.RemoveFile != "":
		undo.Restore, err = e.snapshot(step.RemoveFile)
	case step.Link != nil:
		undo.Restore, err = e.snapshot(step.Link.Path)
	case step.UseImage != "":
		undo.Restore, err = e.snapshot(cmp.Or(step.ImageDir, protocol.ImageDir))
	case step.MakeDisk != "":
		_, statErr := e.lstat(step.MakeDisk)
		if errors.Is(statErr, fs.ErrNotExist) {
			undo.RemoveDisk = step.MakeDisk
		}
	case step.StageDisk != "":
		undo.RemoveDisk = protocol.Staged(step.StageDisk)
	case step.SwapDisk != nil:
		undo.SwapBack = &journal.SwapBack{Swap: *step.SwapDisk, Filled: e.Services.Data.Filled()}
	case step.UseAccount != nil:
		undo.UseAccount = new(e.Host.Account().Current())
	case step.Run != nil:
		undo.Run = step.Run.Undo
		undo.Impossible = step.Run.Undo == nil
	case step.Reboot != nil:
		undo.Impossible = !step.Reboot.OnlyFollow
	case step.StartService != nil:
		undo.StopService = step.StartService.Name
		undo.Start = e.Services.Definition(step.StartService.Name)
	case step.StopService != "":
		undo.Start = e.Services.Definition(step.StopService)
		undo.AwaitReady = !step.MayStayUnready && e.Services.Ready(ctx, step.StopService)
	}
	return undo, err
}

// Undo interrupts the change, refuses its later steps, and takes back the given ones in reverse until one fails.
func (e *Executor) Undo(request protocol.UndoRequest) (results []protocol.Result, err error) {
	active, leave := e.enter(request.Change)
	defer leave()
	active.abort(ErrUndone)
	err = e.withJournal(request.Change, active, func(history *journal.Journal) error {
		if !history.Fenced() {
			if err := history.AppendAndSync(journal.Entry{Fence: true}); err != nil {
				return err
			}
		}
		for _, step := range slices.Backward(request.Steps) {
			entry, begun := history.Entry(step)
			if !begun {
				continue
			}
			result, err := e.undoStep(history, request, entry)
			results = append(results, result)
			if err != nil || result.Error != "" {
				return err
			}
		}
		return nil
	})
	return results, err
}

func (e *Executor) undoStep(history *journal.Journal, request protocol.UndoRequest, entry journal.Entry) (protocol.Result, error) {
	began := time.Now()
	finish := func(outcome process.Outcome) protocol.Result {
		result := resultOf(entry.Step, entry.Summary, began, outcome)
		result.NoUndo = entry.Undo.Impossible
		return result
	}
	if entry.Undone {
		return finish(process.Outcome{}), nil
	}
	key := runKey(request.Change, "undo "+entry.Step)
	if failed := entry.FailedUndo; failed != nil && failed.Attempt == request.Attempt {
		return failed.Result, e.Host.ForgetRuns(key)
	}
	// An earlier agent may have left the step's command running.
	outcome := process.Outcome{Err: e.Host.ForgetRuns(runKey(request.Change, entry.Step))}
	if outcome.Err == nil {
		outcome = e.takeBack(key, entry.Undo)
	}
	result := finish(outcome)
	entry.Undone = outcome.Err == nil
	runsOnce := entry.Undo.Run != nil && !entry.Undo.Run.Repeatable
	if !entry.Undone && runsOnce && request.Attempt > 0 {
		entry.FailedUndo = &journal.FailedUndo{Attempt: request.Attempt, Result: result}
	}
	// Until the journal has the outcome, only the run's own record keeps it from being repeated.
	if err := history.Append(entry); err != nil {
		return protocol.Result{}, err
	}
	return result, e.Host.ForgetRuns(key)
}

func (e *Executor) takeBack(key string, undo journal.Undo) (outcome process.Outcome) {
	ctx := context.Background()
	switch {
	case undo.StopService != "":
		outcome.Err = e.Services.Stop(undo.StopService)
	case undo.Restore != nil:
		outcome.Err = e.restore(*undo.Restore)
	case undo.RemoveDisk != "":
		outcome.Err = e.removeDisk(undo.RemoveDisk)
	case undo.SwapBack != nil:
		outcome.Err = e.swapBack(*undo.SwapBack)
	case undo.UseAccount != nil:
		outcome.Err = e.Host.Account().Use(*undo.UseAccount)
	case undo.Run != nil:
		outcome = e.runAction(ctx, key, &protocol.Action{Command: *undo.Run}, actionPast{})
	}
	if outcome.Err == nil && undo.Start != nil {
		outcome.Err = e.Services.Start(*undo.Start)
	}
	if outcome.Err == nil && undo.AwaitReady {
		outcome = e.await(ctx, protocol.Await{Service: undo.Start.Name})
	}
	return outcome
}
