package dashboard

import (
	"caravan/internal/service"
	"caravan/internal/sys/shell"
	"caravan/internal/wire"
)

func (v *visit) listJobs(cluster string, values data) error {
	jobs, err := v.Jobs.List(v.ctx, v.who, wire.JobQuery{Cluster: cluster, Before: v.query("before"), Limit: rowsOnPage})
	values["Jobs"] = jobs
	values["Older"] = ""
	if len(jobs) == rowsOnPage {
		values["Older"] = v.with("before", jobs[len(jobs)-1].ID)
	}
	return err
}

func (v *visit) jobs() (page, error) {
	values := data{}
	return page{template: "jobs", section: "jobs", title: "Jobs", every: regularly, data: values}, v.listJobs("", values)
}

func (v *visit) clusterJobs() (page, error) {
	return v.onCluster("jobs", regularly, func(_ service.Standing, values data) error { return v.listJobs(v.name(), values) })
}

func (v *visit) job() (page, error) {
	var progress wire.JobProgress
	for hasMore := true; hasMore; hasMore = len(progress.Pieces) > 0 && progress.Job.Finished() {
		var err error
		if progress, err = v.Jobs.Follow(v.ctx, v.who, v.r.PathValue("id"), int(v.tail.position), 0); err != nil {
			return page{}, err
		}
		for _, piece := range progress.Pieces {
			v.tail.add(piece.Stream, string(piece.Data), false)
			v.tail.position = int64(piece.Sequence)
		}
	}
	job := progress.Job
	// A cluster that is gone has no provider, and then only an admin is offered the button.
	standing, _ := v.Clusters.Glance(v.ctx, v.who, job.Cluster)
	mayCancel := v.who.MayChange(standing.Provider) && !job.Finished() && job.Cancellation == "" && !job.Flags.IsProtected
	return page{template: "job", section: "jobs", title: job.ID, every: regularly, data: data{
		"Job": job, "Lines": v.tail.lines, "IsCut": v.tail.isCut, "MayCancel": mayCancel,
		"HasCluster": standing.UID == job.ClusterUID && job.ClusterUID != "",
		"Arguments":  shell.Join(job.Args),
	}}, nil
}

func (v *visit) cancelJob() (page, error) {
	job, err := v.Jobs.Cancel(v.ctx, v.who, v.r.PathValue("id"))
	return v.goTo("jobs/" + job.ID), err
}
