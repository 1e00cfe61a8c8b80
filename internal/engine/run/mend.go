package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/fleet"
	"caravan/internal/plan"
	"caravan/internal/plugin"
)

// mend checks that a node is as it was before the change, and makes it so from the revision if it is not.
func (j *job) mend(ctx context.Context, stage plan.Stage, node string) error {
	before := j.plan.From.Held(node)
	before.Probes = nil
	now, err := j.fleet.AwaitReport(ctx, node, fleet.Expected{State: before, Image: j.plan.From.NodeImages()[node]})
	if err != nil {
		return err
	}
	surplus, err := j.filesInPlace(ctx, node, j.plan.NewFiles(node))
	if err != nil {
		return err
	}
	steps := j.plan.MendingSteps(node, now, surplus)
	if len(steps) == 0 {
		return nil
	}
	if !stage.Restarts && slices.ContainsFunc(steps, func(step protocol.Step) bool { return step.StopService != "" }) {
		cause := fmt.Errorf("it has changed meanwhile, and mending that takes a restart: %s", strings.Join(now.Drift(), ", "))
		return j.fleet.Failure(node, nil, cause)
	}
	// The steps depend on what was found, so each finding has a journal of its own.
	journal := j.change.ID + "/mend/" + protocol.Digest([]byte(document.ValueOf(steps)))
	results, err := j.fleet.ApplyWork(ctx, plan.Work{Node: node, Steps: steps}, journal, j.change.Number)
	if failure := j.fleet.Failure(node, results, err); failure != nil {
		return failure
	}
	return j.update(ctx, func(u *changes.Update) error {
		u.Warn("the journal of " + node + " did not bring it back, so it was mended from its revision")
		return nil
	})
}

// filesInPlace lists those of some files that a node has, with that very content.
func (j *job) filesInPlace(ctx context.Context, node string, files []plugin.File) (paths []string, _ error) {
	if len(files) == 0 {
		return nil, nil
	}
	for i := range files {
		files[i].OnChange = plugin.Nothing
	}
	report, err := j.fleet.AwaitReport(ctx, node, fleet.Expected{State: plugin.NodeState{Files: files}})
	for _, file := range files {
		if _, differs := report.DriftedFiles[file.Path]; !differs {
			paths = append(paths, file.Path)
		}
	}
	return paths, err
}
