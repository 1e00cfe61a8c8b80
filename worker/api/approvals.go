package api

import (
	"context"

	"caravan/internal/wire"
)

func (r routes) approvalRoutes() {
	const change = "/clusters/{name}/changes/{number}"
	route(r, operation("get-change-plan", "GET "+change+"/plan", wire.RolePlanner, "Say what a held change would do if it started now"),
		func(ctx context.Context, who caller, input *Numbered) (wire.PendingPlan, error) {
			return r.Changes.Plan(ctx, who, input.ref())
		})
	route(r, operation("approve-change", "POST "+change+"/approve", wire.RoleMember,
		"Approve the plan of another token's change, or as an admin override the policy"),
		func(ctx context.Context, who caller, input *struct {
			Numbered
			Body wire.ApprovalRequest
		}) (wire.Change, error) {
			return r.Changes.Approve(ctx, who, input.ref(), input.Body)
		})
	route(r, operation("reject-change", "POST "+change+"/reject", wire.RoleMember, "Reject a held change"),
		func(ctx context.Context, who caller, input *struct {
			Numbered
			Body wire.RejectionRequest
		}) (wire.Change, error) {
			return r.Changes.Reject(ctx, who, input.ref(), input.Body)
		})
}
