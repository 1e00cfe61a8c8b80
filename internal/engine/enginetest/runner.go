package enginetest

import (
	"context"
	"errors"
	"fmt"

	"caravan/internal/wire"
)

// run stands in for the Change workflow, which this package may not import. It is never cancelled.
type run struct {
	*Harness
	pieces     Pieces
	id         string
	outline    wire.Outline
	reached    int
	spawned    bool
	pastReturn bool
}

func (h *Harness) runInOrder(ticket wire.Ticket) {
	r := &run{Harness: h, pieces: h.Pieces(), id: ticket.ID}
	r.pastReturn = ticket.Kind == wire.KindDelete || ticket.Kind == wire.KindAbandon || ticket.Kind == wire.KindRetry
	ending := wire.Ending{Change: ticket.ID, How: wire.EndCommitted}
	failure := r.forward()
	if r.outline.Held {
		return
	}
	if failure != nil {
		ending.How = wire.EndHalted
		ending.Reason = failure.Error()
		if !r.pastReturn && (!r.outline.KeepFailed || r.outline.Resume != nil) {
			ending.How = wire.EndUndone
		}
	}
	if ending.How == wire.EndUndone {
		if err := r.rollBack(); err != nil {
			ending.How = wire.EndHalted
			ending.Halt = err.Error()
		}
	}
	h.Finish(ending)
}

func (r *run) forward() (err error) {
	if r.outline, err = r.Plan(r.id); err != nil || r.outline.Held {
		return err
	}
	resume := r.outline.Resume
	if resume != nil {
		r.reached = resume.Reached
		r.spawned = true
		r.pastReturn = resume.Forward
		if !resume.Forward {
			return errors.New("an earlier rollback was taken up again")
		}
	}
	if err := r.onNodes(r.pieces.Release, wire.Task{Phase: wire.PhaseSweep}, r.outline.Stale); err != nil {
		return err
	}
	if resume == nil && r.outline.Add > 0 {
		if err := r.acquire(); err != nil {
			return err
		}
	}
	for i := max(r.reached-1, 0); i < len(r.outline.Stages); i++ {
		stage := r.outline.Stages[i]
		r.reached = i + 1
		r.pastReturn = r.pastReturn || stage.Irreversible
		if err := r.onNodes(r.pieces.RunSteps, wire.Task{Phase: stage.Phase, Stage: i}, max(stage.Nodes, 1)); err != nil {
			return err
		}
	}
	return r.onNodes(r.pieces.Release, wire.Task{Phase: wire.PhaseRelease}, r.outline.Remove)
}

func (r *run) acquire() (err error) {
	r.spawned = true
	if err := r.onNodes(r.pieces.Spawn, wire.Task{Phase: wire.PhaseSpawn}, r.outline.Add); err != nil {
		return err
	}
	if err := r.onNodes(r.pieces.AwaitAgents, wire.Task{Phase: wire.PhaseWait}, r.outline.Add); err != nil {
		return err
	}
	bound, err := r.pieces.BindAddresses(r.ctx, wire.Task{Change: r.id, Phase: wire.PhaseWait})
	if err != nil {
		return fmt.Errorf("binding the addresses: %w", err)
	}
	r.outline = bound
	return nil
}

func (r *run) rollBack() error {
	for i := r.reached - 1; i >= 0; i-- {
		if stage := r.outline.Stages[i]; stage.NeedsUndo {
			if err := r.onNodes(r.pieces.UndoSteps, wire.Task{Phase: wire.PhaseRollback, Stage: i}, stage.Nodes); err != nil {
				return err
			}
		}
	}
	if !r.spawned {
		return nil
	}
	return r.onNodes(r.pieces.Release, wire.Task{Phase: wire.PhaseRollback}, r.outline.Add)
}

func (r *run) onNodes(piece func(context.Context, wire.Task) error, task wire.Task, nodes int) error {
	task.Change = r.id
	for task.Batch = range wire.Batches(nodes) {
		if err := piece(r.ctx, task); err != nil {
			return err
		}
		if r.After != nil {
			r.After(task)
		}
	}
	return nil
}
