package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// maxTextBytes is how much of a file or a diff a page has.
const maxTextBytes = 100 << 10

// setting is one of a plugin's, as a cluster has it.
type setting struct {
	plugin.ConfigKey
	Value string
	// Group is set if the value is only that one's.
	Group string
	IsSet bool
}

// settingsOf lists those that are set, and then the plugin's others.
func settingsOf(definition cluster.Cluster, software plugin.Description) (all []setting) {
	addGiven := func(group string, configs cluster.Configs) {
		for _, target := range slices.Sorted(maps.Keys(configs)) {
			for _, name := range slices.Sorted(maps.Keys(configs[target])) {
				key, _ := software.Key(target, name)
				key.Target, key.Name = target, name
				all = append(all, setting{ConfigKey: key, Value: configs[target][name].Text(), Group: group, IsSet: true})
			}
		}
	}
	addGiven("", definition.ClusterConfigs)
	for _, group := range definition.NodeGroups {
		addGiven(group.Name, group.NodeConfigs)
	}
	for _, key := range software.Configs {
		if _, isSet := definition.ClusterConfigs[key.Target][key.Name]; !isSet {
			all = append(all, setting{ConfigKey: key, Value: key.Default.Text()})
		}
	}
	return all
}

func (v *visit) settings() (page, error) {
	return v.onCluster("settings", sometimes, func(standing service.Standing, values data) error {
		definition, err := v.Clusters.File(v.ctx, v.who, v.name(), 0)
		if err != nil {
			return err
		}
		text, err := document.YAML(definition)
		values["Settings"], values["Pager"] = paged(v, settingsOf(definition, v.software(standing.PluginName)))
		values["File"] = wire.Abridge(text, maxTextBytes)
		return err
	})
}

// revisionDiff compares a revision with the one before.
func (v *visit) revisionDiff(number int) (string, error) {
	if number < 1 {
		return "", nil
	}
	after, err := v.Clusters.File(v.ctx, v.who, v.name(), number)
	if err != nil {
		return "", err
	}
	afterText, err := document.YAML(after)
	if err != nil || number == 1 {
		return document.Diff("", afterText), err
	}
	before, err := v.Clusters.File(v.ctx, v.who, v.name(), number-1)
	if err != nil {
		return "", err
	}
	// An earlier revision names the images that were found by their tags, and the current one does not.
	for _, group := range after.NodeGroups {
		if earlier := before.Group(group.Name); earlier != nil && group.Image == "" {
			earlier.Image = ""
		}
	}
	beforeText, err := document.YAML(before)
	return document.Diff(beforeText, afterText), err
}

func (v *visit) revisions() (page, error) {
	return v.onCluster("revisions", sometimes, func(standing service.Standing, values data) error {
		all, err := v.Changes.List(v.ctx, v.who, v.name())
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(change wire.Change) bool { return change.ToRevision == change.FromRevision })
		slices.Reverse(all)
		asked, _ := strconv.Atoi(v.query("revision"))
		shown := cmp.Or(asked, standing.Revision)
		diff, err := v.revisionDiff(shown)
		values["Changes"], values["Pager"] = paged(v, all)
		values["Shown"] = shown
		values["Diff"] = wire.Abridge(diff, maxTextBytes)
		return err
	})
}
