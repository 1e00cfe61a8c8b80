// Package joblibrary keeps what jobs are made of: uploaded files, named binaries, templates and data sources.
package joblibrary

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"caravan/internal/engine/images"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const maxItemsOfAKind = 1000

// Library keeps the items of all projects.
type Library struct {
	store  *store.Store
	images *images.Images
	files  image.Files
}

// New returns the library. Its uploads lie among the files of images, and are backed up and collected with them.
func New(records *store.Store, storedImages *images.Images, files image.Files) *Library {
	return &Library{store: records, images: storedImages, files: files}
}

func labelOf(kind string) string {
	switch kind {
	case wire.ItemSource:
		return "data source"
	case wire.ItemUpload:
		return "uploaded file"
	}
	return "job " + kind
}

// Find finds an item that a project may use, by its id or its name. It has its credentials.
func (l *Library) Find(ctx context.Context, project, kind, reference string) (wire.JobItem, error) {
	return find(ctx, l.store.Queries, project, kind, reference)
}

func find(ctx context.Context, q store.Queries, project, kind, reference string) (wire.JobItem, error) {
	items, err := q.JobItems(ctx, project, kind)
	if err != nil {
		return wire.JobItem{}, err
	}
	if slices.ContainsFunc(items, func(item wire.JobItem) bool { return item.ID == reference }) {
		return q.JobItem(ctx, reference)
	}
	var names []string
	for _, item := range items {
		if item.Name == reference && item.Project == project && !item.ForOneJob {
			return q.JobItem(ctx, item.ID)
		}
		names = append(names, item.Name)
	}
	return wire.JobItem{}, store.NotFound(labelOf(kind), reference, names)
}

// Add stores a new item, which is not an upload.
func (l *Library) Add(ctx context.Context, item wire.JobItem) (wire.JobItem, error) {
	item.ID = uuid.NewString()
	item.CreatedAt = time.Now().UTC()
	return item, l.images.Edit(ctx, func(q store.Queries) error { return save(ctx, q, item) })
}

// Edit changes an item of the project's own. One that is protected can be changed only along with that.
func (l *Library) Edit(ctx context.Context, project, kind, id string, edit func(*wire.JobItem)) (item wire.JobItem, _ error) {
	err := l.images.Edit(ctx, func(q store.Queries) error {
		before, err := findOwn(ctx, q, project, kind, id)
		if err != nil {
			return err
		}
		item = before
		edit(&item)
		if before.Flags.IsProtected && item.Flags.IsProtected {
			return refuseProtected(before)
		}
		item.UpdatedAt = time.Now().UTC()
		return save(ctx, q, item)
	})
	return item, err
}

func findOwn(ctx context.Context, q store.Queries, project, kind, id string) (wire.JobItem, error) {
	item, err := find(ctx, q, project, kind, id)
	if err == nil && item.Project != project {
		return item, problem.New(labelOf(kind)+" "+item.Name+" belongs to project "+item.Project, "only that can change it")
	}
	return item, err
}

func refuseProtected(item wire.JobItem) error {
	return problem.Tagged(problem.ErrProtected, labelOf(item.Kind)+" "+item.Name+" is protected", "take is_protected off it")
}

func save(ctx context.Context, q store.Queries, item wire.JobItem) error {
	if err := check(ctx, q, item); err != nil {
		return err
	}
	others, err := q.JobItems(ctx, item.Project, item.Kind)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(other wire.JobItem) bool { return other.Project != item.Project || other.ID == item.ID })
	if len(others) >= maxItemsOfAKind {
		return problem.New("the project has "+wire.Plural(len(others), labelOf(item.Kind)), "delete some")
	}
	hasTheName := func(other wire.JobItem) bool { return other.Name == item.Name && !other.ForOneJob }
	if !item.ForOneJob && slices.ContainsFunc(others, hasTheName) {
		return problem.Tagged(problem.ErrNameTaken, labelOf(item.Kind)+" "+item.Name+" already exists", "choose another name")
	}
	return q.SaveJobItem(ctx, item)
}

// Delete deletes an item of the project's own, unless a template or an unfinished job needs it.
func (l *Library) Delete(ctx context.Context, project, kind, id string) error {
	return l.images.Edit(ctx, func(q store.Queries) error {
		item, err := findOwn(ctx, q, project, kind, id)
		if err != nil {
			return err
		}
		if item.Flags.IsProtected {
			return refuseProtected(item)
		}
		if err := checkUnused(ctx, q, item); err != nil {
			return err
		}
		return q.DeleteJobItem(ctx, item.ID)
	})
}

// checkUnused lets an upload go before the binary that names it, since Sahara's client deletes them in that order.
func checkUnused(ctx context.Context, q store.Queries, item wire.JobItem) error {
	subject := labelOf(item.Kind) + " " + item.Name
	templates, err := q.JobItems(ctx, "", wire.ItemTemplate)
	if err != nil {
		return err
	}
	for _, template := range templates {
		if slices.Contains(template.Mains, item.ID) || slices.Contains(template.Libs, item.ID) {
			return problem.Tagged(problem.ErrInUse, subject+" is used by a job template of project "+template.Project, "delete that first")
		}
	}
	open, err := q.OpenJobs(ctx, "")
	for _, job := range open {
		if slices.Contains(job.Uploads, item.ID) {
			return problem.Tagged(problem.ErrInUse, subject+" is used by "+job.ID, "wait for that to finish")
		}
	}
	return err
}
