package service

import (
	"cmp"
	"context"
	"slices"

	"caravan/internal/problem"
	"caravan/internal/template"
	"caravan/internal/wire"
)

func (a *application) planTemplates(ctx context.Context) error {
	catalogue, err := a.library.Catalogue(ctx)
	if err != nil {
		return err
	}
	edits, problems := a.editsOf(ctx, catalogue)
	catalogue.Commit(edits)
	deletions, refusals := a.prunedTemplates(catalogue)
	catalogue.Commit(deletions)
	for _, edit := range slices.Concat(edits, deletions) {
		var earlier template.Definition
		if edit.Before != nil {
			earlier = edit.Before.Definition
		}
		a.replaced[cmp.Or(edit.After, edit.Before).Label()] = earlier
	}
	a.catalogue = catalogue
	a.templateEdits = edits
	a.problems = slices.Concat(a.problems, problems, refusals)
	return nil
}

func (a *application) editsOf(ctx context.Context, catalogue *template.Catalogue) ([]template.Edit, problem.List) {
	return catalogue.Plan(template.Owner{Project: a.who.Project}, a.templateDrafts, a.library.Describer(ctx))
}

func (a *application) finishTemplates(ctx context.Context, forReal bool) ([]wire.Applied, error) {
	edits := a.templateEdits
	if forReal && len(a.templateDrafts) > 0 {
		var err error
		edits, err = a.library.Edit(ctx, func(current *template.Catalogue) ([]template.Edit, problem.List) {
			return a.editsOf(ctx, current)
		})
		if err != nil {
			return nil, err
		}
	}
	var items []wire.Applied
	for _, result := range template.Results(edits, !forReal) {
		items = append(items, wire.Applied{Result: result})
	}
	return items, nil
}
