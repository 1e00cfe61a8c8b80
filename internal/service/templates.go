package service

import (
	"context"
	"slices"

	"caravan/internal/engine/templates"
	"caravan/internal/problem"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Templates shows, copies and deletes templates. An apply makes them, and a sync the defaults.
type Templates struct{ library *templates.Library }

// TemplateRef picks a template by name or id.
type TemplateRef struct {
	Name string
	// Kind is needed when both kinds have the name.
	Kind string
}

// List returns the project's templates, the defaults and the public ones.
func (t *Templates) List(ctx context.Context, who Caller) ([]*template.Template, error) {
	catalogue, err := t.library.Catalogue(ctx)
	if err != nil {
		return nil, err
	}
	visible := []*template.Template{}
	for _, found := range catalogue.Where(func(stored *template.Template) bool { return stored.VisibleTo(who.Project) }) {
		visible = append(visible, who.viewOfTemplate(found))
	}
	return visible, nil
}

// Show returns a template.
func (t *Templates) Show(ctx context.Context, who Caller, ref TemplateRef) (*template.Template, error) {
	_, found, err := t.find(ctx, who, ref)
	if err != nil {
		return nil, err
	}
	return who.viewOfTemplate(found), nil
}

// Export returns the documents that make a template again.
func (t *Templates) Export(ctx context.Context, who Caller, ref TemplateRef) ([]template.Definition, error) {
	catalogue, found, err := t.find(ctx, who, ref)
	if err != nil {
		return nil, err
	}
	definitions := catalogue.Export(found)
	for i, definition := range definitions {
		definitions[i] = who.viewOfDefinition(definition)
	}
	return definitions, nil
}

func (t *Templates) find(ctx context.Context, who Caller, ref TemplateRef) (*template.Catalogue, *template.Template, error) {
	catalogue, err := t.library.Catalogue(ctx)
	if err != nil {
		return nil, nil, err
	}
	found, err := catalogue.Find(who.Project, ref.Kind, ref.Name)
	if err != nil {
		return nil, nil, notFound("%v", err)
	}
	return catalogue, found, nil
}

// Copy makes a template of the project's own, with the original's node group templates written into it.
func (t *Templates) Copy(ctx context.Context, who Caller, ref TemplateRef, name string) (*template.Template, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	catalogue, original, err := t.find(ctx, who, ref)
	if err != nil {
		return nil, err
	}
	definition, err := catalogue.Flatten(original)
	if err != nil {
		return nil, err
	}
	definition.Name = name
	definition.IsPublic = false
	definition.IsProtected = false
	duplicate := &template.Draft{Definition: definition}
	template.CheckName(&duplicate.Problems, "name", name)

	edits, err := t.library.Edit(ctx, func(current *template.Catalogue) ([]template.Edit, problem.List) {
		edits, problems := current.Plan(template.Owner{Project: who.Project}, []*template.Draft{duplicate}, t.library.Describer(ctx))
		if edits[0].Before != nil {
			problems = problem.List{{Cause: duplicate.Label() + " already exists", Fix: "choose another name"}}
		}
		return edits, problems
	})
	if err != nil {
		return nil, err
	}
	return edits[0].After, nil
}

// Delete deletes one of the project's own templates.
func (t *Templates) Delete(ctx context.Context, who Caller, ref TemplateRef) (*template.Template, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	_, doomed, err := t.find(ctx, who, ref)
	if err != nil {
		return nil, err
	}
	if err := mayEdit(who, doomed, true); err != nil {
		return nil, err
	}
	isDoomed := func(stored *template.Template) bool { return stored.ID == doomed.ID }
	_, err = t.library.Edit(ctx, func(current *template.Catalogue) ([]template.Edit, problem.List) {
		return current.PlanDeletes(current.Where(isDoomed), nil)
	})
	return doomed, err
}

// DeleteDefaults deletes the default templates that match a filter.
func (t *Templates) DeleteDefaults(ctx context.Context, who Caller, wanted wire.DefaultsFilter) ([]template.Result, error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return nil, err
	}
	if len(wanted.Names)+len(wanted.PluginNames)+len(wanted.PluginVersions) == 0 {
		return nil, problem.New("no default is named", "give a name, a plugin or a version")
	}
	filter := templates.Filter{Plugins: wanted.PluginNames, Versions: wanted.PluginVersions}
	matches := func(stored *template.Template) bool {
		inProject := stored.Project == "" || stored.Project == who.Project
		named := len(wanted.Names) == 0 || slices.Contains(wanted.Names, stored.Name) || slices.Contains(wanted.Names, stored.ID)
		return stored.IsDefault && inProject && named && filter.Selects(stored.Definition)
	}
	var results []template.Result
	_, err := t.library.Edit(ctx, func(current *template.Catalogue) ([]template.Edit, problem.List) {
		edits, problems := current.PlanDeletes(current.Where(matches), nil)
		results = template.Results(edits, false)
		if len(edits) == 0 {
			problems.Add("", "no default template matches", "`caravan template list` shows them")
		}
		if wanted.DryRun {
			return nil, problems
		}
		return edits, problems
	})
	return results, err
}
