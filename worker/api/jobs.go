package api

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"caravan/internal/wire"
)

// JobID picks one job.
type JobID struct {
	ID string `path:"id"`
}

// jobUpload has its body as a stream, which huma would otherwise read whole.
type jobUpload struct {
	Named
	data io.Reader
}

// Resolve implements huma.Resolver.
func (u *jobUpload) Resolve(ctx huma.Context) []error {
	u.data = ctx.BodyReader()
	return nil
}

func (r routes) jobRoutes() {
	route(r, operation("upload-job-file", "POST /job-files/{name}", wire.RoleMember, "Store the body as a file for one job"),
		func(ctx context.Context, who caller, input *jobUpload) (wire.JobItem, error) {
			return r.JobLibrary.Upload(ctx, who, input.Name, true, input.data)
		})
	route(r, operation("submit-job", "POST /jobs", wire.RoleMember, "Start a job"),
		func(ctx context.Context, who caller, input *struct{ Body wire.JobRequest }) (wire.JobReply, error) {
			return r.Jobs.Submit(ctx, who, input.Body)
		})
	route(r, operation("list-jobs", "GET /jobs", wire.RoleReader, "List jobs, newest first"),
		func(ctx context.Context, who caller, input *wire.JobQuery) ([]wire.Job, error) {
			return r.Jobs.List(ctx, who, *input)
		})
	route(r, operation("get-job", "GET /jobs/{id}", wire.RoleReader, "Show a job"),
		func(ctx context.Context, who caller, input *JobID) (wire.Job, error) {
			return r.Jobs.Show(ctx, who, input.ID)
		})
	route(r, operation("follow-job", "GET /jobs/{id}/output", wire.RoleReader, "Show a job with the next pieces of its output"),
		func(ctx context.Context, who caller, input *struct {
			JobID
			After int `query:"after" minimum:"0" doc:"The sequence number of the last piece that the caller has"`
			Wait  int `query:"wait" minimum:"0" maximum:"60" doc:"Seconds to wait for news"`
		}) (wire.JobProgress, error) {
			return r.Jobs.Follow(ctx, who, input.ID, input.After, seconds(input.Wait))
		})
	route(r, operation("cancel-job", "POST /jobs/{id}/cancel", wire.RoleMember, "Have a job stopped"),
		func(ctx context.Context, who caller, input *JobID) (wire.Job, error) {
			return r.Jobs.Cancel(ctx, who, input.ID)
		})
	route(r, operation("delete-job", "DELETE /jobs/{id}", wire.RoleMember, "Delete a job with its output, after cancelling it if need be"),
		func(ctx context.Context, who caller, input *JobID) (nothing, error) {
			return nothing{}, r.Jobs.Delete(ctx, who, input.ID)
		})
	route(r, operation("list-job-library", "GET /job-library", wire.RoleReader, "List job templates, binaries, uploads and data sources"),
		func(ctx context.Context, who caller, _ *nothing) ([]wire.JobItem, error) {
			return r.JobLibrary.List(ctx, who, "")
		})
}
