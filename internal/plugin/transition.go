package plugin

import (
	"cmp"
	"fmt"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// CheckTransition checks that a running cluster may be changed into another.
func (d Description) CheckTransition(from, to *cluster.Cluster) (problems problem.List) {
	_, upgradable := d.Upgrade(from.PluginVersion, to.PluginVersion)
	if from.PluginVersion != to.PluginVersion && !upgradable {
		cause := fmt.Sprintf("plugin %s cannot go from version %s to %s", d.Name, from.PluginVersion, to.PluginVersion)
		if d.WhyNoUpgrade != "" {
			cause += ": " + d.WhyNoUpgrade
		}
		problems.Add("plugin_version", cause, d.upgradeAdvice(from.PluginVersion))
	}
	for i := range to.NodeGroups {
		problems = append(problems, d.checkFixedSettings(from, to, i)...)
	}
	return problems
}

// checkFixedSettings compares the i-th group with its earlier self. The first group also stands for the cluster.
func (d Description) checkFixedSettings(from, to *cluster.Cluster, i int) (problems problem.List) {
	group := &to.NodeGroups[i]
	earlier := from.Group(group.Name)
	before := d.settingsFor(from, cmp.Or(earlier, &cluster.NodeGroup{}))
	after := d.settingsFor(to, group)
	for _, key := range d.Configs {
		var path string
		switch {
		case key.Scope == ClusterScope && i == 0:
			path = "cluster_configs"
		case key.Scope == NodeScope && earlier != nil:
			path = cluster.GroupPath(i) + ".node_configs"
		default:
			continue
		}
		was := before[key.Target][key.Name]
		if key.Fixed && was != after[key.Target][key.Name] {
			problems.Add(path+"."+key.Target+"."+key.Name, "this setting cannot change on running nodes",
				"keep it at "+problem.Quote(was.Text()))
		}
	}
	return problems
}

func (d Description) upgradeAdvice(from string) string {
	var next []string
	for _, upgrade := range d.Upgrades {
		if upgrade.From == from {
			next = append(next, upgrade.To)
		}
	}
	if len(next) == 0 {
		return "keep " + from + ", or create a new cluster"
	}
	return "go to " + strings.Join(next, " or ")
}
