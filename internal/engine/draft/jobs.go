package draft

import (
	"context"
	"slices"

	"caravan/internal/store"
	"caravan/internal/wire"
)

// showJobs names the unfinished jobs that a change would end, and those that would lose a node or a service which they may use.
func (d *Drafter) showJobs(ctx context.Context, record store.Cluster, request wire.Request, preview *wire.Preview) error {
	endsAll := preview.Deletes || request.Kind == wire.KindStop
	removed := preview.Removed(false)
	if !endsAll && len(removed) == 0 && !restartsServices(preview) {
		return nil
	}
	open, err := d.store.OpenJobs(ctx, record.Project)
	for _, job := range open {
		if job.ClusterUID != record.UID || job.Result != "" {
			continue
		}
		named := job.ID + " (" + job.Files[0] + "), which is " + job.State
		if endsAll || slices.Contains(removed, job.Node) {
			preview.EndsJobs = append(preview.EndsJobs, job.ID)
			preview.Warnings = append(preview.Warnings, "this ends "+named)
		} else if job.NodeID != "" {
			preview.Warnings = append(preview.Warnings, "this may disturb "+named)
		}
	}
	return err
}

func restartsServices(preview *wire.Preview) bool {
	isRestarted := func(service wire.ItemPreview) bool { return service.Action == wire.ActionRestart }
	return slices.ContainsFunc(preview.Nodes, func(node wire.NodePreview) bool { return slices.ContainsFunc(node.Services, isRestarted) })
}
