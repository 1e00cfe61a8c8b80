package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"caravan/internal/engine/changes"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// undoScripts runs the undo scripts. It never halts a rollback: what stays on a surviving node is listed as left over.
func (j *job) undoScripts(ctx context.Context, task wire.Task, began func(node string) bool) error {
	batch, err := j.scriptsOf(ctx, task)
	if err != nil {
		return err
	}
	outcome := gather(fanout.Regardless(wire.BatchSize, batch, func(scripts nodeScripts) scriptsOutcome {
		if err := j.checkQuorum(ctx, j.plan.Stages[task.Stage].Quorum, scripts.node); err != nil {
			return scriptsOutcome{leftovers: []wire.Leftover{{Node: scripts.node, What: "its scripts are not undone: " + err.Error()}}}
		}
		return j.undoScriptsOn(ctx, scripts, began(scripts.node))
	}))
	if err := ctx.Err(); err != nil {
		return err
	}
	// The undos sort after all stages, in the order in which they ran.
	task.Stage = 2*len(j.plan.Stages) - task.Stage
	return j.update(ctx, func(u *changes.Update) error {
		for _, leftover := range outcome.leftovers {
			goesWithNode := slices.Contains(j.plan.Add, leftover.Node)
			if !goesWithNode && !slices.Contains(u.Change.Leftovers, leftover) {
				u.Change.Leftovers = append(u.Change.Leftovers, leftover)
			}
		}
		return u.SaveScriptLogs(ctx, j.change, task, outcome.logs)
	})
}

func (j *job) undoScriptsOn(ctx context.Context, scripts nodeScripts, began bool) scriptsOutcome {
	var outcome scriptsOutcome
	leave := func(what string) {
		outcome.leftovers = append(outcome.leftovers, wire.Leftover{Node: scripts.node, What: what})
	}

	results, err := j.undoFromJournal(ctx, scripts.node, scripts.steps)
	if failure, failed := errors.AsType[*wire.Failure](j.fleet.Failure(scripts.node, results, err)); failed {
		leave(fmt.Sprintf("the undo of %s failed, so no earlier script was undone: %s", cmp.Or(failure.Step, "its scripts"), failure.Cause))
	}
	if err == nil && len(results) == 0 && len(scripts.steps) > 0 && began {
		leave("not undone: its journal is lost, so it is unknown which scripts ran")
	}
	for _, result := range results {
		if result.NoUndo {
			leave("not undone: " + result.Summary + " ran, and has no undo")
		} else if slices.Contains(scripts.runSteps, result.Step) {
			log := wire.ScriptLog{Change: j.change.Number, Phase: wire.PhaseRollback, Node: scripts.node, Script: "undo " + result.Summary}
			outcome.logs = append(outcome.logs, j.withResult(log, result))
		}
	}
	return outcome
}
