package run

import (
	"context"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/engine/changes"
	"caravan/internal/plan"
	"caravan/internal/wire"
)

// maintain carries out one node's part of a roll.
func (j *job) maintain(ctx context.Context, work plan.Work) error {
	request, err := j.fleet.RequestFor(ctx, work, j.change.PlanOf, j.change.Number)
	if err != nil {
		return err
	}
	var results []protocol.Result
	if work.MayReboot() {
		results, err = j.fleet.ApplyThroughReboot(ctx, work.Node, request, j.change.Request.Roll.Timeout())
	} else {
		results, err = j.fleet.Apply(ctx, work.Node, request)
	}
	if failure := j.fleet.Failure(work.Node, results, err); failure != nil {
		return failure
	}
	return j.keepOutputs(ctx, work.Node, results)
}

// endMaintenance ends a roll's command if it still runs, and lists what has been done. None of that has an undo,
// so a node that does not answer holds nothing up.
func (j *job) endMaintenance(ctx context.Context, work plan.Work, began bool) error {
	results, err := j.fleet.Undo(ctx, work.Node, j.undoRequest(work.Steps), 0)
	var what string
	var done []string
	for _, result := range slices.Backward(results) {
		if result.NoUndo {
			done = append(done, result.Summary)
		}
	}
	switch {
	case err != nil:
		what = "it does not answer, so it is unknown how far it has come"
	case len(done) == 0:
		return nil
	case began && !j.hasFailedOn(work.Node):
		what = "done, and has no undo: " + strings.Join(done, ", ")
	default:
		what = "begun, and has no undo: " + strings.Join(done, ", ")
	}
	return j.update(ctx, func(u *changes.Update) error {
		if leftover := (wire.Leftover{Node: work.Node, What: what}); !slices.Contains(u.Change.Leftovers, leftover) {
			u.Change.Leftovers = append(u.Change.Leftovers, leftover)
		}
		return nil
	})
}

func (j *job) hasFailedOn(node string) bool {
	return j.change.Failure != nil && j.change.Failure.Node == node
}

func (j *job) isRoll() bool { return j.change.Request.Roll != nil }
