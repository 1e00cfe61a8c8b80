package run

import (
	"context"
	"time"

	"caravan/internal/engine/changes"
	"caravan/internal/plan"
	"caravan/internal/wire"
)

// RunSteps carries out a batch of a stage's work. The agents' journals keep a repeat from doing anything twice.
func (r *Runner) RunSteps(ctx context.Context, task wire.Task) error {
	j, err := r.load(ctx, task.Change)
	if err != nil {
		return err
	}
	stage, err := j.stageOf(task)
	if err != nil {
		return err
	}
	if err := j.passGate(ctx, task, stage); err != nil {
		return j.recordFailure(ctx, task.Phase, err)
	}
	if _, err := j.enterStage(ctx, task, stage.Summary); err != nil {
		return err
	}
	if stage.Scripts != nil {
		err = j.runScripts(ctx, task)
	} else {
		err = j.recordFailure(ctx, task.Phase, j.runWork(ctx, task, stage))
	}
	if err != nil {
		return err
	}
	return j.recordDone(ctx, task, stage)
}

// recordDone lets a rollback that begins before the next stage tell a lost journal from work that was never done.
func (j *job) recordDone(ctx context.Context, task wire.Task, stage plan.Stage) error {
	isWholeStage := len(stage.Work) <= wire.BatchSize
	if !isWholeStage || !stage.ReliesOnJournal() {
		return nil
	}
	return j.update(ctx, func(u *changes.Update) error {
		u.Change.KnownDone = max(u.Change.KnownDone, task.Stage+1)
		return nil
	})
}

func (j *job) runWork(ctx context.Context, task wire.Task, stage plan.Stage) error {
	if stage.Restarts {
		if err := j.checkRolled(ctx, task); err != nil {
			return err
		}
	}
	batch := wire.BatchOf(stage.Work, task)
	stopReporting := j.reportProgress(ctx, task.Phase, batch)
	defer stopReporting()
	err := onEach(ctx, batch, func(ctx context.Context, work plan.Work) error {
		if stage.Switches != "" {
			return j.fleet.Failure(work.Node, nil, j.fleet.Switch(ctx, work.Node, stage.Switches == plan.On))
		}
		if stage.Maintains {
			return j.maintain(ctx, work)
		}
		results, err := j.fleet.ApplyWork(ctx, work, j.change.PlanOf, j.change.Number)
		if stage.BestEffort {
			return nil
		}
		if failure := j.fleet.Failure(work.Node, results, err); failure != nil {
			return failure
		}
		if stage.Phase == wire.PhaseOperate {
			return j.keepOutputs(ctx, work.Node, results)
		}
		if stage.SoakSeconds == 0 {
			return nil
		}
		return j.soak(ctx, task.Stage, work.Node, time.Duration(stage.SoakSeconds)*j.runner.timeouts.SoakSecond)
	})
	if err != nil || stage.Phase != wire.PhaseVerify {
		return err
	}
	return j.checkRolled(ctx, task)
}
