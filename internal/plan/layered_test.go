package plan_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// layered runs a store and a log, each with a quorum, an app above them, and workers. Each service has a setting of its name
// that restarts it, and NAME-live, which it reloads.
type layered struct {
	goingBack []string
	upgrade   plugin.Upgrade
	// calls counts those of join and leave.
	calls *int
}

var layers = []string{"store", "log", "app", "worker"}

func (l layered) Describe() plugin.Description {
	return plugin.Description{
		Name: "layered", Versions: []string{"1", "2"}, Processes: layers, Batches: true,
		Upgrades: []plugin.Upgrade{l.upgrade}, Targets: []plugin.Target{{Name: "all"}},
	}
}

func (l layered) ConfigureCluster(_ context.Context, call *plugin.Call) (plugin.Layout, error) {
	layout := plugin.Layout{Nodes: map[string]plugin.NodeState{}, GoingBack: l.goingBack, Sets: []plugin.Set{
		{Name: "store", Services: []string{"store"}, Quorum: true},
		{Name: "log", Services: []string{"log"}, Quorum: true},
		{Name: "app", Services: []string{"app"}, BatchSize: 1},
		{Name: "worker", Services: []string{"worker"}},
	}}
	for node := range call.Cluster.Nodes() {
		state := plugin.NodeState{Reloads: map[string]protocol.Command{}}
		settings := call.SettingsOf(node.Group, "all")
		for _, name := range node.Group.NodeProcesses {
			state.Services = append(state.Services, protocol.Service{Name: name, Args: []string{name}})
			state.Reloads[name] = protocol.Command{Args: []string{"hup", name}}
			state.Files = append(state.Files, plugin.NewFile(name, settings.Text(name)).For(name),
				plugin.NewFile(name+"-live", settings.Text(name+"-live")).For(name).With(plugin.Reload))
		}
		layout.Nodes[node.Name] = state
	}
	return layout, nil
}

func (layered) StartCluster(context.Context, *plugin.Call) ([][]string, error) { return nil, nil }

func (layered) Observe(context.Context, *plugin.Call) (plugin.Facts, error) {
	return plugin.Facts{}, nil
}

func run(summary, node string) plugin.Step {
	return plugin.Step{Summary: summary, Node: node, Run: &protocol.Action{Command: protocol.Command{Args: []string{"true"}}}}
}

func (layered) Begin(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	switch {
	case call.Set != "app":
	case call.Founding:
		return []plugin.Step{run("format", call.Healthy[0])}, nil
	case call.Previous.PluginVersion != call.Cluster.PluginVersion:
		return []plugin.Step{run("prepare the upgrade", call.Healthy[0])}, nil
	}
	return nil, nil
}

func (layered) AroundStop(_ context.Context, call *plugin.Call) (map[string]plugin.Around, error) {
	if call.Facts.Findings["busy"] != "" {
		return nil, problem.New("it is busy", "")
	}
	around := map[string]plugin.Around{}
	for _, node := range call.Nodes {
		if strings.Contains(node, "worker") {
			drain := run("drain for "+call.Reason, node)
			drain.Run.Undo = &protocol.Command{Args: []string{"uncordon"}}
			around[node] = plugin.Around{Before: []plugin.Step{drain}, After: []plugin.Step{run("uncordon", node)}}
		}
	}
	return around, nil
}

func (l layered) Join(_ context.Context, call *plugin.Call) (steps []plugin.Step, _ error) {
	if l.calls != nil {
		*l.calls++
	}
	if call.Node != "" {
		return []plugin.Step{{Summary: "start the store", Node: call.Node, Start: true, Set: "store"}, run("promote", call.Healthy[0])}, nil
	}
	for _, node := range call.Nodes {
		steps = append(steps, plugin.Step{Summary: "start", Node: node, Start: true, Together: true})
	}
	return steps, nil
}

func (layered) Leave(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	return []plugin.Step{run(fmt.Sprint("forget ", call.Node, call.Nodes, call.Dead), call.Healthy[0])}, nil
}

// world is a layered cluster, and a change of it that is being put together.
type world struct {
	t        testing.TB
	software layered
	spec     cluster.Cluster
	ordinals cluster.Ordinals
	from     plan.Revision
	live     plan.Survey
}

// newWorld creates a cluster whose core nodes run the store and the app.
func newWorld(t testing.TB, cores, workers int, more ...cluster.NodeGroup) (*world, *plan.Plan) {
	w := &world{t: t, ordinals: cluster.Ordinals{}, live: survey(""), spec: cluster.Cluster{
		Name: "c", PluginName: "layered", PluginVersion: "1", ClusterConfigs: cluster.Configs{"all.unlisted": {}},
		NodeGroups: append([]cluster.NodeGroup{
			{Name: "worker", NodeProcesses: []string{"worker"}, Count: workers},
			{Name: "core", NodeProcesses: []string{"store", "app"}, Count: cores},
		}, more...),
	}}
	created := w.build()
	w.from = created.To
	return w, created
}

func (w *world) set(names ...string) *world {
	for _, name := range names {
		w.spec.ClusterConfigs["all.unlisted"][name] = document.ValueOf("new")
	}
	return w
}

func (w *world) down(node string, services ...string) {
	w.live.Nodes[node] = plan.Report{Unready: "it is not ready", Down: services}
}

func (w *world) draft(remove ...string) *plan.Plan {
	to := plan.Revision{Number: w.from.Number + 1, Spec: w.spec.Clone(), Cluster: w.spec.Clone()}
	p := &plan.Plan{From: w.from, Live: w.live, To: to}
	p.Assign("uid", w.ordinals, remove)
	return p
}

func (w *world) refusal(remove ...string) error {
	return w.draft(remove...).Build(w.t.Context(), plugin.Guard(w.software))
}

func (w *world) build(remove ...string) *plan.Plan {
	p := w.draft(remove...)
	require.NoError(w.t, p.Build(w.t.Context(), plugin.Guard(w.software)))
	return p
}

// deeds lists the summaries of the stages that do more than check.
func deeds(p *plan.Plan) (lines []string) {
	for _, stage := range p.Stages {
		if !strings.HasPrefix(stage.Summary, "check the health") && !slices.Contains([]string{"prepare", "configure"}, string(stage.Phase)) {
			lines = append(lines, stage.Summary)
		}
	}
	return lines
}

func stepsOf(p *plan.Plan, summary string) (lines []string) {
	for _, stage := range p.Stages {
		if stage.Summary == summary {
			for _, step := range stage.Work[0].Steps {
				lines = append(lines, step.Summary)
			}
		}
	}
	return lines
}
