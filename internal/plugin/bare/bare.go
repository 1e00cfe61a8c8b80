// Package bare gives nodes with nothing on them, for scripts and benchmarks.
package bare

import (
	"context"

	"caravan/internal/plugin"
)

// Plugin is the bare plugin.
type Plugin struct{}

// Describe implements plugin.Plugin.
func (Plugin) Describe() plugin.Description {
	return plugin.Description{
		Name: "bare", Title: "Nodes with nothing on them", Versions: []string{"1"}, Jobs: []plugin.JobKind{plugin.ShellJob("")},
	}
}

// ConfigureCluster implements plugin.Plugin.
func (Plugin) ConfigureCluster(context.Context, *plugin.Call) (plugin.Layout, error) {
	return plugin.Layout{Try: []string{"printenv", "CARAVAN_NODE_IP"}}, nil
}

// StartCluster implements plugin.Plugin.
func (Plugin) StartCluster(context.Context, *plugin.Call) ([][]string, error) { return nil, nil }
