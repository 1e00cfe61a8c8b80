package service

import (
	"context"
	"io"
	"slices"

	"caravan/internal/engine/audit"
	"caravan/internal/engine/joblibrary"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// JobLibrary keeps what jobs are made of. No credential ever leaves it.
type JobLibrary struct {
	store   *store.Store
	library *joblibrary.Library
}

// List returns the items of a kind, or with "" of all, that the caller's project may use.
func (l *JobLibrary) List(ctx context.Context, who Caller, kind string) ([]wire.JobItem, error) {
	items, err := l.store.JobItems(ctx, who.Project, kind)
	return slices.DeleteFunc(items, func(item wire.JobItem) bool { return item.ForOneJob }), err
}

// Show finds an item by its id or its name.
func (l *JobLibrary) Show(ctx context.Context, who Caller, kind, reference string) (wire.JobItem, error) {
	return withoutCredentials(l.library.Find(ctx, who.Project, kind, reference))
}

func withoutCredentials(item wire.JobItem, err error) (wire.JobItem, error) {
	item.Credentials = nil
	return item, err
}

// Add stores a binary, a template or a source.
func (l *JobLibrary) Add(ctx context.Context, who Caller, item wire.JobItem) (wire.JobItem, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return wire.JobItem{}, err
	}
	audit.Note(ctx, "of the kind "+item.Kind, item.Name)
	item.Project = who.Project
	return withoutCredentials(l.library.Add(ctx, item))
}

// Upload stores a file.
func (l *JobLibrary) Upload(ctx context.Context, who Caller, name string, forOneJob bool, content io.Reader) (wire.JobItem, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return wire.JobItem{}, err
	}
	return l.library.Upload(ctx, wire.JobItem{Project: who.Project, Name: name, ForOneJob: forOneJob}, content)
}

// Edit changes an item.
func (l *JobLibrary) Edit(ctx context.Context, who Caller, kind, id string, edit func(*wire.JobItem)) (wire.JobItem, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return wire.JobItem{}, err
	}
	return withoutCredentials(l.library.Edit(ctx, who.Project, kind, id, edit))
}

// Delete deletes an item.
func (l *JobLibrary) Delete(ctx context.Context, who Caller, kind, id string) error {
	if err := who.Require(wire.RoleMember); err != nil {
		return err
	}
	return l.library.Delete(ctx, who.Project, kind, id)
}

// Download reads the file of an upload or a binary.
func (l *JobLibrary) Download(ctx context.Context, who Caller, kind, id string) (io.ReadCloser, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	item, err := l.library.Find(ctx, who.Project, kind, id)
	if err != nil {
		return nil, err
	}
	file, err := l.library.FileOf(ctx, item)
	if err != nil {
		return nil, err
	}
	return l.library.Open(ctx, file, 0)
}
