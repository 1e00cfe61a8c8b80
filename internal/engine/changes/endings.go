package changes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// StagesLeft is the failure of a workflow that would go on to the end without having run all of its plan.
func StagesLeft() *wire.Failure {
	return &wire.Failure{Cause: "the workflow did not run every stage of the plan"}
}

// ended is a change that had a plan, as it stands at its end.
type ended struct {
	*Update
	ending wire.Ending
	plan   *plan.Plan
	// owner is the change that the plan belongs to.
	owner store.Change
	nodes map[string]store.Node
}

func (u *Update) finishPlanned(ctx context.Context, ending wire.Ending) (err error) {
	e := ended{Update: u, ending: ending}
	if e.plan, err = u.Plan(ctx, u.Change.PlanOf); err != nil {
		return fmt.Errorf("reading its plan: %w", err)
	}
	if e.owner, err = u.PlanOwner(ctx); err != nil {
		return fmt.Errorf("reading the change that it takes up: %w", err)
	}
	if e.nodes, err = u.Nodes(ctx, u.Cluster.UID); err != nil {
		return fmt.Errorf("listing its nodes: %w", err)
	}
	if err := u.CancelReservations(ctx, u.Cluster.UID); err != nil {
		return fmt.Errorf("freeing the hosts that it did not use: %w", err)
	}
	if err := e.record(ctx); err != nil {
		return err
	}
	return u.DeletePlans(ctx, u.Cluster.UID, u.Cluster.Stuck)
}

func (e ended) record(ctx context.Context) error {
	// The workflow's word that all was done is not enough.
	if e.ending.How == wire.EndCommitted && e.owner.Reached < len(e.plan.Stages) {
		e.ending.How = wire.EndHalted
		e.Change.Failure = StagesLeft()
	}
	kind := wire.KindOf(e.Change.Kind)
	switch {
	case kind.Deletes():
		e.finishDelete()
		return nil
	case e.ending.How == wire.EndCommitted:
		return e.commit(ctx)
	case kind.Planning == wire.PlanAbandonment:
		e.Change.State = wire.StateIncomplete
		e.setStatus(wire.StatusDegraded, e.Change.Reason())
		return nil
	case e.ending.How == wire.EndUndone:
		return e.revert(ctx)
	}
	return e.halt(ctx)
}

// finishDelete keeps the cluster on record for as long as one of its nodes is.
func (e ended) finishDelete() {
	leftovers := len(e.Change.Leftovers)
	e.clusterGone = e.ending.How == wire.EndCommitted && len(e.nodes) == 0
	if e.clusterGone && leftovers == 0 {
		e.Change.State = wire.StateSucceeded
		return
	}
	if leftovers > 0 && e.Change.Failure == nil {
		e.Change.Failure = &wire.Failure{Phase: wire.PhaseRelease, Cause: wire.Plural(leftovers, "node") + " could not be removed"}
	}
	e.Change.State = wire.StateIncomplete
	e.setStatus(wire.StatusError, "the delete did not finish, so repeat it: "+e.Change.Reason())
}

func (e ended) commit(ctx context.Context) error {
	e.Change.Committed = true
	e.Change.State = wire.StateSucceeded
	e.Change.Leftovers = append(e.Change.Leftovers, e.plan.Skipped...)
	if !e.plan.Changes() && !wire.KindOf(e.Change.Kind).IsFinal() {
		e.Change.State = wire.StateUnchanged
		for _, node := range e.plan.Live.Unchecked() {
			e.Change.Leftovers = append(e.Change.Leftovers, wire.Leftover{Node: node, What: "not checked, as it does not answer"})
		}
	}
	// A fenced node is out of the cluster, which is what was asked for.
	if slices.ContainsFunc(e.Change.Leftovers, func(leftover wire.Leftover) bool { return !leftover.Fenced }) {
		e.Change.State = wire.StateIncomplete
	}

	if e.plan.Revises() {
		if err := e.saveRevision(ctx, e.plan.To); err != nil {
			return err
		}
	}
	e.Cluster.Stuck = ""
	e.setStatus(e.plan.To.Status(), "")
	if err := e.SetImageUses(ctx, e.Cluster.UID, e.plan.To.ImageUses()...); err != nil {
		return err
	}
	if err := e.DeleteSpentSecrets(ctx, &e.plan.To); err != nil {
		return err
	}
	return e.admitSequel(ctx)
}

