package actions

import (
	"context"

	"caravan/internal/document"
	"caravan/internal/wire"
)

// Jobs takes requests for jobs.
type Jobs interface {
	Submit(ctx context.Context, project string, request wire.JobRequest) (wire.Job, error)
}

const jobParameters = "name? template? script? file? job_template? kind? args? settings? env? timeout? s3?"

// submitJob returns once the job is on record. Its end comes as an event.
func (a *attempt) submitJob(ctx context.Context, args *arguments) error {
	request := wire.JobRequest{
		Key:     Actor + " " + a.ID,
		Cluster: args.text("name"), Template: args.text("template"), JobTemplate: args.text("job_template"), Kind: args.text("kind"),
		Settings: texts(args, "settings"), Env: texts(args, "env"), TimeoutSeconds: args.integer("timeout", 0),
	}
	for _, value := range read[[]document.Value](args, "args", "a list", nil) {
		request.Args = append(request.Args, value.Text())
	}
	if args.has("script") {
		request.Files = append(request.Files, wire.JobFile{Name: "script.sh", Text: args.text("script")})
	}
	if args.has("file") {
		request.Files = append(request.Files, wire.JobFile{URL: args.text("file"), S3: read[*wire.S3Access](args, "s3", "a mapping of text", nil)})
	}
	if err := args.problems.Err(); err != nil {
		return err
	}
	job, err := a.Jobs.Submit(ctx, a.Project, request)
	if err != nil {
		return err
	}
	a.record.Return = document.ValueOf(map[string]any{"cluster": job.Cluster, "job": job.ID})
	return nil
}

func texts(args *arguments, name string) map[string]string {
	values := map[string]string{}
	for key, value := range read[map[string]document.Value](args, name, "a mapping", nil) {
		values[key] = value.Text()
	}
	return values
}
