package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/template"
	"caravan/internal/wire"
)

func (v *visit) templates() (page, error) {
	all, err := v.Templates.List(v.ctx, v.who)
	search := v.query("q")
	all = slices.DeleteFunc(all, func(t *template.Template) bool { return !strings.Contains(t.Name+" "+t.PluginName, search) })
	slices.SortStableFunc(all, func(a, b *template.Template) int { return cmp.Compare(a.Kind, b.Kind) })
	values := data{"Search": search, "MayPlan": v.has(wire.RolePlanner)}
	values["Templates"], values["Pager"] = paged(v, all)
	return page{template: "templates", section: "templates", title: "Templates", data: values}, err
}

func (v *visit) template() (page, error) { return v.templatePage("", nil) }

func (v *visit) templatePage(nameOfCopy string, problems problem.List) (page, error) {
	found, err := v.Templates.Show(v.ctx, v.who, service.TemplateRef{Name: v.r.PathValue("id")})
	if err != nil {
		return page{}, err
	}
	text, err := document.YAML(found.Definition)
	name := field{Name: "name", Label: "Name of the copy", Kind: "text", Value: cmp.Or(nameOfCopy, "my-"+found.Name), Problems: problems}
	return page{template: "template", section: "templates", title: found.Name, data: data{
		"Template": found, "Kind": template.KindName(found.Kind), "File": wire.Abridge(text, maxTextBytes), "Name": name,
		"MayUse":  v.has(wire.RolePlanner) && found.Kind == template.KindCluster,
		"MayCopy": v.has(wire.RoleMember),
		"MayEdit": v.has(wire.RoleMember) && !found.IsDefault && found.Project == v.who.Project,
	}}, err
}

func (v *visit) copyTemplate() (page, error) {
	name := v.r.PostForm.Get("name")
	made, err := v.Templates.Copy(v.ctx, v.who, service.TemplateRef{Name: v.r.PathValue("id")}, name)
	if problems, isRefused := problem.From(err); isRefused {
		shown, err := v.templatePage(name, problems)
		shown.status = http.StatusUnprocessableEntity
		return shown, err
	}
	if err != nil {
		return page{}, err
	}
	return v.goTo("templates/" + made.ID + "/edit"), nil
}
