package sahara

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"caravan/internal/service"
	"caravan/internal/template"
)

// templateKind is one of the two.
type templateKind struct{ kind, key string }

var (
	groupTemplates   = templateKind{template.KindNodeGroup, "node_group_template"}
	clusterTemplates = templateKind{template.KindCluster, "cluster_template"}
)

func (k templateKind) rows() []row {
	name := strings.ReplaceAll(k.key, "_", "-")
	all := "/" + name + "s"
	one := all + "/{id}"
	return []row{
		{"list-" + name + "s", "GET " + all, "=", reader, k.list},
		{"create-" + name, "POST " + all, "=", member, k.create},
		{"get-" + name, "GET " + one, "=", reader, k.show},
		{"export-" + name, "GET " + one + "/export", "=", reader, k.export},
		{"update-" + name, "PUT " + one, "PATCH " + one, member, k.update},
		{"delete-" + name, "DELETE " + one, "=", member, k.remove},
	}
}

// catalogue is the templates that the caller can see.
type catalogue []*template.Template

func (c *call) catalogue() (catalogue, error) { return c.Service.Templates.List(c.ctx, c.who) }

// find returns an empty template if there is none with that id or name.
func (all catalogue) find(kind, reference string) *template.Template {
	for _, t := range all {
		if t.Kind == kind && (t.ID == reference || t.Name == reference) {
			return t
		}
	}
	return &template.Template{}
}

func (c *call) templateObject(t *template.Template, all catalogue) object {
	shown := c.stamped(t.ID, cmp.Or(t.Project, c.who.Project), t.CreatedAt, t.UpdatedAt)
	maps.Copy(shown, object{
		"name": t.Name, "description": orNull(t.Description), "plugin_name": t.PluginName, c.versionKey(): t.PluginVersion,
		"is_default": t.IsDefault, "is_public": t.IsPublic, "is_protected": t.IsProtected,
	})
	own := fieldsOf(t.Definition)
	if t.Kind == template.KindNodeGroup {
		maps.Copy(shown, c.groupObject(own))
		return shown
	}
	groups := []object{}
	for _, entry := range t.NodeGroups {
		used := t.Uses[entry.Template]
		group := c.groupObject(fieldsOf(all.find(template.KindNodeGroup, used).Definition), fieldsOf(entry))
		maps.Copy(group, object{"name": entry.Name, "count": entry.Count, "node_group_template_id": orNull(used)})
		groups = append(groups, group)
	}
	maps.Copy(shown, withGiven(clusterDefaults(), own))
	shown["default_image_id"] = c.imageID(t.DefaultImage)
	shown["node_groups"] = groups
	return shown
}

func clusterDefaults() object {
	return object{
		"cluster_configs": object{}, "anti_affinity": []string{}, "neutron_management_network": nil, "domain_name": nil,
		"use_autoconfig": true, "shares": nil,
	}
}

func (k templateKind) list(c *call) error {
	all, err := c.catalogue()
	if err != nil {
		return err
	}
	var list []object
	for _, t := range all {
		if t.Kind == k.kind {
			list = append(list, c.templateObject(t, all))
		}
	}
	return c.replyList(k.key+"s", list)
}

func (k templateKind) find(c *call) (*template.Template, error) {
	found, err := c.Service.Templates.Show(c.ctx, c.who, service.TemplateRef{Name: c.id(), Kind: k.kind})
	return found, inPath(err)
}

func (k templateKind) object(c *call, t *template.Template, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	all, err := c.catalogue()
	return c.templateObject(t, all), err
}

func (k templateKind) reply(c *call, t *template.Template, err error) error {
	shown, err := k.object(c, t, err)
	if err != nil {
		return err
	}
	return c.reply(object{k.key: shown})
}

func (k templateKind) show(c *call) error {
	found, err := k.find(c)
	return k.reply(c, found, err)
}

// export has placeholders for what differs from cloud to cloud.
func (k templateKind) export(c *call) error {
	found, err := k.find(c)
	shown, err := k.object(c, found, err)
	if err != nil {
		return err
	}
	for _, key := range []string{"id", "created_at", "updated_at", "tenant_id", "project_id", "is_default"} {
		delete(shown, key)
	}
	for _, key := range []string{"flavor_id", "image_id", "security_groups", "floating_ip_pool", "default_image_id", "node_groups"} {
		if _, has := shown[key]; has {
			shown[key] = "{" + key + "}"
		}
	}
	c.w.Header().Set("Content-Disposition", "attachment; filename="+k.key+".json")
	return c.reply(object{k.key: shown})
}

func (k templateKind) create(c *call) error { return k.save(c, "", fields{}) }

func (k templateKind) update(c *call) error {
	found, err := k.find(c)
	if err != nil {
		return err
	}
	// By id, since another template may have come to hide the name.
	found.NodeGroups = slices.Clone(found.NodeGroups)
	for i, entry := range found.NodeGroups {
		found.NodeGroups[i].Template = found.Uses[entry.Template]
	}
	return k.save(c, found.ID, fieldsOf(found.Definition))
}

func (k templateKind) save(c *call, id string, stored fields) error {
	var body fields
	if err := c.read(&body); err != nil {
		return err
	}
	saved, err := c.Service.Templates.Save(c.ctx, c.who, k.kind, id, fileOf(overlay(stored, body)))
	return k.reply(c, saved, err)
}

func (k templateKind) remove(c *call) error {
	_, err := c.Service.Templates.Delete(c.ctx, c.who, service.TemplateRef{Name: c.id(), Kind: k.kind})
	return c.done(inPath(err))
}
