package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/fleet"
	"caravan/internal/hook"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// nodeScripts is one node's part of a stage of scripts.
type nodeScripts struct {
	node  string
	runs  []hook.Run
	steps []protocol.Step
	// runSteps holds, for each run, the id of the step that runs the script itself, or "" if it is skipped.
	runSteps []string
}

// scriptsOf makes the steps of a task's nodes. Only their environment has placeholders filled in: a user's script stays text.
func (j *job) scriptsOf(ctx context.Context, task wire.Task) ([]nodeScripts, error) {
	stage := j.plan.Stages[task.Stage]
	runsOn := j.plan.Runs(*stage.Scripts)
	var batch []nodeScripts
	for _, node := range wire.BatchOf(stage.Nodes(), task) {
		env, err := fleet.FillSecrets(ctx, j.fleet, node, j.plan.To.Layout.Nodes[node].Env)
		if err != nil {
			return nil, fmt.Errorf("filling in the secrets of %s: %w", node, err)
		}
		scripts := nodeScripts{node: node, runs: runsOn(node)}
		for i, run := range scripts.runs {
			if run.Skipped == "" {
				filled, err := fleet.FillSecrets(ctx, j.fleet, node, []map[string]string{run.Env, run.UndoEnv})
				if err != nil {
					return nil, fmt.Errorf("filling in the secrets of %s: %w", run.Name, err)
				}
				run.Env, run.UndoEnv = filled[0], filled[1]
			}
			steps := run.Steps(fmt.Sprintf("%d.%d", task.Stage, i), env)
			runStep := ""
			if len(steps) > 0 {
				runStep = steps[len(steps)-1].ID
			}
			scripts.steps = append(scripts.steps, steps...)
			scripts.runSteps = append(scripts.runSteps, runStep)
		}
		batch = append(batch, scripts)
	}
	return batch, nil
}

// scriptsOutcome is how one node's scripts, or their undos, went.
type scriptsOutcome struct {
	logs      []wire.ScriptLog
	failure   error
	leftovers []wire.Leftover
}

// gather joins the outcomes of many nodes. The first failure stands for all.
func gather(outcomes []scriptsOutcome) scriptsOutcome {
	var all scriptsOutcome
	for _, outcome := range outcomes {
		all.logs = append(all.logs, outcome.logs...)
		all.leftovers = append(all.leftovers, outcome.leftovers...)
		all.failure = cmp.Or(all.failure, outcome.failure)
	}
	return all
}

// runScripts does not let one node's failure cut the others short.
func (j *job) runScripts(ctx context.Context, task wire.Task) error {
	batch, err := j.scriptsOf(ctx, task)
	if err != nil {
		return err
	}
	outcome := gather(fanout.Regardless(wire.BatchSize, batch, func(scripts nodeScripts) scriptsOutcome {
		return j.runScriptsOn(ctx, task.Phase, scripts)
	}))

	// Also when cancelled, so that the scripts that did finish are on record.
	lasting := context.WithoutCancel(ctx)
	err = j.update(lasting, func(u *changes.Update) error {
		for _, log := range outcome.logs {
			if log.Status == wire.ScriptFailed && outcome.failure == nil {
				u.Warn(fmt.Sprintf("%s: %s failed, which it may; `caravan hook logs %s` has its output",
					log.Phase, log.Script, j.change.Cluster))
			}
		}
		return u.SaveScriptLogs(lasting, j.change, task, outcome.logs)
	})
	j.publishScripts(outcome.logs)
	return j.recordFailure(ctx, task.Phase, cmp.Or(err, outcome.failure))
}

func (j *job) runScriptsOn(ctx context.Context, phase wire.Phase, scripts nodeScripts) scriptsOutcome {
	request := protocol.ApplyRequest{Change: j.change.PlanOf, Attempt: j.change.Number, Steps: scripts.steps}
	results, err := j.fleet.Apply(ctx, scripts.node, request)

	var outcome scriptsOutcome
	for i, run := range scripts.runs {
		log := wire.ScriptLog{Change: j.change.Number, Phase: phase, Node: scripts.node, Script: run.Name, Status: wire.ScriptNotRun}
		at := slices.IndexFunc(results, func(result protocol.Result) bool { return result.Step == scripts.runSteps[i] })
		switch {
		case run.Skipped != "":
			log.Status, log.Reason = wire.ScriptSkipped, run.Skipped
		case err != nil:
			log.Status = wire.ScriptUnknown
			log.Reason = err.Error()
		case at >= 0:
			log = j.withResult(log, results[at])
		}
		outcome.logs = append(outcome.logs, log)
	}
	lastMayFail := len(results) > 0 && scripts.steps[len(results)-1].MayFail
	if err != nil || !lastMayFail {
		outcome.failure = j.fleet.Failure(scripts.node, results, err)
	}
	return outcome
}

func (j *job) withResult(log wire.ScriptLog, result protocol.Result) wire.ScriptLog {
	log.Status = wire.ScriptSucceeded
	if result.Error != "" {
		log.Status = wire.ScriptFailed
	}
	log.ExitCode, log.Millis = result.ExitCode, result.Millis
	log.Output = j.fleet.Redact(result.Output)
	log.Reason = j.fleet.Redact(result.Error)
	return log
}

func (j *job) publishScripts(logs []wire.ScriptLog) {
	const eventsAtOnce = 1000
	var events []wire.Event
	for _, log := range logs {
		id := cluster.NodeID(j.change.ClusterUID, log.Node)
		events = append(events, wire.NewEvent("caravan/hook/"+id+"/"+string(log.Phase)+"/"+log.Script+"/"+log.Status, map[string]any{
			"id": id, "cluster": j.change.Cluster, "change": log.Change,
			"phase": log.Phase, "script": log.Script, "status": log.Status, "retcode": log.ExitCode,
		}))
	}
	for some := range slices.Chunk(events, eventsAtOnce) {
		j.runner.bus.Publish(j.change.Project, some...)
	}
}
