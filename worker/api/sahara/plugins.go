package sahara

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/wire"
)

func pluginRows() []row {
	return []row{
		{"list-plugins", "GET /plugins", "=", reader, (*call).listPlugins},
		{"get-plugin", "GET /plugins/{id}", "=", reader, (*call).showPlugin},
		{"get-plugin-version", "GET /plugins/{id}/{version}", "=", reader, (*call).showPlugin},
		{"label-plugin", "PATCH /plugins/{id}", "=", wire.RoleAdmin, (*call).labelPlugin},
		{"list-job-types", "GET /job-types", "=", reader, (*call).listJobTypes},
	}
}

// plugins leaves out those that cannot be loaded.
func (c *call) plugins() (all []plugin.Description) {
	for _, summary := range c.Service.Plugins.List(c.ctx) {
		if description, err := c.Service.Plugins.Show(c.ctx, summary.Name); err == nil {
			all = append(all, description)
		}
	}
	return all
}

func (c *call) listPlugins() error {
	list := []object{}
	for _, description := range c.plugins() {
		shown, err := c.pluginObject(description)
		if err != nil {
			return err
		}
		list = append(list, shown)
	}
	return c.reply(object{"plugins": list})
}

func (c *call) pluginObject(description plugin.Description) (object, error) {
	labels, err := c.Service.Plugins.Labels(c.ctx, c.who, description.Name)
	versionLabels := object{}
	for _, version := range description.Versions {
		versionLabels[version] = labelsObject(labels[version])
	}
	title := cmp.Or(description.Title, description.Name)
	return object{
		"name": description.Name, "title": title, "description": title, "versions": description.Versions,
		"plugin_labels": labelsObject(labels[""]), "version_labels": versionLabels,
	}, err
}

func labelsObject(label wire.PluginLabel) object {
	return object{
		"enabled": object{"status": !label.Disabled, "mutable": true, "description": "Clusters can be created and scaled"},
		"hidden":  object{"status": label.Hidden, "mutable": true, "description": "Front ends are asked not to offer it"},
	}
}

func (c *call) showPlugin() error {
	description, err := c.Service.Plugins.Show(c.ctx, c.id())
	if err != nil {
		return inPath(err)
	}
	shown, err := c.pluginObject(description)
	if err != nil {
		return err
	}
	if version := c.r.PathValue("version"); version != "" {
		if !slices.Contains(description.Versions, version) {
			message := "there is no version " + problem.Quote(version) + "; there is " + strings.Join(description.Versions, ", ")
			return inPath(service.NotFoundError{Message: message})
		}
		shown["node_processes"] = object{description.Name: orEmpty(description.Processes)}
		shown["required_image_tags"] = []string{description.Name, version}
		shown["configs"] = configObjects(description.Configs)
	}
	return c.reply(object{"plugin": shown})
}

func configObjects(keys []plugin.ConfigKey) []object {
	configs := []object{}
	for _, key := range keys {
		var choices [][2]string
		for _, choice := range key.Choices {
			choices = append(choices, [2]string{choice, choice})
		}
		configs = append(configs, object{
			"name": key.Name, "applicable_target": key.Target, "scope": key.Scope, "config_type": key.Type, "config_values": choices,
			"default_value": key.Default, "description": orNull(key.Description), "is_optional": true, "priority": 2,
		})
	}
	return configs
}

// labelEdits has the labels that can be set.
type labelEdits struct {
	Enabled, Hidden *struct{ Status bool }
}

func (e labelEdits) applyTo(label wire.PluginLabel) wire.PluginLabel {
	if e.Enabled != nil {
		label.Disabled = !e.Enabled.Status
	}
	if e.Hidden != nil {
		label.Hidden = e.Hidden.Status
	}
	return label
}

func (c *call) labelPlugin() error {
	var body struct {
		Plugin   labelEdits            `json:"plugin_labels"`
		Versions map[string]labelEdits `json:"version_labels"`
	}
	if err := c.read(&body); err != nil {
		return err
	}
	labels, err := c.Service.Plugins.Labels(c.ctx, c.who, c.id())
	if err != nil {
		return err
	}
	labels[""] = body.Plugin.applyTo(labels[""])
	for version, edits := range body.Versions {
		labels[version] = edits.applyTo(labels[version])
	}
	if err := c.Service.Plugins.SetLabels(c.ctx, c.who, c.id(), labels); err != nil {
		return inPath(err)
	}
	return c.showPlugin()
}

// jobTypeOf is Sahara's spelling of a kind of job.
func jobTypeOf(kind string) string { return strings.ToUpper(kind[:1]) + kind[1:] }

func (c *call) listJobTypes() error {
	query := c.r.URL.Query()
	isWanted := func(value string, keys ...string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return query.Has(key) && !slices.Contains(query[key], value) })
	}
	pluginsOf := map[string][]object{}
	for _, description := range c.plugins() {
		for _, kind := range description.Jobs {
			name := jobTypeOf(kind.Name)
			versions := object{}
			for _, version := range description.Versions {
				if isWanted(version, "version", "plugin_version") {
					versions[version] = hintsFor(name)
				}
			}
			if isWanted(name, "type") && isWanted(description.Name, "plugin", "plugin_name") && len(versions) > 0 {
				pluginsOf[name] = append(pluginsOf[name], object{"name": description.Name, "title": description.Title, "versions": versions})
			}
		}
	}
	types := []object{}
	for _, name := range slices.Sorted(maps.Keys(pluginsOf)) {
		types = append(types, object{"name": name, "plugins": pluginsOf[name]})
	}
	return c.reply(object{"job_types": types})
}

func hintsFor(jobType string) object {
	hints := object{"configs": []any{}, "args": []any{}}
	if jobType == shellType {
		hints["params"] = object{}
	}
	return object{"job_config": hints}
}
