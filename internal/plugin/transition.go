package plugin

import (
	"fmt"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// CheckTransition checks that a running cluster may be changed into another.
func (d Description) CheckTransition(from, to *cluster.Cluster) (problems problem.List) {
	if _, allowed := d.Upgrade(from.PluginVersion, to.PluginVersion); !allowed && from.PluginVersion != to.PluginVersion {
		problems.Add("plugin_version", fmt.Sprintf("plugin %s cannot go from version %s to %s", d.Name, from.PluginVersion, to.PluginVersion),
			d.upgradeAdvice(from.PluginVersion))
	}
	for i := range to.NodeGroups {
		group := &to.NodeGroups[i]
		after, before := d.settingsFor(to, group), d.settingsFor(from, &cluster.NodeGroup{})
		earlier := from.Group(group.Name)
		if earlier != nil {
			before = d.settingsFor(from, earlier)
		}
		for _, key := range d.Configs {
			was, path := before[key.Target][key.Name], "cluster_configs"
			if key.Scope == NodeScope {
				path = cluster.GroupPath(i) + ".node_configs"
			}
			compared := key.Scope == ClusterScope && i == 0 || key.Scope == NodeScope && earlier != nil
			if key.Fixed && compared && was != after[key.Target][key.Name] {
				problems.Add(path+"."+key.Target+"."+key.Name, "this setting cannot change on running nodes", "keep it at "+problem.Quote(was.Text()))
			}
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
