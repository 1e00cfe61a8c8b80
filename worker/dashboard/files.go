package dashboard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// fileForms are those that end in an apply.
func fileForms() []flow {
	const action = "apply"
	return []flow{
		{"new/template/{id}", action, (*visit).fromTemplate},
		{"new/converted", action, (*visit).fromConverted},
		{"new/yaml", action, (*visit).fromYAML},
		{"clusters/{name}/edit", action, (*visit).editCluster},
		{"clusters/{name}/yaml", action, (*visit).editClusterYAML},
		{"templates/{id}/edit", action, (*visit).editTemplate},
	}
}

func (v *visit) newCluster() (page, error) {
	return v.newClusterPage(convertForm(v.Plugins.List(v.ctx)))
}

func (v *visit) newClusterPage(upload form) (page, error) {
	if err := v.who.Require(wire.RolePlanner); err != nil {
		return page{}, err
	}
	all, err := v.Templates.List(v.ctx, v.who)
	all = slices.DeleteFunc(all, func(t *template.Template) bool { return t.Kind != template.KindCluster })
	values := data{"Upload": upload}
	values["Templates"], values["Pager"] = paged(v, all)
	return page{template: "new", section: "fleet", title: "New cluster", data: values}, err
}

func treeOf(value any) tree {
	file, _ := document.ValueOf(value).Tree().(tree)
	return file
}

// carried returns the file that a form was first filled in from, which it carries along. Before that it returns the given one.
func (v *visit) carried(first any) (tree, error) {
	// No cluster comes near this, and a tree takes many times the size of its text.
	const maxCarriedBytes = 1 << 20
	const fix = "open the form again"
	text := v.r.PostForm.Get("base")
	if len(text) > maxCarriedBytes {
		return nil, problem.New("the cluster in the form is larger than 1 MiB", fix)
	}
	if json.Valid([]byte(text)) {
		first = document.Value(text)
	}
	file := treeOf(first)
	if groups, _ := file["node_groups"].([]any); len(groups) > cluster.MaxGroups {
		return nil, problem.New(fmt.Sprintf("the cluster in the form has more than %d groups", cluster.MaxGroups), fix)
	}
	if file == nil {
		return tree{}, nil
	}
	return file, nil
}

// edit opens the editor for a cluster's file.
func (v *visit) edit(blank form, first any, of origin) (form, orderMaker, error) {
	file, err := v.carried(first)
	if err != nil {
		return form{}, nil, err
	}
	blank.Sections = []section{{Fields: []field{of.field(), {Name: "base", Kind: "hidden", Value: string(document.ValueOf(file))}}}}
	flavors, err := v.Flavors.List(v.ctx)
	from := inherited{software: v.software(textOf(file["plugin_name"])), flavors: flavors}
	if reference := textOf(file["template"]); reference != "" {
		from.template = v.flattened(reference)
	}
	e := newEditor(blank, file, v.name() == "", from)
	return e.form, func(values map[string]string) (order, error) {
		text, err := e.write(values)
		return application{text: text, origin: of, after: blank.Back}, cmp.Or(of.check(values), v.checkNameIsFree(values["name"]), err)
	}, err
}

func (v *visit) checkNameIsFree(name string) error {
	var problems problem.List
	if standing, err := v.Clusters.Glance(v.ctx, v.who, name); err == nil && standing.Revision > 0 {
		problems.Add("name", "there is a cluster of this name already", "choose another")
	}
	return problems.Err()
}

// flattened returns a cluster template with the flavors and images of its groups, or nothing if it is gone.
func (v *visit) flattened(reference string) template.Definition {
	parts, err := v.Templates.Export(v.ctx, v.who, service.TemplateRef{Name: reference, Kind: template.KindCluster})
	if err != nil {
		return template.Definition{}
	}
	whole := parts[len(parts)-1]
	whole.NodeGroups = slices.Clone(whole.NodeGroups)
	for i, entry := range whole.NodeGroups {
		for _, part := range parts {
			if part.Kind == template.KindNodeGroup && part.Name == entry.Template {
				whole.NodeGroups[i].Flavor = cmp.Or(entry.Flavor, part.Flavor)
				whole.NodeGroups[i].Image = cmp.Or(entry.Image, part.Image)
			}
		}
	}
	return whole
}

func (v *visit) fromTemplate() (form, orderMaker, error) {
	found, err := v.Templates.Show(v.ctx, v.who, service.TemplateRef{Name: v.r.PathValue("id"), Kind: template.KindCluster})
	if err != nil {
		return form{}, nil, err
	}
	var groups []tree
	for _, entry := range found.NodeGroups {
		groups = append(groups, tree{"name": entry.Name, "count": entry.Count})
	}
	// The name reads better in the cluster's file, but only the id is sure to mean another project's template.
	reference := found.Name
	if found.Project != "" && found.Project != v.who.Project {
		reference = found.ID
	}
	file := tree{"template": reference, "plugin_name": found.PluginName, "plugin_version": found.PluginVersion, "node_groups": groups}
	heading := form{Title: "New cluster from " + found.Name, Description: sentence(found.Description), Back: "new"}
	return v.edit(heading, file, noCluster())
}

func (v *visit) editCluster() (form, orderMaker, error) {
	file, of, err := v.clusterToEdit()
	if err != nil {
		return form{}, nil, err
	}
	return v.edit(form{Title: "Edit " + v.name(), Back: "clusters/" + v.name() + "/settings"}, file, of)
}

// asText opens a form whose one field is a whole file.
func asText(blank form, text string, of origin) (form, orderMaker, error) {
	blank.Sections = []section{{Fields: []field{of.field(), {Name: "text", Label: "YAML", Kind: "textarea", Value: text, Path: "*"}}}}
	return blank, func(values map[string]string) (order, error) {
		return application{text: values["text"], origin: of, after: blank.Back}, of.check(values)
	}, nil
}

func (v *visit) fromYAML() (form, orderMaker, error) {
	const description = "Anything that `caravan apply` takes: clusters, templates, scripts and notifications."
	return asText(form{Title: "Apply YAML", Description: description}, "name: my-cluster\ntemplate: etcd-default\n", origin{})
}

func (v *visit) editClusterYAML() (form, orderMaker, error) {
	file, of, err := v.clusterToEdit()
	if err != nil {
		return form{}, nil, err
	}
	text, err := document.YAML(file)
	if err != nil {
		return form{}, nil, err
	}
	return asText(form{Title: "Edit " + v.name() + " as YAML", Back: "clusters/" + v.name() + "/settings"}, text, of)
}

func (v *visit) editTemplate() (form, orderMaker, error) {
	found, err := v.Templates.Show(v.ctx, v.who, service.TemplateRef{Name: v.r.PathValue("id")})
	if err != nil {
		return form{}, nil, err
	}
	text, err := document.YAML(found.Definition)
	if err != nil {
		return form{}, nil, err
	}
	of := origin{version: protocol.Digest([]byte(text))}
	const description = "Clusters that were made from it keep their own copies."
	return asText(form{Title: "Edit " + found.Label(), Description: description, Back: "templates/" + found.ID}, text, of)
}
