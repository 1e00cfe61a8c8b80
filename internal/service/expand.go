package service

import (
	"context"
	"errors"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// isCopy reports whether a request leaves it to a backup to say what the new cluster is like.
func isCopy(asked wire.ChangeRequest) bool {
	return wire.KindOf(asked.Kind).MustBeNew && asked.Backup != "" && asked.Cluster == nil && asked.Template == ""
}

// expand settles which backup is meant, and turns a create from a template or a backup into an ordinary one.
func (c *Changes) expand(ctx context.Context, ref wire.ClusterRef, asked wire.ChangeRequest) (wire.Request, error) {
	request := asked.Request
	// Only Caravan itself may skip the project's scripts.
	request.Trial = false
	// Nor may a caller have a change wait for whichever other.
	request.After = nil
	request.Heals, request.Set = false, ""
	if request.Backup != "" {
		if err := c.expandBackup(ctx, ref, &request, isCopy(asked)); err != nil {
			return request, err
		}
	}
	if asked.Template == "" {
		return request, nil
	}
	catalogue, err := c.library.Catalogue(ctx)
	if err != nil {
		return request, err
	}
	file := template.ClusterFile{Template: asked.Template, Definition: template.Definition{Name: ref.Name}}
	expansion, problems := file.Expand(nil, catalogue.Finder(ref.Project))
	if len(problems) > 0 {
		return request, problems
	}
	err = define(&request, &expansion.Cluster, expansion.Copies)
	return request, err
}

func (c *Changes) expandBackup(ctx context.Context, ref wire.ClusterRef, request *wire.Request, isCopy bool) error {
	backup, err := c.findBackup(ctx, ref, *request)
	if err != nil {
		return err
	}
	request.Backup = backup.ID
	if isCopy {
		copied, err := c.backups.Copy(backup, ref.Name)
		if err != nil {
			return err
		}
		return define(request, copied.Cluster, copied.Templates)
	}
	if _, err := c.store.Cluster(ctx, ref); errors.Is(err, store.ErrNotFound) && wire.KindOf(request.Kind).ReplacesData() {
		return problem.New("there is no cluster "+problem.Quote(ref.Name)+" to restore in place",
			"bring it back with `caravan cluster create NAME --from-backup "+backup.ID+"`")
	}
	return nil
}

func (c *Changes) findBackup(ctx context.Context, ref wire.ClusterRef, request wire.Request) (store.Backup, error) {
	// A time that cannot be read is refused with the plan.
	if moment, _ := wire.ParsePointInTime(request.PointInTime); request.Backup == wire.LatestBackup && !moment.IsZero() {
		return c.backups.Before(ctx, ref, moment)
	}
	return c.backups.Find(ctx, ref, request.Backup)
}

// define gives a request its cluster, with the counts that it asks for.
func define(request *wire.Request, definition *cluster.Cluster, templates template.Copies) error {
	problems := definition.Resize(request.Counts)
	request.Cluster = definition
	request.Templates = templates
	request.Counts = nil
	return problems.Err()
}
