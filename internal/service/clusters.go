package service

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/engine/audit"
	"caravan/internal/engine/catchup"
	"caravan/internal/engine/fleet"
	"caravan/internal/engine/templates"
	"caravan/internal/engine/views"
	"caravan/internal/engine/watch"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Clusters shows clusters and reaches their nodes. Changes changes them.
type Clusters struct {
	store   *store.Store
	views   *views.Views
	fleets  *fleet.Fleets
	notes   *catchup.Notes
	watcher *watch.Watcher
	library *templates.Library
}

// List returns the clusters of the caller's project, or for an admin those of all projects.
func (c *Clusters) List(ctx context.Context, who Caller, allProjects bool) ([]wire.ClusterSummary, error) {
	project := who.Project
	if allProjects {
		if !who.is(wire.RoleAdmin) {
			return nil, refuse(Forbidden, "only an admin can list the clusters of all projects")
		}
		project = ""
	}
	return c.watcher.Summaries(ctx, project)
}

// Show returns a cluster, and with live its health at this moment.
func (c *Clusters) Show(ctx context.Context, who Caller, name string, live bool) (wire.ClusterView, error) {
	view, err := c.views.Show(ctx, who.cluster(name), live)
	if err != nil {
		return view, err
	}
	view.Cluster = who.viewOfCluster(view.Cluster)
	view.LagsBehind, err = c.library.Lag(ctx, who.Project, view.TemplateCopies)
	return view, err
}

// File returns a revision as a file that applies again; 0 means the current one.
func (c *Clusters) File(ctx context.Context, who Caller, name string, revision int) (cluster.Cluster, error) {
	spec, err := c.views.Spec(ctx, who.cluster(name), revision)
	return who.viewOfCluster(spec), err
}

// FileToEdit returns the fields of a cluster's file, with its revision. It names the cluster's template, so that applying it keeps that.
func (c *Clusters) FileToEdit(ctx context.Context, who Caller, name string) (fields map[string]document.Value, revision int, _ error) {
	if err := who.Require(wire.RolePlanner); err != nil {
		return nil, 0, err
	}
	record, current, err := c.store.FindWithRevision(ctx, who.cluster(name))
	if err != nil {
		return nil, 0, err
	}
	if err := json.Unmarshal([]byte(document.ValueOf(who.viewOfCluster(current.Spec))), &fields); err != nil {
		return nil, 0, err
	}
	if reference := current.Templates.ClusterTemplate(); reference != "" {
		fields["template"] = document.ValueOf(reference)
		// Or else the template's would come back.
		fields["addons"] = cmp.Or(fields["addons"], "[]")
	}
	return fields, record.Revision, nil
}

// Logs returns the ends of the logs of one node, or of all.
func (c *Clusters) Logs(ctx context.Context, who Caller, name, node string, lines int) ([]wire.NodeLog, error) {
	return c.fleets.Logs(ctx, who.cluster(name), node, lines)
}

// FollowLogs returns what the logs have gained since an earlier page, or else begins with their ends.
func (c *Clusters) FollowLogs(ctx context.Context, who Caller, name string, request wire.FollowLogsRequest) (wire.LogPage, error) {
	return c.fleets.FollowLogs(ctx, who.cluster(name), request)
}

// Credentials returns the files that a client needs.
func (c *Clusters) Credentials(ctx context.Context, who Caller, name string, client wire.Client) (map[string]string, error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return nil, err
	}
	if client.Name != "" {
		audit.Note(ctx, "for the client "+client.Name)
	}
	return c.views.Credentials(ctx, who.cluster(name), client)
}

// Exec runs a program on a node, and returns its frames of output, one JSON value a line.
func (c *Clusters) Exec(ctx context.Context, who Caller, name string, request wire.ExecRequest) (io.ReadCloser, error) {
	audit.Note(ctx, "run "+wire.ProgramOf(request.Args)+" on "+cmp.Or(request.Node, "the first node that answers"))
	audit.NoteCommand(ctx, request.Args)
	audit.NoteOverride(ctx, request.Override)
	if len(request.Stdin) > 0 {
		audit.Note(ctx, "with "+wire.Plural(len(request.Stdin), "byte")+" of input")
	}
	if err := who.mayTouch(ctx, c.store, name); err != nil {
		return nil, err
	}
	record, err := c.store.FindCluster(ctx, who.cluster(name))
	if err != nil {
		return nil, err
	}
	if err := who.mayBypassApproval(record, request.Override, "ask for the command with --as-change, or "); err != nil {
		return nil, err
	}
	if err := audit.Save(ctx); err != nil {
		return nil, err
	}
	return c.fleets.Exec(ctx, who.cluster(name), request)
}

// CatchUp brings the records of all clusters up to date from their nodes.
func (c *Clusters) CatchUp(ctx context.Context, who Caller, request wire.CatchUpRequest) ([]wire.CaughtUp, error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return nil, err
	}
	return c.notes.Run(ctx, request, who.Name)
}
