package template

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// over returns the group with the fields that it lacks taken from a weaker one. Settings merge one by one.
func (g Group) over(weaker Group) Group {
	if g.NodeProcesses == nil {
		g.NodeProcesses = weaker.NodeProcesses
	}
	g.Flavor = cmp.Or(g.Flavor, weaker.Flavor)
	g.Image = cmp.Or(g.Image, weaker.Image)
	g.AntiAffinityGroup = cmp.Or(g.AntiAffinityGroup, weaker.AntiAffinityGroup)
	g.BlockDeviceMapping = cmp.Or(g.BlockDeviceMapping, weaker.BlockDeviceMapping)
	g.VolumesPerNode = cmp.Or(g.VolumesPerNode, weaker.VolumesPerNode)
	g.VolumesSize = cmp.Or(g.VolumesSize, weaker.VolumesSize)
	g.NodeConfigs = mergeConfigs(weaker.NodeConfigs, g.NodeConfigs)
	g.Extra = merge(weaker.Extra, g.Extra)
	g.HostLabels = merge(weaker.HostLabels, g.HostLabels)
	g.ProviderSettings = merge(weaker.ProviderSettings, g.ProviderSettings)
	return g
}

// over does the same for a cluster. Groups merge by name, and keep the weaker definition's order.
func (d Definition) over(weaker Definition) Definition {
	d.Description = cmp.Or(d.Description, weaker.Description)
	d.PluginName = cmp.Or(d.PluginName, weaker.PluginName)
	d.PluginVersion = cmp.Or(d.PluginVersion, weaker.PluginVersion)
	d.Provider = cmp.Or(d.Provider, weaker.Provider)
	d.DefaultImage = cmp.Or(d.DefaultImage, weaker.DefaultImage)
	d.Backup = cmp.Or(d.Backup, weaker.Backup)
	d.Certificates = cmp.Or(d.Certificates, weaker.Certificates)
	d.Policy = d.Policy.Over(weaker.Policy)
	d.SoakSeconds = cmp.Or(d.SoakSeconds, weaker.SoakSeconds)
	d.Unprivileged = cmp.Or(d.Unprivileged, weaker.Unprivileged)
	d.EnforceFlavors = cmp.Or(d.EnforceFlavors, weaker.EnforceFlavors)
	d.RollingBatchSize = cmp.Or(d.RollingBatchSize, weaker.RollingBatchSize)
	d.FailureDomain = cmp.Or(d.FailureDomain, weaker.FailureDomain)
	d.ClusterConfigs = mergeConfigs(weaker.ClusterConfigs, d.ClusterConfigs)
	d.Extra = merge(weaker.Extra, d.Extra)
	d.Links = merge(weaker.Links, d.Links)
	d.ProviderSettings = merge(weaker.ProviderSettings, d.ProviderSettings)
	d.Inert = d.Inert.over(weaker.Inert)
	if d.AntiAffinity == nil {
		d.AntiAffinity = weaker.AntiAffinity
	}
	if d.Addons == nil {
		d.Addons = weaker.Addons
	}
	entries := slices.Clone(weaker.NodeGroups)
	for _, entry := range d.NodeGroups {
		if i := indexOf(weaker.NodeGroups, entry.Name); i >= 0 {
			entries[i].Count = cmp.Or(entry.Count, entries[i].Count)
			entries[i].Group = entry.Group.over(entries[i].Group)
			entries[i].Inert = entry.Inert.over(entries[i].Inert)
		} else {
			entries = append(entries, entry)
		}
	}
	d.NodeGroups = entries
	return d
}

func indexOf(entries []Entry, name string) int {
	return slices.IndexFunc(entries, func(entry Entry) bool { return entry.Name == name })
}

func merge[M ~map[string]V, V any](weaker, stronger M) M {
	merged := M{}
	maps.Copy(merged, weaker)
	maps.Copy(merged, stronger)
	return merged
}

func mergeConfigs(weaker, stronger cluster.Configs) cluster.Configs {
	merged := cluster.Configs{}
	for _, configs := range []cluster.Configs{weaker, stronger} {
		for target, settings := range configs {
			merged[target] = merge(merged[target], settings)
		}
	}
	return merged
}

// inline returns a definition that refers to no node group template, because it holds what they say.
func (d Definition) inline(find func(reference string) (*Template, error)) (_ Definition, problems problem.List) {
	d.NodeGroups = slices.Clone(d.NodeGroups)
	for i := range d.NodeGroups {
		entry := &d.NodeGroups[i]
		path := cluster.GroupPath(i) + ".node_group_template"
		if entry.Template == "" {
			continue
		}
		found, err := find(entry.Template)
		if err != nil {
			problems.AddAt(path, err)
			continue
		}
		if found.PluginName != d.PluginName || found.PluginVersion != d.PluginVersion {
			cause := fmt.Sprintf("%s is for plugin %s %s, not %s %s",
				found.Label(), found.PluginName, found.PluginVersion, d.PluginName, d.PluginVersion)
			problems.Add(path, cause, "use the same plugin and version in both")
		}
		entry.Template = ""
		entry.Group = entry.Group.over(found.Group)
		entry.Inert = entry.Inert.over(found.Inert)
	}
	return d, problems
}

func (d Definition) cluster() cluster.Cluster {
	c := cluster.Cluster{
		Name:             d.Name,
		Description:      d.Description,
		PluginName:       d.PluginName,
		PluginVersion:    d.PluginVersion,
		Provider:         d.Provider,
		ProviderSettings: d.settingsOn(d.Provider, d.ProviderSettings),
		DefaultImage:     d.DefaultImage,
		IsProtected:      d.IsProtected,
		RollingBatchSize: d.RollingBatchSize,
		FailureDomain:    d.FailureDomain,
		SoakSeconds:      d.SoakSeconds,
		Unprivileged:     d.Unprivileged,
		EnforceFlavors:   d.EnforceFlavors != nil && *d.EnforceFlavors,
		ClusterConfigs:   d.ClusterConfigs,
		Addons:           d.Addons,
		Backup:           d.Backup,
		Certificates:     d.Certificates,
		Links:            d.Links,
		Policy:           d.Policy,
		Extra:            d.Extra,
	}
	for _, entry := range d.NodeGroups {
		keptApart := func(process string) bool { return slices.Contains(d.AntiAffinity, process) }
		if slices.ContainsFunc(entry.NodeProcesses, keptApart) {
			entry.AntiAffinityGroup = cmp.Or(entry.AntiAffinityGroup, "anti-affinity")
		}
		c.NodeGroups = append(c.NodeGroups, cluster.NodeGroup{
			Name:               entry.Name,
			Count:              *cmp.Or(entry.Count, new(0)),
			NodeProcesses:      entry.NodeProcesses,
			Flavor:             entry.Flavor,
			Image:              entry.Image,
			NodeConfigs:        entry.NodeConfigs,
			AntiAffinityGroup:  entry.AntiAffinityGroup,
			HostLabels:         entry.HostLabels,
			ProviderSettings:   entry.settingsOn(d.Provider, entry.ProviderSettings),
			Extra:              entry.Extra,
			VolumesPerNode:     *cmp.Or(entry.VolumesPerNode, new(0)),
			VolumesSize:        entry.VolumesSize,
			BlockDeviceMapping: entry.BlockDeviceMapping,
		})
	}
	return c.Clone()
}
