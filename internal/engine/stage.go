package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/wait"
	"caravan/internal/wire"
)

// RunStage carries out a batch of a stage's work. The agents' journals keep a repeat from doing anything twice.
func (e *Engine) RunStage(ctx context.Context, task wire.Task) error {
	j, err := e.load(ctx, task.Change)
	if err != nil {
		return err
	}
	stage := j.plan.Stages[task.Stage]
	if err := j.reach(ctx, task, stage.Summary); err != nil {
		return err
	}
	if stage.Scripts != nil {
		return j.runScripts(ctx, task)
	}
	err = parallel(ctx, batchOf(stage.Work, task), func(ctx context.Context, _ int, work plan.Work) error {
		results, err := j.apply(ctx, work, j.change.PlanOf, j.change.Number)
		if stage.BestEffort {
			return nil
		}
		return j.failure(work.Node, results, err)
	})
	return j.recordFailure(ctx, task.Phase, err)
}

func (f *fleet) apply(ctx context.Context, work plan.Work, change string, attempt int) ([]protocol.Result, error) {
	steps, err := resolveFor(ctx, f, work.Node, work.Steps)
	if err != nil {
		return nil, err
	}
	return f.applySteps(ctx, work.Node, protocol.ApplyRequest{Change: change, Attempt: attempt, Steps: steps})
}

func (f *fleet) applySteps(ctx context.Context, node string, request protocol.ApplyRequest) (results []protocol.Result, err error) {
	err = f.insist(ctx, node, f.Patience.unreachable(), func(target protocol.Target) (err error) {
		results, err = f.Agents.Apply(ctx, target, request)
		return err
	})
	return results, err
}

func (j *job) undoSteps(ctx context.Context, node string, steps []protocol.Step) (results []protocol.Result, err error) {
	request := protocol.UndoRequest{Change: j.change.PlanOf}
	for _, step := range steps {
		request.Steps = append(request.Steps, step.ID)
	}
	patience := j.Patience.unreachable()
	if j.lost(node) {
		patience = 0
	}
	err = j.insist(ctx, node, patience, func(target protocol.Target) (err error) {
		results, err = j.Agents.Undo(ctx, target, request)
		return err
	})
	return results, err
}

// lost is true of a new node whose silence has failed this change. It is about to be released, so it is not waited for again.
func (j *job) lost(node string) bool {
	failure := j.change.Failure
	return failure != nil && failure.Node == node && strings.Contains(failure.Cause, protocol.ErrUnreachable.Error()) && slices.Contains(j.plan.Add, node)
}

// UndoStage takes back a batch of a stage's work, whether all of it was done, or some, or none.
func (e *Engine) UndoStage(ctx context.Context, task wire.Task) error {
	j, err := e.load(ctx, task.Change)
	if err != nil {
		return err
	}
	stage := j.plan.Stages[task.Stage]
	if err := j.reach(ctx, task, "undo: "+stage.Summary); err != nil {
		return err
	}
	if stage.Scripts != nil {
		return j.undoScripts(ctx, task)
	}
	batch := batchOf(stage.Work, task)
	failures := make([]error, len(batch))
	// One node's failure must not cut the others' undo short.
	_ = parallel(ctx, batch, func(ctx context.Context, i int, work plan.Work) error {
		if j.plan.MustUndo(stage, work) {
			failures[i] = j.undo(ctx, stage, work)
		}
		return nil
	})
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return j.recordFailure(ctx, task.Phase, failures[i])
	}
	return nil
}

func (j *job) undo(ctx context.Context, stage plan.Stage, work plan.Work) error {
	if err := j.checkQuorum(ctx, stage.Quorum, work.Node); err != nil {
		return j.failure(work.Node, nil, err)
	}
	results, err := j.undoSteps(ctx, work.Node, work.Steps)
	for _, standIn := range stage.StandIns {
		if err != nil {
			work = standIn
			results, err = j.apply(ctx, standIn, j.change.PlanOf+"/undo", j.change.Number)
		}
	}
	return j.failure(work.Node, results, err)
}

// checkQuorum refuses to restart a voter that the quorum needs. One that is already down costs nothing.
func (j *job) checkQuorum(ctx context.Context, quorum *plan.Quorum, node string) error {
	if quorum == nil {
		return nil
	}
	var others int
	safe := wait.Until(ctx, j.Patience.quorum(), func() bool {
		others = j.countReady(ctx, quorum.Others)
		return others >= quorum.Need || j.countReady(ctx, []string{node}) == 0
	})
	if !safe {
		return fmt.Errorf("restarting it would lose the quorum: %d of the other voters are healthy, and %d are needed", others, quorum.Need)
	}
	return nil
}

func (f *fleet) countReady(ctx context.Context, nodes []string) int {
	ready := make([]bool, len(nodes))
	_ = parallel(ctx, nodes, func(ctx context.Context, i int, node string) error {
		seen, err := f.inspect(ctx, node, protocol.InspectRequest{})
		ready[i] = err == nil && len(seen.Services) > 0
		for _, service := range seen.Services {
			ready[i] = ready[i] && service.Ready
		}
		return nil
	})
	return len(slices.DeleteFunc(ready, func(is bool) bool { return !is }))
}
