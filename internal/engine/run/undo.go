package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/engine/fleet"
	"caravan/internal/plan"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// UndoSteps takes back a batch of a stage's work, whether all of it was done, or some, or none.
func (r *Runner) UndoSteps(ctx context.Context, task wire.Task) error {
	j, err := r.load(ctx, task.Change)
	if err != nil {
		return err
	}
	stage, err := j.stageOf(task)
	if err != nil {
		return err
	}
	owner, err := j.enterStage(ctx, task, "undo: "+stage.Summary)
	if err != nil {
		return err
	}
	if j.plan.PastReturn(owner.Furthest) {
		return errPastReturn()
	}
	began := func(node string) bool { return hasBegun(owner, task.Stage, stage.Phase, node) }
	if stage.Scripts != nil {
		return j.undoScripts(ctx, task, began)
	}
	// One node's failure must not cut the others' undo short.
	failures := fanout.Regardless(wire.BatchSize, wire.BatchOf(stage.Work, task), func(work plan.Work) error {
		if !j.plan.MustUndo(stage, work) {
			return nil
		}
		if stage.Switches != "" {
			return j.fleet.Failure(work.Node, nil, j.fleet.Switch(ctx, work.Node, stage.Switches != plan.On))
		}
		if stage.Maintains {
			return j.endMaintenance(ctx, work, began(work.Node))
		}
		return j.undo(ctx, task.Stage, work, began(work.Node))
	})
	return j.recordFailure(ctx, task.Phase, cmp.Or(failures...))
}

// hasBegun reports whether a node's journal must know a stage: the stage was finished, or a step of it failed there.
func hasBegun(owner store.Change, stage int, phase wire.Phase, node string) bool {
	if stage < max(owner.Furthest-1, owner.KnownDone) {
		return true
	}
	failure := owner.Failure
	return failure != nil && failure.Node == node && failure.Step != "" && failure.Phase == phase
}

func errPastReturn() error {
	return &wire.Failure{Cause: "the change has been past its point of no return, so it cannot be undone"}
}

// undo does not rely on the node's journal alone, which may have been lost or damaged.
func (j *job) undo(ctx context.Context, index int, work plan.Work, began bool) error {
	stage := j.plan.Stages[index]
	if err := j.checkQuorum(ctx, stage.Quorum, work.Node); err != nil {
		return j.fleet.Failure(work.Node, nil, err)
	}
	results, err := j.undoFromJournal(ctx, work.Node, work.Steps)
	lostJournal := err == nil && len(results) == 0 && began
	if aside := work.SetAside(); lostJournal && len(aside) > 0 {
		cause := "its journal is lost, so its old data cannot be put back; that is in " + strings.Join(aside, ", ")
		return &wire.Failure{Node: work.Node, Cause: cause}
	}
	if lostJournal {
		results, err = j.fleet.ApplyWork(ctx, work.UndoCommands(), j.change.PlanOf+"/undo", j.change.Number)
	}
	undoer := work.Node
	for _, standIn := range stage.StandIns {
		if err != nil {
			undoer = standIn.Node
			results, err = j.fleet.ApplyWork(ctx, standIn, j.change.PlanOf+"/undo", j.change.Number)
		}
	}
	if failure := j.fleet.Failure(undoer, results, err); failure != nil {
		return failure
	}
	if err := j.noteWhatStays(ctx, stage, work, results); err != nil || !j.plan.LastToUndo(index, work.Node) {
		return err
	}
	return j.mend(ctx, stage, work.Node)
}

func (j *job) undoRequest(steps []protocol.Step) protocol.UndoRequest {
	request := protocol.UndoRequest{Change: j.change.PlanOf, Attempt: j.change.Number}
	for _, step := range steps {
		request.Steps = append(request.Steps, step.ID)
	}
	return request
}

func (j *job) undoFromJournal(ctx context.Context, node string, steps []protocol.Step) ([]protocol.Result, error) {
	request := j.undoRequest(steps)
	// A new node whose silence has failed this change is about to be released, so it is not waited for again.
	failure := j.change.Failure
	wentSilent := failure != nil && failure.Node == node && failure.Unreachable
	if wentSilent && slices.Contains(j.plan.Add, node) {
		return j.fleet.Undo(ctx, node, request, 0)
	}
	return j.fleet.Undo(ctx, node, request, j.runner.timeouts.Unreachable)
}

// checkQuorum refuses to restart a voter that the quorum needs. One that is down costs nothing,
// but only its own agent can say that it is: behind a silent one, the service may well be running.
func (j *job) checkQuorum(ctx context.Context, quorum *plan.Quorum, node string) error {
	if quorum == nil {
		return nil
	}
	if quorum.Joiner != "" {
		return j.checkQuorumWithoutJoiner(ctx, quorum)
	}
	if !quorum.Set.HasVoter(j.plan.To.Layout.Nodes[node]) {
		// Broken nodes restart together, whether they vote or not.
		return j.checkQuorum(ctx, quorum.And, node)
	}
	var others int
	var silence error
	safe := wait.Until(ctx, j.runner.timeouts.Quorum, func() bool {
		others = len(j.fleet.Ready(ctx, quorum.Others, quorum.Set))
		if others >= quorum.Need {
			return true
		}
		var own map[string]protocol.ServiceStatus
		own, silence = j.fleet.Services(ctx, node)
		return silence == nil && !fleet.AllReady(own, quorum.Set)
	})
	if safe {
		return j.checkQuorum(ctx, quorum.And, node)
	}
	return cmp.Or(silence, fmt.Errorf("restarting it would lose the quorum: %d of the other voters are healthy, and %d are needed; %s",
		others, quorum.Need, plan.RecoveryAdvice(j.change.Cluster)))
}

// checkQuorumWithoutJoiner refuses to take out a new voter that is all that holds the quorum up.
// If no older voter is ready, there is no quorum to lose.
func (j *job) checkQuorumWithoutJoiner(ctx context.Context, quorum *plan.Quorum) error {
	var others int
	safe := wait.Until(ctx, j.runner.timeouts.Quorum, func() bool {
		others = len(j.fleet.Ready(ctx, quorum.Others, quorum.Set))
		return others >= quorum.Need || others == 0
	})
	if safe {
		return j.checkQuorum(ctx, quorum.And, quorum.Joiner)
	}
	return fmt.Errorf("taking %s out again would lose the quorum: %d of the other voters are healthy, and %d are needed; "+
		"bring them back, or abandon the change and replace them", quorum.Joiner, others, quorum.Need)
}
