package draft

import (
	"context"
	"slices"

	"caravan/internal/store"
	"caravan/internal/wire"
)

// showJobs names the unfinished jobs that a change would end, by deleting their cluster or removing their node.
func (d *Drafter) showJobs(ctx context.Context, record store.Cluster, preview *wire.Preview) error {
	removed := preview.Removed(false)
	if !preview.Deletes && len(removed) == 0 {
		return nil
	}
	open, err := d.store.OpenJobs(ctx, record.Project)
	for _, job := range open {
		if job.ClusterUID == record.UID && job.Result == "" && (preview.Deletes || slices.Contains(removed, job.Node)) {
			preview.EndsJobs = append(preview.EndsJobs, job.ID)
			preview.Warnings = append(preview.Warnings, "this ends "+job.ID+" ("+job.Files[0]+"), which is "+job.State)
		}
	}
	return err
}
