package workflows

import (
	"cmp"
	"errors"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"caravan/internal/wire"
)

var errResumeRollback = errors.New("an earlier rollback was taken up again")

func (c *change) validate(ctx workflow.Context) error {
	// A retry too, until it has learnt where the stuck change stopped: before that it could not roll back.
	c.pastReturn = wire.KindOf(c.ticket.Kind).IsFinal()
	if err := c.plan(ctx, wire.PhaseValidate, do().Plan, "validate and plan: "+c.ticket.Summary); err != nil {
		return err
	}
	if c.outline.Held {
		return errHeld
	}
	c.details.open(ctx, c.outline.Plugin)
	if resume := c.outline.Resume; resume != nil {
		c.reached = resume.Reached
		c.spawned = true
		c.pastReturn = resume.Forward
		if !resume.Forward {
			return errResumeRollback
		}
	}
	return nil
}

func (c *change) plan(ctx workflow.Context, phase wire.Phase, activity any, summary string) error {
	ctx = working(c.interruptible(ctx), string(phase)+"/plan", summary)
	return c.details.record(ctx, phase, summary, func() error {
		return workflow.ExecuteActivity(ctx, activity, wire.Task{Change: c.ticket.ID, Phase: phase}).Get(ctx, &c.outline)
	})
}

// sweep releases the nodes that belong to no revision. For a delete, that is all of them.
func (c *change) sweep(ctx workflow.Context) error {
	return c.onNodes(c.interruptible(ctx), wire.PhaseSweep, do().Release, "release", c.outline.Stale)
}

func (c *change) spawn(ctx workflow.Context) error {
	if c.outline.Resume != nil {
		return nil
	}
	c.spawned = true
	return c.onNodes(ctx, wire.PhaseSpawn, do().Spawn, "acquire", c.outline.Add)
}

func (c *change) awaitAgents(ctx workflow.Context) error {
	if c.outline.Resume != nil || c.outline.Add == 0 {
		return nil
	}
	if err := c.onNodes(ctx, wire.PhaseWait, do().AwaitAgents, "wait for the agents of", c.outline.Add); err != nil {
		return err
	}
	return c.plan(ctx, wire.PhaseWait, do().BindAddresses, "work out each node's files and services")
}

// runStages runs the plan's stages in the plan's order. A resumed change starts at the one that failed.
func (c *change) runStages(ctx workflow.Context) error {
	for i, stage := range c.outline.Stages {
		if c.outline.Resume != nil && i < c.outline.Resume.Reached-1 {
			continue
		}
		if err := c.interruptible(ctx).Err(); err != nil {
			return err
		}
		c.reached = i + 1
		c.pastReturn = c.pastReturn || stage.Irreversible
		task := wire.Task{Change: c.ticket.ID, Phase: stage.Phase, Stage: i}
		if err := c.runStage(c.interruptible(ctx), task, stage); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) runStage(ctx workflow.Context, task wire.Task, stage wire.StageOutline) error {
	if task.Phase == wire.PhasePre || task.Phase == wire.PhasePost {
		return c.runScripts(ctx, wire.HookRun{Task: task, Summary: stage.Summary, Nodes: stage.Nodes})
	}
	return c.details.inBatches(ctx, task, fmt.Sprintf("%s/%d", task.Phase, task.Stage), do().RunSteps, stage.Summary, stage.Nodes)
}

func (c *change) release(ctx workflow.Context) error {
	return c.onNodes(c.interruptible(ctx), wire.PhaseRelease, do().Release, "release", c.outline.Remove)
}

// rollBack undoes the stages in reverse, then releases the new nodes. It stops at the first undo that fails,
// because a new node may still vote.
func (c *change) rollBack(ctx workflow.Context) error {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	for i := c.reached - 1; i >= 0; i-- {
		if stage := c.outline.Stages[i]; stage.NeedsUndo {
			task := wire.Task{Change: c.ticket.ID, Phase: wire.PhaseRollback, Stage: i}
			id := fmt.Sprintf("undo/%d", i)
			if err := c.details.inBatches(ctx, task, id, do().UndoSteps, "undo: "+stage.Summary, stage.Nodes); err != nil {
				return err
			}
		}
	}
	if !c.spawned {
		return nil
	}
	return c.onNodes(ctx, wire.PhaseRollback, do().Release, "release", c.outline.Add)
}

// interruptible is ctx until the point of no return, and deaf to cancellation after it.
func (c *change) interruptible(ctx workflow.Context) workflow.Context {
	if c.pastReturn {
		ctx, _ = workflow.NewDisconnectedContext(ctx)
	}
	return ctx
}

func (c *change) onNodes(ctx workflow.Context, phase wire.Phase, activity any, verb string, nodes int) error {
	if nodes == 0 {
		return nil
	}
	task := wire.Task{Change: c.ticket.ID, Phase: phase}
	return c.details.inBatches(ctx, task, string(phase), activity, verb+" "+wire.Plural(nodes, "node"), nodes)
}

// inBatches runs an activity per batch of nodes, and waits for all of them even if one fails, so that no undo overlaps its step.
func (d *details) inBatches(ctx workflow.Context, task wire.Task, id string, activity any, summary string, nodes int) error {
	return d.record(ctx, task.Phase, summary, func() (failure error) {
		futures := make([]workflow.Future, max(1, wire.Batches(nodes)))
		for task.Batch = range futures {
			label := fmt.Sprintf("%s: %s", task.Phase, summary)
			if len(futures) > 1 {
				label += fmt.Sprintf(" (batch %d of %d)", task.Batch+1, len(futures))
			}
			futures[task.Batch] = workflow.ExecuteActivity(working(ctx, fmt.Sprintf("%s/%d", id, task.Batch), label), activity, task)
		}
		for _, future := range futures {
			err := future.Get(ctx, nil)
			failure = cmp.Or(failure, err)
		}
		return failure
	})
}
