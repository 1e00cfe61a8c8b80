package plan

import (
	"context"
	"fmt"

	"caravan/internal/hook"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Scripts marks a stage that runs users' scripts. Their steps are made when they run, or a plan would hold
// a rendered copy of every script for every node.
type Scripts struct {
	// Stage is hook.Pre, hook.Post or hook.Addon.
	Stage string `json:"stage"`
	// Addon is an index into the addons of the target revision or, with Uninstall, of the earlier one.
	Addon     int  `json:"addon,omitempty"`
	Uninstall bool `json:"uninstall,omitempty"`
}

// Runs returns a function that lists what a node runs in a stage of scripts.
func (p *Plan) Runs(scripts Scripts) func(node string) []hook.Run {
	subjects := p.To.Subjects()
	return func(node string) []hook.Run {
		if scripts.Stage != hook.Addon {
			return p.ConfigMaps.Runs(scripts.Stage, subjects[node])
		}
		return []hook.Run{p.addonRun(scripts, subjects[node])}
	}
}

// Subjects maps the names of the revision's nodes to what scripts know of them.
func (r *Revision) Subjects() map[string]hook.Subject {
	subjects := map[string]hook.Subject{}
	for node := range r.Cluster.Nodes() {
		subjects[node.Name] = hook.Subject{Cluster: &r.Cluster, Node: node}
	}
	return subjects
}

// BuildHookRun makes the plan of a run on demand, which leaves the revision as it is.
func (p *Plan) BuildHookRun(stage string, nodes []string) error {
	p.To = p.From
	b := &builder{Plan: p}
	if err := b.addScripts(Stage{Phase: wire.Phase(stage), Scripts: &Scripts{Stage: stage}}, nodes); err != nil || len(p.Stages) > 0 {
		return err
	}
	b.warnOfNoScripts(stage)
	return nil
}

func (b *builder) warnOfNoScripts(stage string) {
	b.warn("no %s-process script is for these nodes", stage)
}

func (b *builder) preProcess(context.Context) error {
	return b.addScripts(Stage{Phase: wire.PhasePre, Scripts: &Scripts{Stage: hook.Pre}}, b.Add)
}

func (b *builder) postProcess(context.Context) error {
	return b.addScripts(Stage{Phase: wire.PhasePost, Scripts: &Scripts{Stage: hook.Post}}, b.Add)
}

func (b *builder) addScripts(stage Stage, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	scripts := *stage.Scripts
	runsOn := b.Runs(scripts)
	var busy []string
	for _, node := range nodes {
		runs := runsOn(node)
		for _, run := range runs {
			if run.Skipped == "" {
				continue
			}
			if scripts.Stage != hook.Addon && (run.Strict || b.StrictScripts) {
				cause := fmt.Sprintf("the %s-process script %s would be skipped: %s", scripts.Stage, run.Name, run.Skipped)
				return problem.New(cause, "mend that, since strict mode allows no skip")
			}
			b.warn("%s: %s is skipped: %s", stage.Phase, run.Name, run.Skipped)
		}
		if len(runs) > 0 {
			stage.Work = append(stage.Work, Work{Node: node})
			busy = append(busy, node)
			stage.Summary = runs[0].Name
		}
	}
	if scripts.Stage != hook.Addon {
		stage.Summary = "run the " + scripts.Stage + "-process scripts"
	}
	if scripts.Stage == hook.Addon && b.To.Stopped {
		return b.To.RefuseIfStopped("changing the addons")
	}
	stage.Summary += " on " + Describe(busy)
	b.add(stage)
	return nil
}

// scriptPreviews lists, for each node, the scripts that it would run.
func (p *Plan) scriptPreviews() map[string][]wire.ScriptPreview {
	previews := map[string][]wire.ScriptPreview{}
	for _, stage := range p.Stages {
		if stage.Scripts == nil {
			continue
		}
		runsOn := p.Runs(*stage.Scripts)
		for _, work := range stage.Work {
			for _, run := range runsOn(work.Node) {
				script := wire.ScriptPreview{Phase: stage.Phase, Name: run.Name, Skipped: run.Skipped, HasUndo: run.Undo != nil}
				previews[work.Node] = append(previews[work.Node], script)
			}
		}
	}
	return previews
}
