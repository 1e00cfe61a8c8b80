package plugin

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/sys/pattern"
)

const maxSettingBytes = 16 << 10

var settingName = pattern.New(`^[A-Za-z0-9][A-Za-z0-9._/*-]{0,199}$`)

// Check compares a cluster with what the plugin describes: versions, processes and settings.
func (d Description) Check(c *cluster.Cluster) problem.List {
	var problems problem.List
	if !slices.Contains(d.Versions, c.PluginVersion) {
		problems.Add("plugin_version",
			fmt.Sprintf("plugin %s has no version %s", d.Name, problem.Quote(c.PluginVersion)),
			"choose from "+strings.Join(d.Versions, ", "))
	}
	problems = append(problems, d.CheckConfigs("cluster_configs", c.ClusterConfigs, ClusterScope)...)
	problems = append(problems, d.checkLinks(c)...)
	for i, group := range c.NodeGroups {
		at := cluster.GroupPath(i)
		problems = append(problems, d.CheckProcesses(at+".node_processes", group.NodeProcesses)...)
		problems = append(problems, d.CheckConfigs(at+".node_configs", group.NodeConfigs, NodeScope)...)
	}
	return problems
}

// CheckProcesses checks a group's list of processes.
func (d Description) CheckProcesses(at string, processes []string) (problems problem.List) {
	for i, process := range processes {
		path := fmt.Sprintf("%s[%d]", at, i)
		if !slices.Contains(d.Processes, process) {
			problems.Add(path, fmt.Sprintf("plugin %s has no process %s", d.Name, problem.Quote(process)),
				problem.Suggest(process, d.Processes))
		} else if slices.Contains(processes[:i], process) {
			problems.Add(path, process+" is listed twice", "keep one")
		}
	}
	return problems
}

// CheckConfigs checks settings that are given for a whole cluster or for one group.
func (d Description) CheckConfigs(at string, configs cluster.Configs, scope string) (problems problem.List) {
	names := d.settingNames()
	for _, target := range slices.Sorted(maps.Keys(configs)) {
		if _, known := names[target]; !known {
			problems.Add(at+"."+target, fmt.Sprintf("plugin %s has no such config target", d.Name),
				problem.Suggest(target, slices.Collect(maps.Keys(names))))
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(configs[target])) {
			cause, fix := d.checkName(names, target, name, scope)
			if cause == "" {
				key, _ := d.Key(target, name)
				cause, fix = key.checkValue(configs[target][name])
			}
			if cause != "" {
				problems.Add(at+"."+target+"."+name, cause, fix)
			}
		}
	}
	return problems
}

func (d Description) settingNames() map[string][]string {
	names := map[string][]string{}
	for _, key := range d.Configs {
		names[key.Target] = append(names[key.Target], key.Name)
	}
	for _, target := range d.Targets {
		if target.Open {
			names[target.Name] = nil
		} else {
			names[target.Name+unlistedSuffix] = nil
		}
	}
	return names
}

func (d Description) checkName(names map[string][]string, target, name, scope string) (cause, fix string) {
	base, unlisted := strings.CutSuffix(target, unlistedSuffix)
	key, listed := d.Key(base, name)
	_, open := names[base+unlistedSuffix]
	takesAny := unlisted || slices.ContainsFunc(d.Targets, func(t Target) bool { return t.Name == target && t.Open })
	switch {
	case listed && unlisted:
		return "the plugin lists this setting", "move it under " + base
	case listed && scope == NodeScope && key.Scope == ClusterScope:
		return "this setting must be the same on all nodes", "move it to cluster_configs"
	case listed:
	case d.Reserves(base, name):
		return "the plugin reserves this setting",
			fmt.Sprintf("remove it; `caravan plugin show %s` lists what can be set", d.Name)
	case !takesAny && problem.Nearest(name, names[base]) != "":
		return "unknown setting", problem.Suggest(name, names[base])
	case !takesAny:
		fix = fmt.Sprintf("`caravan plugin show %s` lists them", d.Name)
		if open {
			fix += ", and others go under " + base + unlistedSuffix + ", which stands beside " + base
		}
		return "unknown setting", fix
	case !settingName.MatchString(name):
		return "this is not a usable name for a setting",
			"use letters, digits, dots, hyphens, slashes, stars and underscores"
	}
	return "", ""
}

// Reserves reports whether a setting is closed to users, because the plugin sets it or cannot work with it.
func (d Description) Reserves(target, name string) bool {
	for _, t := range d.Targets {
		for _, pattern := range t.Reserved {
			if matched, _ := path.Match(pattern, name); matched && t.Name == target {
				return true
			}
		}
	}
	return false
}

func (k ConfigKey) checkValue(value document.Value) (cause, fix string) {
	text := value.Text()
	_, typed := k.convert(value)
	number, _ := value.Int()
	switch {
	case !value.IsScalar():
		return "expected text, a number or a boolean", "give one value, or remove the setting"
	case len(text) > maxSettingBytes:
		return fmt.Sprintf("the value is longer than %d KiB", maxSettingBytes>>10), "put it in a file of the image"
	case strings.ContainsFunc(text, unicode.IsControl):
		return "the value holds a line break or another control character", "write it on one line"
	case strings.Contains(secret.WithoutReferences(text), secret.Opening):
		return "the value holds " + secret.Opening + ", which only plugins may use", "remove it, or write {{caravan:secret:NAME}}"
	case secret.HasReference(text) && (!typed || len(k.Choices) > 0):
		return "only a setting that takes any text can hold a secret", "write the value itself"
	case text == secret.Masked:
		return "this is the mask that a reader sees instead of the value",
			"export the cluster with a member's token, or write the value itself"
	case !typed && k.Type == Int:
		return "expected a whole number, found " + problem.Quote(text), "write it in digits, without a unit"
	case !typed:
		return "expected true or false, found " + problem.Quote(text), "write true or false"
	case k.Min != nil && number < *k.Min:
		return text + " is too small", fmt.Sprintf("use %d or more", *k.Min)
	case k.Max != nil && number > *k.Max:
		return text + " is too large", fmt.Sprintf("use %d or less", *k.Max)
	case len(k.Choices) > 0 && !slices.Contains(k.Choices, text):
		return problem.Quote(text) + " is not one of the choices", problem.Suggest(text, k.Choices)
	}
	return "", ""
}
