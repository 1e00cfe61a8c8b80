package plan

import (
	"cmp"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
)

// addSteps adds the stages of a plugin's steps, each like the given one.
func (b *builder) addSteps(like Stage, steps []plugin.Step) {
	for _, together := range byStage(steps) {
		b.add(b.stageOf(like, together))
	}
}

// byStage gathers the steps that run together.
func byStage(steps []plugin.Step) (stages [][]plugin.Step) {
	for i, step := range steps {
		if i == 0 || !step.Together {
			stages = append(stages, nil)
		}
		last := len(stages) - 1
		stages[last] = append(stages[last], step)
	}
	return stages
}

// stageOf gives each node its share of some steps, in their order. The first step's summary stands for all.
func (b *builder) stageOf(stage Stage, steps []plugin.Step) Stage {
	stage.Summary = steps[0].Summary
	indexOf := map[string]int{}
	for _, step := range steps {
		if _, seen := indexOf[step.Node]; !seen {
			indexOf[step.Node] = len(stage.Work)
			stage.Work = append(stage.Work, Work{Node: step.Node})
		}
		work := &stage.Work[indexOf[step.Node]]
		work.Steps = append(work.Steps, b.translate(step)...)
		work.Progress = cmp.Or(work.Progress, inheritProbe(b.stepEnv(step.Node), step.Progress))
		if step.NoReturn && !b.Creates() {
			stage.Irreversible = true
			b.NoReturn = cmp.Or(b.NoReturn, "step to "+step.Summary)
		}
	}
	if len(stage.Work) > 1 {
		stage.Summary += " on " + Describe(stage.Nodes())
	}
	return stage
}

// translate turns a plugin's step into the agent's.
func (b *builder) translate(step plugin.Step) []protocol.Step {
	env := b.stepEnv(step.Node)
	services := only(b.To.Layout.Set(step.Set), b.state(step.Node).Services)
	switch {
	case step.Run != nil:
		action := *step.Run
		action.Command = *inheritCommand(env, &action.Command)
		action.Done = inheritProbe(env, action.Done)
		action.Undo = inheritCommand(env, action.Undo)
		return []protocol.Step{{Summary: step.Summary, Run: &action}}
	case step.Fetch != "":
		fetch := &protocol.Fetch{Backup: b.Seed.Backup.ID, SHA256: b.Seed.Backup.SHA256, Path: step.Fetch}
		return []protocol.Step{{Summary: step.Summary, FetchBackup: fetch}}
	case step.FetchArchive != "":
		fetch := &protocol.FetchArchive{Backup: b.Seed.Backup.ID, Dir: step.FetchArchive}
		return []protocol.Step{{Summary: step.Summary, FetchArchive: fetch}}
	case step.ShutDown:
		return stopSteps(serviceNames(services))
	case step.Start && step.Until != nil:
		return append(startSteps(services), awaitSteps(services, inheritProbe(env, step.Until))...)
	case step.Start:
		return startSteps(services)
	}
	return awaitSteps(services, nil)
}