func (e ended) saveRevision(ctx context.Context, revision plan.Revision) error {
	e.Change.ToRevision = revision.Number
	e.Cluster.Revision = revision.Number
	e.Cluster.Policy = revision.Spec.Policy
	e.Cluster.PluginVersion = revision.Cluster.PluginVersion
	e.Cluster.NodeCount = len(revision.Cluster.NodeNames())
	return e.SaveRevision(ctx, e.Cluster.UID, revision)
}

// admitSequel queues the rest of a request in the same transaction, so that no crash can lose it.
func (e ended) admitSequel(ctx context.Context) error {
	if e.plan.Then == nil {
		return nil
	}
	submission := wire.Submission{Request: *e.plan.Then, Actor: e.Change.Actor, Own: e.Change.Own}
	submission.Key = "after " + e.Change.ID
	sequel, err := enqueue(ctx, e.Queries, e.Change.Ref(), submission)
	if _, refused := problem.From(err); refused {
		cause := "its first part is done, and the rest of the request was dropped: " + err.Error()
		e.Change.State = wire.StateIncomplete
		e.Change.Failure = &wire.Failure{Phase: e.Change.Phase, Cause: cause}
		return nil
	}
	if err != nil {
		return fmt.Errorf("queueing the rest of the request: %w", err)
	}
	e.Change.Next = sequel.Number
	e.Cluster.LastChange = sequel.Number
	sequel.Previous = e.Change.Number
	return e.SaveChange(ctx, sequel)
}

func (e ended) revert(ctx context.Context) error {
	switch {
	case len(e.Change.Leftovers) > 0:
		e.Change.State = wire.StateIncomplete
	case wire.KindOf(e.Change.Kind).Resumes():
		// The rollback is what the retry was for.
		e.Change.State, e.Change.Failure = wire.StateSucceeded, nil
	default:
		e.Change.State = undoneState(e.ending)
	}
	e.Cluster.Stuck = ""
	e.setStatus(e.plan.From.Status(), "")
	if e.plan.Creates() {
		e.setStatus(wire.StatusError, cmp.Or(e.Change.Reason(), "the create was rolled back"))
	}
	if err := e.SetImageUses(ctx, e.Cluster.UID, e.plan.From.ImageUses()...); err != nil {
		return err
	}
	if err := e.DeleteSpentSecrets(ctx, &e.plan.From); err != nil {
		return err
	}
	return e.SaveDraft(ctx, e.plan.To, e.nodes)
}

func (e ended) halt(ctx context.Context) error {
	e.Change.State, e.Change.Stuck = wire.StateIncomplete, true
	e.Change.Leftovers = append(e.Change.Leftovers, e.plan.Leftovers(e.owner.Reached, store.ExistsIn(e.nodes))...)
	if len(e.Change.Leftovers) == 0 {
		e.Warn("nothing is left to do on the nodes; `caravan change retry " + e.Change.Cluster + "` puts that on record")
	}

	status := wire.StatusDegraded
	description := e.Change.Reason()
	if e.plan.Creates() || e.ending.How == wire.EndLost {
		status = wire.StatusError
	}
	if e.ending.Halt != "" {
		e.Warn("the rollback halted: " + e.ending.Halt)
		description += "; the rollback halted: " + e.ending.Halt
	}
	e.Cluster.Stuck = e.owner.ID
	e.setStatus(status, description)
	return e.SaveDraft(ctx, e.plan.To, e.nodes)
}
