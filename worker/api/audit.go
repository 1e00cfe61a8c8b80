package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"caravan/internal/service"
	"caravan/internal/wire"
	"caravan/worker/api/sahara"
)

func (r routes) auditRoutes() {
	route(r, operation("list-audit-entries", "GET /audit", wire.RoleReader, "List who has done what, newest first"),
		func(ctx context.Context, who caller, input *wire.AuditQuery) ([]wire.AuditEntry, error) {
			return r.Audit.List(ctx, who, *input)
		})
}

// isAudited goes by the method, so that a new route is covered unless it is named here.
func isAudited(method, action string) bool {
	if method == http.MethodGet {
		return slices.Contains([]string{"get-cluster-credentials", "download-backup", sahara.CancelJob, sahara.DownloadBinary}, action)
	}
	// Events have a log of their own, and the others only read.
	return !slices.Contains([]string{"send-events", "follow-cluster-logs", "convert"}, action)
}

// audit comes before the check of the role, so that a call that is turned away is on record too.
func (r routes) audit(ctx huma.Context, next func(huma.Context)) {
	call := service.Call{Action: ctx.Operation().OperationID, Target: cmp.Or(ctx.Param("name"), ctx.Param("id")), From: ctx.RemoteAddr()}
	err := r.record(ctx.Context(), ctx.Method(), call, func(recording context.Context) int {
		next(huma.WithContext(ctx, recording))
		return ctx.Status()
	})
	if err != nil {
		failure := explain(err)
		_ = huma.WriteErr(r.api, ctx, failure.Status, failure.Message)
	}
}

// record serves a call, and puts it in the audit log if it belongs there. Serving returns the HTTP status.
func (r routes) record(ctx context.Context, method string, call service.Call, serve func(context.Context) int) error {
	if !isAudited(method, call.Action) {
		serve(ctx)
		return nil
	}
	return r.Audit.Record(ctx, callerOf(ctx), call, func(recording context.Context) string { return wire.OutcomeOf(serve(recording)) })
}
