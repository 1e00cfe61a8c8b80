package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/engine/changes"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

const (
	// pause is the time between two looks at a job that waits, or that writes without a break.
	pause = 200 * time.Millisecond

	whyDeleted = "its cluster was deleted"
)

// reasonToStop returns the job's cluster and what is being done to it, unless the job has to stop.
func (j *Jobs) reasonToStop(ctx context.Context, job store.Job) (why string, record store.Cluster, open []store.Change, err error) {
	record, err = j.store.ClusterByUID(ctx, job.ClusterUID)
	if errors.Is(err, store.ErrNotFound) {
		return cmp.Or(job.Cancellation, whyDeleted), record, nil, nil
	}
	if err != nil {
		return "", record, nil, err
	}
	open, err = j.store.OpenChanges(ctx, record.UID)
	if changes.AnyDeletes(open) {
		return cmp.Or(job.Cancellation, whyDeleted), record, open, err
	}
	if record.Status == wire.StatusStopped && job.NodeID != "" {
		return cmp.Or(job.Cancellation, "its cluster was stopped"), record, open, err
	}
	return job.Cancellation, record, open, err
}

// place gives a job its node, once the cluster is at rest.
func (j *Jobs) place(ctx context.Context, job store.Job, kind plugin.JobKind) error {
	why, record, open, err := j.reasonToStop(ctx, job)
	switch {
	case err != nil:
		return err
	case why != "":
		return j.conclude(ctx, job.ID, wire.JobCancelled, why)
	case len(open) > 0:
		wait.Sleep(ctx, pause)
		return j.tell(ctx, job, fmt.Sprintf("waiting for change %d of cluster %s", open[0].Number, record.Name))
	}
	node, err := j.chooseNode(ctx, record, kind)
	if err != nil {
		return err
	}
	_, err = j.edit(ctx, job.ID, func(_ store.Queries, job *store.Job) error {
		if job.NodeID == "" {
			job.Node = node.Name
			job.NodeID = node.ID
			job.PlacedAt = time.Now().UTC()
			job.Activity = "sending the files to " + node.Name
		}
		return nil
	})
	return err
}

func (j *Jobs) chooseNode(ctx context.Context, record store.Cluster, kind plugin.JobKind) (store.Node, error) {
	if record.Revision == 0 {
		return store.Node{}, problem.New("cluster "+record.Name+" has not been created", "")
	}
	revision, err := j.store.CurrentRevision(ctx, record)
	if err != nil {
		return store.Node{}, err
	}
	if err := revision.RefuseIfStopped("a job"); err != nil {
		return store.Node{}, err
	}
	candidates := revision.ExecNodes()
	if kind.Process != "" {
		candidates = cluster.Names(revision.Cluster.Running(kind.Process))
	}
	nodes, err := j.fleets.OpenToLook(ctx, record.UID)
	if err != nil {
		return store.Node{}, err
	}
	name, err := nodes.FirstToAnswer(ctx, "", candidates)
	if err != nil && len(candidates) > 0 {
		name, err = nodes.FirstToAnswer(ctx, "", slices.Concat(nodes.Wake(ctx, candidates), candidates[:1]))
	}
	if err != nil {
		return store.Node{}, problem.New("no node can run it: "+err.Error(), "see `caravan cluster show "+record.Name+"`")
	}
	return nodes.Nodes[name], nil
}
