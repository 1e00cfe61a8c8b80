package workflows_test

import (
	"context"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
)

// quorumPlugin has voters, which start and are then added, and helpers, which only start.
type quorumPlugin struct{}

func (quorumPlugin) Describe() plugin.Description {
	return plugin.Description{
		Name: "quorum", Versions: []string{"1", "2"}, Processes: []string{"voter", "helper"},
		Configs:  []plugin.ConfigKey{{Target: "q", Name: "level", Type: plugin.Int, Scope: plugin.NodeScope, Default: "0"}},
		Upgrades: []plugin.Upgrade{{From: "1", To: "2", NoReturn: plugin.LastNode}},
	}
}

func (quorumPlugin) ConfigureCluster(_ context.Context, call *plugin.Call) (plugin.Layout, error) {
	layout := plugin.Layout{Nodes: map[string]plugin.NodeState{}}
	for node := range call.Cluster.Nodes() {
		layout.Nodes[node.Name] = plugin.NodeState{
			Voter:    node.Group.Runs("voter"),
			Files:    []plugin.File{plugin.NewFile("conf", call.Cluster.PluginVersion+"/"+call.SettingsOf(node.Group, "q").Text("level"))},
			Services: []protocol.Service{{Name: "q", Args: []string{"q"}}},
		}
	}
	return layout, nil
}

func (quorumPlugin) StartCluster(context.Context, *plugin.Call) ([][]string, error) { return nil, nil }

func votes(call *plugin.Call) bool {
	node, _ := call.Cluster.Node(call.Node)
	return node.Group.Runs("voter")
}

func (quorumPlugin) Join(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	if !votes(call) {
		return nil, nil
	}
	add := protocol.Action{Command: protocol.Command{Args: []string{"add", call.Node}}, Undo: &protocol.Command{Args: []string{"remove", call.Node}}}
	return []plugin.Step{{Summary: "start", Node: call.Node, Start: true}, {Summary: "add " + call.Node, Node: call.Healthy[0], Run: &add}}, nil
}

func (quorumPlugin) Leave(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	if !votes(call) {
		return nil, nil
	}
	remove := protocol.Action{Command: protocol.Command{Args: []string{"remove", call.Node}}}
	return []plugin.Step{{Summary: "remove " + call.Node, Node: call.Healthy[0], Run: &remove}}, nil
}
