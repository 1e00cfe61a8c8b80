package starter

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/sys/shell"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

func (a *app) jobCommand() *cobra.Command {
	return group("job", "Run programs on clusters",
		a.jobSubmitCommand(), a.jobListCommand(), a.jobShowCommand(), a.jobLogsCommand(), a.jobCancelCommand(),
		a.deleteCommand("delete ID", "Delete a job with its output, after cancelling it if need be", "/jobs", "%s is deleted."),
		a.jobLibraryCommand())
}

func (a *app) onJob(use, short string, action func(ctx context.Context, id string) error) *cobra.Command {
	run := func(ctx context.Context, args []string) error { return action(ctx, args[0]) }
	return a.completing("/jobs", a.command(use+" ID", short, cobra.ExactArgs(1), run))
}

func (a *app) jobListCommand() *cobra.Command {
	var query wire.JobQuery
	run := func(ctx context.Context, args []string) error {
		list, err := get[[]wire.Job](ctx, a, "/jobs?cluster=%s&before=%s&limit=%d", argOr(args, 0, ""), query.Before, query.Limit)
		if err != nil {
			return err
		}
		rows := newTable("ID", "CLUSTER", "KIND", "FILE", "SUBMITTED", "BY", "STATE", "EXIT")
		return showList(a, list, rows, func(job wire.Job) []any {
			return []any{job.ID, job.Cluster, job.Kind, job.Files[0], job.CreatedAt, job.Actor, job.State, exitCodeText(job)}
		})
	}
	command := a.command("list [CLUSTER]", "List jobs, newest first, also those of deleted clusters", cobra.MaximumNArgs(1), run)
	command.Flags().IntVarP(&query.Limit, "limit", "n", 100, "list at most so many")
	command.Flags().StringVar(&query.Before, "before", "", "list those that are older than the job with this `id`")
	return a.completing("/clusters", command)
}

func exitCodeText(job wire.Job) string {
	if job.ExitCode == nil {
		return ""
	}
	return strconv.Itoa(*job.ExitCode)
}

func (a *app) jobShowCommand() *cobra.Command {
	return a.onJob("show", "Show a job", func(ctx context.Context, id string) error {
		job, err := get[wire.Job](ctx, a, "/jobs/%s", id)
		if err != nil {
			return err
		}
		return a.show(job, func() { a.describeJob(job) })
	})
}

func (a *app) describeJob(job wire.Job) {
	line := func(label, value string) {
		if value != "" {
			a.say("%-11s %s", label+":", value)
		}
	}
	moment := func(label string, at time.Time) {
		if !at.IsZero() {
			line(label, cellText(at))
		}
	}
	line("Job", job.ID+", submitted by "+job.Actor)
	line("State", job.State)
	line("Now", job.Activity)
	line("Reason", cmp.Or(job.Reason, job.Cancellation))
	line("Exit code", exitCodeText(job))
	line("Left over", job.Leftover)
	line("Cluster", job.Cluster)
	line("Template", job.Template)
	line("Node", job.Node)
	line("Kind", job.Kind)
	line("Files", strings.Join(job.Files, ", "))
	line("Arguments", shell.Join(job.Args))
	for _, name := range slices.Sorted(maps.Keys(job.Settings)) {
		line("Setting", name+"="+job.Settings[name])
	}
	for _, name := range slices.Sorted(maps.Keys(job.Env)) {
		line("Variable", name+"="+job.Env[name])
	}
	line("Time-out", (time.Duration(job.TimeoutSeconds) * time.Second).String())
	moment("Submitted", job.CreatedAt)
	moment("Started", job.StartedAt)
	moment("Finished", job.FinishedAt)
	line("Workflow", job.UIURL)
}

func (a *app) jobLogsCommand() *cobra.Command {
	var follow bool
	command := a.onJob("logs", "Print a job's output", func(ctx context.Context, id string) error {
		if follow {
			return a.followJob(ctx, id)
		}
		printer := a.newJobPrinter()
		for {
			progress, err := get[wire.JobProgress](ctx, a, "/jobs/%s/output?after=%d", id, printer.after)
			if err != nil {
				return err
			}
			if len(progress.Pieces) == 0 {
				return a.showIfJSON(printer.result(progress.Job))
			}
			printer.print(progress.Pieces)
		}
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the job is finished, and exit as it did")
	return command
}

func (a *app) jobCancelCommand() *cobra.Command {
	var detach bool
	command := a.onJob("cancel", "Stop a job, and delete its cluster if that was made for it", func(ctx context.Context, id string) error {
		job, err := call[wire.Job](ctx, a, http.MethodPost, client.Path("/jobs/%s/cancel", id), nil)
		if err != nil {
			return err
		}
		if detach {
			return a.show(job, func() { a.say("%s is being cancelled.", id) })
		}
		for !job.Finished() {
			progress, err := poll[wire.JobProgress](ctx, a, "/jobs/%s/output?after=%d&wait=30", id, math.MaxInt32)
			if err != nil {
				return err
			}
			if progress.Job.Activity != job.Activity && progress.Job.Activity != "" {
				a.note("%s: %s", id, progress.Job.Activity)
			}
			job = progress.Job
		}
		a.reportJob(job)
		if job.State == wire.JobError || job.Leftover != "" {
			return a.showEnded(job, exitStatus(exitNotUndone))
		}
		return a.showIfJSON(job)
	})
	detachFlag(command, &detach)
	return command
}

func (a *app) jobLibraryCommand() *cobra.Command {
	run := func(ctx context.Context, _ []string) error {
		items, err := get[[]wire.JobItem](ctx, a, "/job-library")
		if err != nil {
			return err
		}
		return showList(a, items, newTable("NAME", "KIND", "TYPE", "URL", "ID"), func(item wire.JobItem) []any {
			return []any{item.Name, item.Kind, item.Type, item.URL, item.ID}
		})
	}
	return a.command("library", "List the job templates, binaries and data sources that Sahara's API has stored", cobra.NoArgs, run)
}
