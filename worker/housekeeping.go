package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/client"

	"caravan/internal/control/home"
	"caravan/internal/engine/holds"
	"caravan/internal/engine/renewal"
	"caravan/internal/service"
	"caravan/internal/sys/wait"
	"caravan/worker/internal/dispatch"
	"caravan/worker/internal/logs"
)

// every repeats a chore, starting now. Each is safe for several workers to do at once.
func every(ctx context.Context, interval time.Duration, name string, chore func(context.Context) error) {
	for again := true; again; again = wait.Sleep(ctx, interval) {
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("cannot "+name, "error", err)
		}
	}
}

func (c *controlPlane) keepHouse(ctx context.Context) {
	go every(ctx, 10*time.Second, "rotate the log", func(context.Context) error {
		limit := int64(c.settings.Log.Megabytes) << 20
		return logs.Rotate(c.home.Path(home.LogFile), c.home.Path(home.OldLogFile), limit, os.Stdout, os.Stderr)
	})
	go every(ctx, time.Hour, "delete what has expired", func(ctx context.Context) error {
		// A younger upload may be another worker's.
		const abandoned = 24 * time.Hour
		oldest := time.Now().AddDate(0, 0, -c.settings.RetentionDays)
		expireErr := c.store.Expire(ctx, oldest)
		jobsErr := c.engine.Jobs.Expire(ctx, oldest)
		auditErr := c.store.ExpireAudit(ctx, time.Now().AddDate(0, 0, -c.settings.AuditDays))
		return errors.Join(expireErr, jobsErr, auditErr, c.discardSpareFiles(ctx, abandoned))
	})
}

// discardSpareFiles deletes the uploads that have been idle for a time, and the files that no record refers to.
func (c *controlPlane) discardSpareFiles(ctx context.Context, idle time.Duration) error {
	return errors.Join(c.files.DiscardUploads(idle), c.engine.Images.CollectFiles(ctx))
}

func (c *controlPlane) renewCertificates(ctx context.Context, changes *service.Changes) {
	renewer := &renewal.Renewer{Store: c.store, Submitter: service.OnBehalf{Changes: changes, Actor: renewal.Actor}}
	go every(ctx, renewal.Interval, "renew the nodes' certificates", func(ctx context.Context) error { return renewer.Round(ctx, time.Now()) })
}

// wakeHeldChanges is what lets a change notice that another has ended, and what makes up for a signal or a workflow that was lost.
func (c *controlPlane) wakeHeldChanges(ctx context.Context, temporal client.Client) {
	go every(ctx, holds.Interval, "wake the changes that are held", func(ctx context.Context) error {
		due, err := c.engine.Holds.Due(ctx)
		for _, ticket := range due {
			err = errors.Join(err, dispatch.Lifecycles{Temporal: temporal}.Wake(ctx, ticket))
		}
		return err
	})
}
