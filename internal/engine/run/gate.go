package run

import (
	"context"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// passGate waits until no check of the plugin's is red. A stage that has been begun is not asked about again, since the
// node that it has stopped may be what is red. Nor is a retry, which is the way out of a change that has halted.
func (j *job) passGate(ctx context.Context, task wire.Task, stage plan.Stage) error {
	if !stage.Gated || j.change.Furthest > task.Stage || j.kind().Resumes() {
		return nil
	}
	expectation := j.runner.fleets.ExpectUnderway(ctx, j.plan, task.Stage)
	nodes := expectation.Revision().Cluster.NodeNames()
	var red []plugin.Check
	var err error
	wait.Until(ctx, j.runner.timeouts.Checks, func() bool {
		var survey plan.Survey
		survey, err = j.fleet.Survey(ctx, expectation, nodes)
		red = j.plan.Obstacles(survey.Facts)
		return err == nil && len(red) == 0
	})
	switch {
	case err != nil:
		return &wire.Failure{Cause: "it is unknown whether the cluster is healthy: " + err.Error()}
	case len(red) > 0:
		return &wire.Failure{Cause: "the check " + red[0].Name + " is red: " + red[0].Detail + "; " + plan.IgnoreAdvice(red[0])}
	}
	return nil
}
