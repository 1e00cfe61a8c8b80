package dashboard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// tree is a cluster's file, or a part of it.
type tree = map[string]any

// editor is the form for a cluster's file. What it has no field for stays as it is.
type editor struct {
	form
	file tree
	// places maps the names of fields to where their values go.
	places map[string]place
}

// place is a key within a part of the file. That part is made when a value first needs it.
type place struct {
	parent func() tree
	key    string
	// isTyped is set for a number or a switch, which is written without quotes.
	isTyped bool
	before  string
}

func child(parent tree, key string) tree {
	if _, exists := parent[key].(tree); !exists {
		parent[key] = tree{}
	}
	return parent[key].(tree)
}

func textOf(value any) string { return document.ValueOf(value).Text() }

// add gives the last section a field for a place whose value is now a certain one.
func (e *editor) add(control field, at place, now any) {
	control.Value = textOf(now)
	isOffered := slices.ContainsFunc(control.Options, func(o option) bool { return o.Value == control.Value })
	if control.Kind == "select" && !isOffered {
		control.Options = append(control.Options, options(control.Value)...)
	}
	if strings.Contains(control.Value, "\n") {
		control.Kind = "textarea"
	}
	at.before = control.Value
	e.places[control.Name] = at
	last := &e.Sections[len(e.Sections)-1]
	last.Fields = append(last.Fields, control)
}

// inherited is what a cluster gets where its file is silent.
type inherited struct {
	software plugin.Description
	flavors  []cluster.Flavor
	// template has its node group templates written into it.
	template template.Definition
}

func newEditor(blank form, file tree, isNew bool, from inherited) *editor {
	e := &editor{form: blank, file: file, places: map[string]place{}}
	e.addBasics(isNew, from)
	groups, _ := file["node_groups"].([]any)
	for i, group := range groups {
		if group, isGroup := group.(tree); isGroup {
			e.addGroup(i, group, from)
		}
	}
	e.addSettings(isNew, from)
	return e
}

func (e *editor) addBasics(isNew bool, from inherited) {
	e.Sections = append(e.Sections, section{Title: "Cluster"})
	top := func(control field) {
		control.Path = control.Name
		e.add(control, place{parent: func() tree { return e.file }, key: control.Name}, e.file[control.Name])
	}
	if isNew {
		top(field{Name: "name", Label: "Name", Kind: "text", Help: "Lower-case letters, digits and hyphens."})
		unset := option{"", "Default: " + cmp.Or(from.template.Provider, provider.Default)}
		choices := append([]option{unset}, options("local", "ssh", cluster.CloudProvider)...)
		top(field{Name: "provider", Label: "Where the nodes go", Kind: "select", Options: choices})
	}
	top(field{Name: "description", Label: "Description", Kind: "text", Placeholder: from.template.Description})
	top(field{Name: "plugin_version", Label: "Version of " + from.software.Name, Kind: "select", Options: options(from.software.Versions...)})
	if !isNew {
		return
	}
	e.Sections = append(e.Sections, section{Title: "In a cloud", Help: "For the provider openstack.", IsFolded: true})
	given, _ := e.file["provider_settings"].(tree)
	for _, key := range []string{"cloud", "image", "network"} {
		control := field{
			Name: "cloud-" + key, Label: key, Kind: "text", Path: "provider_settings." + key, Placeholder: from.template.ProviderSettings[key].Text(),
		}
		e.add(control, place{parent: func() tree { return child(e.file, "provider_settings") }, key: key}, given[key])
	}
}

func (e *editor) addGroup(index int, group tree, from inherited) {
	name := textOf(group["name"])
	var defaults template.Entry
	for _, entry := range from.template.NodeGroups {
		if entry.Name == name {
			defaults = entry
		}
	}
	e.Sections = append(e.Sections, section{Title: "Group " + name})
	own := func(key string, control field) {
		control.Name = fmt.Sprintf("group-%d-%s", index, key)
		control.Path = cluster.GroupPath(index) + "." + key
		e.add(control, place{parent: func() tree { return group }, key: key, isTyped: key == "count"}, group[key])
	}
	own("count", field{Label: "Nodes", Kind: "number"})
	usualFlavor := cmp.Or(defaults.Flavor, cluster.DefaultFlavor)
	flavor := field{Label: "Flavor", Kind: "suggest", Placeholder: usualFlavor, Help: "In a cloud, one of its own."}
	for _, known := range from.flavors {
		if known.ID == flavor.Placeholder {
			flavor.Placeholder = known.Name
		}
		flavor.Options = append(flavor.Options, option{known.Name, fmt.Sprintf("%s, %d MiB", wire.Plural(known.VCPUs, "core"), known.RAMMiB)})
	}
	own("flavor", flavor)
	own("image", field{Label: "Image", Kind: "text", Placeholder: cmp.Or(defaults.Image, from.template.DefaultImage, "Found by its tags")})
}

func (e *editor) addSettings(isFolded bool, from inherited) {
	if len(from.software.Configs) == 0 {
		return
	}
	e.Sections = append(e.Sections, section{Title: "Settings", Help: "An empty one has its default.", IsFolded: isFolded})
	configs, _ := e.file["cluster_configs"].(tree)
	for _, key := range from.software.Configs {
		key.Default = cmp.Or(from.template.ClusterConfigs[key.Target][key.Name], key.Default)
		path := "cluster_configs." + key.Target + "." + key.Name
		section := func() tree { return child(child(e.file, "cluster_configs"), key.Target) }
		at := place{parent: section, key: key.Name, isTyped: key.Type != plugin.String}
		given, _ := configs[key.Target].(tree)
		e.add(fieldOf(key, "setting-"+key.Target+"-"+key.Name, path), at, given[key.Name])
	}
}

// write returns the file with the fields that have been changed.
func (e *editor) write(values map[string]string) (string, error) {
	for name, at := range e.places {
		text := values[name]
		switch {
		case text == at.before:
		case strings.TrimSpace(text) == "":
			delete(at.parent(), at.key)
		case at.isTyped && json.Valid([]byte(text)):
			at.parent()[at.key] = json.RawMessage(text)
		default:
			at.parent()[at.key] = text
		}
	}
	return document.YAML(e.file)
}
