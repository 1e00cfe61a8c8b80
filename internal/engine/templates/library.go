// Package templates keeps templates in the store: users' own, and the defaults that a sync brings in.
package templates

import (
	"context"
	"fmt"
	"sync"

	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/template"
)

// subject makes all edits of templates take turns.
const subject = "templates"

// Library edits templates.
type Library struct {
	Store   *store.Store
	Plugins *plugin.Registry
}

// Catalogue reads all templates.
func (l *Library) Catalogue(ctx context.Context) (*template.Catalogue, error) {
	return readCatalogue(ctx, l.Store.Queries)
}

func readCatalogue(ctx context.Context, q store.Queries) (*template.Catalogue, error) {
	templates, err := q.Templates(ctx)
	return template.NewCatalogue(templates), err
}

// Lag labels the templates that have changed since a cluster made its copies of them.
func (l *Library) Lag(ctx context.Context, project string, kept template.Copies) ([]string, error) {
	if len(kept) == 0 {
		return nil, nil
	}
	catalogue, err := l.Catalogue(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the templates: %w", err)
	}
	return kept.Lagging(catalogue.Finder(project)), nil
}

// Describer looks each plugin up once. One that cannot be loaded counts as not installed.
func (l *Library) Describer(ctx context.Context) template.Plugins {
	lookUps := map[string]func() (plugin.Guarded, error){}
	return func(name string) (plugin.Description, bool) {
		if lookUps[name] == nil {
			lookUps[name] = sync.OnceValues(func() (plugin.Guarded, error) { return l.Plugins.Get(ctx, name) })
		}
		software, err := lookUps[name]()
		return software.Description, err == nil
	}
}

// Planner says how to edit the catalogue as it is, or why not to.
type Planner func(*template.Catalogue) ([]template.Edit, problem.List)

// Edit plans edits against the catalogue as it is, and stores all of them or, if there is a problem, none.
func (l *Library) Edit(ctx context.Context, plan Planner) (edits []template.Edit, err error) {
	err = l.Store.Write(ctx, subject, func(q store.Queries) error {
		catalogue, err := readCatalogue(ctx, q)
		if err != nil {
			return err
		}
		var problems problem.List
		edits, problems = plan(catalogue)
		if len(problems) > 0 {
			return problems.Err()
		}
		return save(ctx, q, edits)
	})
	return edits, err
}

func save(ctx context.Context, q store.Queries, edits []template.Edit) (err error) {
	for _, edit := range edits {
		if edit.After == nil {
			err = q.DeleteTemplate(ctx, edit.Before.ID)
		} else if edit.Writes() {
			err = q.SaveTemplate(ctx, *edit.After)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
