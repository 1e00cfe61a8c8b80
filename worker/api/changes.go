package api

import (
	"context"
	"fmt"

	"caravan/internal/plugin"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// Numbered picks one change of a cluster.
type Numbered struct {
	Named
	Number int    `path:"number" minimum:"1"`
	UID    string `query:"uid" doc:"The cluster's UID, in case its name has been used again"`
}

func (n Numbered) ref() service.ChangeRef {
	return service.ChangeRef{Cluster: n.Name, Number: n.Number, UID: n.UID}
}

func (r routes) changeRoutes() {
	route(r, operation("request-change", "POST /clusters/{name}/changes", wire.RolePlanner,
		"Preview a change of a cluster, or as a member create, change or delete one"),
		func(ctx context.Context, who caller, input *struct {
			Named
			Body wire.ChangeRequest
		}) (wire.ChangeReply, error) {
			return r.Changes.Request(ctx, who, input.Name, input.Body)
		})

	pagedRoute(r, operation("list-changes", "GET /clusters/{name}/changes", wire.RoleReader, "List a cluster's changes, oldest first"),
		func(c wire.Change) string { return fmt.Sprintf("%010d", c.Number) },
		func(ctx context.Context, who caller, input *struct {
			Named
			Page
		}) ([]wire.Change, error) {
			return r.Changes.List(ctx, who, input.Name)
		})

	route(r, operation("get-change", "GET /clusters/{name}/changes/{number}", wire.RoleReader, "Show or follow a change"),
		func(ctx context.Context, who caller, input *struct {
			Numbered
			After int `query:"after" minimum:"0" doc:"Leave out the log up to this sequence number"`
			Wait  int `query:"wait" minimum:"0" maximum:"60" doc:"Seconds to wait for news"`
		}) (wire.ChangeProgress, error) {
			return r.Changes.Follow(ctx, who, input.ref(), input.After, seconds(input.Wait))
		})

	route(r, operation("cancel-change", "POST /clusters/{name}/changes/{number}/cancel", wire.RoleMember,
		"Cancel a change, which then rolls back"),
		func(ctx context.Context, who caller, input *Numbered) (wire.Change, error) {
			return r.Changes.Cancel(ctx, who, input.ref())
		})

	pagedRoute(r, operation("list-pending-changes", "GET /changes", wire.RoleReader, "List the project's changes that have not ended"),
		func(c wire.Change) string { return sortKey(c.Cluster, c.ClusterUID, fmt.Sprintf("%010d", c.Number)) },
		func(ctx context.Context, who caller, _ *Page) ([]wire.Change, error) {
			return r.Changes.Pending(ctx, who)
		})
	route(r, operation("check-changes", "GET /checks/changes", wire.RoleReader,
		"Say whether Temporal is at work on the open changes"),
		func(ctx context.Context, who caller, _ *nothing) ([]plugin.Check, error) {
			return r.Changes.Checks(ctx, who)
		})
}
