// Package stalls sees to it that open changes go on, whatever an operator has done to their workflows in Temporal.
package stalls

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/worker/internal/dispatch"
)

const (
	// Interval is how often Watcher.Round should run.
	Interval = 3 * time.Second
	// roundsToRestart gives a lifecycle that is merely slow the time to start its next change.
	roundsToRestart = 5
)

// Watcher restarts the lifecycle of a cluster that has open changes and runs none. The store has the whole queue,
// so a new lifecycle takes all of it up. Several workers may each have one.
type Watcher struct {
	Store    *store.Store
	Temporal client.Client

	// idle counts the rounds for which a workflow has been waiting in vain.
	idle map[idleAt]int
}

// idleAt is a workflow's run, and the id of the workflow that it should have running.
type idleAt struct{ run, awaited string }

// queues lists the open changes of each cluster that has any.
func queues(ctx context.Context, records *store.Store) (map[wire.ClusterRef][]store.Change, error) {
	open, err := records.AllOpenChanges(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the open changes: %w", err)
	}
	open = slices.DeleteFunc(open, func(change store.Change) bool { return change.Held })
	slices.SortFunc(open, func(a, b store.Change) int { return a.CreatedAt.Compare(b.CreatedAt) })
	byCluster := map[wire.ClusterRef][]store.Change{}
	for _, change := range open {
		byCluster[change.Ref()] = append(byCluster[change.Ref()], change)
	}
	return byCluster, nil
}

// Round looks at every cluster with open changes once.
func (w *Watcher) Round(ctx context.Context) error {
	open, err := queues(ctx, w.Store)
	if err != nil {
		return err
	}
	earlier := w.idle
	w.idle = map[idleAt]int{}
	for ref, changes := range open {
		if isMoving(changes) {
			continue
		}
		err = errors.Join(err, w.look(ctx, ref, changes, earlier))
	}
	return err
}

// isMoving spares Temporal the questions about a change that has just shown a sign of life.
func isMoving(changes []store.Change) bool {
	return slices.ContainsFunc(changes, func(change store.Change) bool {
		return time.Since(change.LastProgress.Time) < Interval
	}) || time.Since(changes[0].CreatedAt) < Interval
}

func (w *Watcher) look(ctx context.Context, ref wire.ClusterRef, changes []store.Change, earlier map[idleAt]int) error {
	lifecycle, err := describeRunning(ctx, w.Temporal, ref.LifecycleID())
	if err != nil {
		return err
	}
	if lifecycle == nil {
		return w.start(ctx, ref)
	}
	running, err := runningChange(ctx, w.Temporal, changes)
	if err != nil {
		return err
	}
	if running == nil {
		return w.endIfIdle(ctx, lifecycle, changes[0].ID, earlier)
	}
	// Temporal does not tell a workflow that its child has been deleted.
	for _, child := range running.GetPendingChildren() {
		scripts, err := describeRunning(ctx, w.Temporal, child.GetWorkflowId())
		if err != nil {
			return err
		}
		if scripts == nil {
			return w.endIfIdle(ctx, running, child.GetWorkflowId(), earlier)
		}
	}
	return nil
}

// endIfIdle terminates a workflow once it has waited too long for one that does not run. The next round goes on from there.
func (w *Watcher) endIfIdle(ctx context.Context, workflow *description, awaited string, earlier map[idleAt]int) error {
	execution := workflow.GetWorkflowExecutionInfo().GetExecution()
	at := idleAt{run: execution.GetRunId(), awaited: awaited}
	w.idle[at] = earlier[at] + 1
	if w.idle[at] < roundsToRestart {
		return nil
	}
	err := w.Temporal.TerminateWorkflow(ctx, execution.GetWorkflowId(), at.run, "it waits for "+awaited+", which does not run")
	if _, ended := errors.AsType[*serviceerror.NotFound](err); err != nil && !ended {
		return fmt.Errorf("terminating %s: %w", execution.GetWorkflowId(), err)
	}
	return nil
}

func (w *Watcher) start(ctx context.Context, ref wire.ClusterRef) error {
	slog.Warn("a cluster's open changes had no lifecycle to run them, so one is started", "project", ref.Project, "cluster", ref.Name)
	if err := (dispatch.Lifecycles{Temporal: w.Temporal}).Start(ctx, ref); err != nil {
		return fmt.Errorf("starting the lifecycle of cluster %s: %w", ref.Name, err)
	}
	return nil
}

type description = workflowservice.DescribeWorkflowExecutionResponse

// describeRunning returns nil for a workflow that has ended or does not exist.
func describeRunning(ctx context.Context, temporal client.Client, id string) (*description, error) {
	described, err := temporal.DescribeWorkflowExecution(ctx, id, "")
	if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("asking Temporal about %s: %w", id, err)
	}
	if described.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		return nil, nil
	}
	return described, nil
}

func runningChange(ctx context.Context, temporal client.Client, changes []store.Change) (*description, error) {
	for _, change := range changes {
		if described, err := describeRunning(ctx, temporal, change.ID); err != nil || described != nil {
			return described, err
		}
	}
	return nil, nil
}
