package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/wire"
)

// Cluster is a cluster's record. Its definition is in its revisions.
type Cluster struct {
	wire.ClusterSummary
	Provider string           `json:"provider,omitempty"`
	Ordinals cluster.Ordinals `json:"ordinals"`
	// Policy is that of the current revision.
	Policy *cluster.Policy `json:"policy,omitempty"`
	// LastChange is the number of the newest change.
	LastChange int `json:"last_change"`
	// UnconfirmedRevision is one that a restore has put in place, and that no node has vouched for since.
	UnconfirmedRevision int `json:"unconfirmed_revision,omitempty"`
	// Stuck is the id of a change that was neither finished nor undone.
	Stuck string `json:"stuck,omitempty"`
}

// Ref names the cluster.
func (c Cluster) Ref() wire.ClusterRef { return wire.ClusterRef{Project: c.Project, Name: c.Name} }

// Cluster finds a cluster by name.
func (q Queries) Cluster(ctx context.Context, ref wire.ClusterRef) (Cluster, error) {
	return body[Cluster](ctx, q, `SELECT body FROM clusters WHERE project = $1 AND name = $2`, ref.Project, ref.Name)
}

// ClusterByUID finds a cluster by its UID.
func (q Queries) ClusterByUID(ctx context.Context, uid string) (Cluster, error) {
	return body[Cluster](ctx, q, `SELECT body FROM clusters WHERE uid = $1`, uid)
}

// Clusters lists a project's clusters, or with "" those of all projects.
func (q Queries) Clusters(ctx context.Context, project string) ([]Cluster, error) {
	clusters, err := bodies[Cluster](ctx, q, `SELECT body FROM clusters WHERE project = $1 OR $1 = ''`, project)
	// Lists are sorted here, because the two databases collate differently.
	slices.SortFunc(clusters, func(a, b Cluster) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Name, b.Name))
	})
	return clusters, err
}

// SaveCluster inserts or replaces a cluster's record.
func (q Queries) SaveCluster(ctx context.Context, c Cluster) error {
	c.UpdatedAt = time.Now().UTC()
	return q.exec(ctx, `INSERT INTO clusters (uid, project, name, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (uid) DO UPDATE SET body = excluded.body`, c.UID, c.Project, c.Name, encode(c))
}

// DeleteCluster deletes a cluster with all that belongs to it, except the record of its changes.
func (q Queries) DeleteCluster(ctx context.Context, uid string) error {
	if err := q.DeleteSecrets(ctx, uid); err != nil {
		return err
	}
	return q.exec(ctx, `DELETE FROM clusters WHERE uid = $1`, uid)
}

// Revision reads a revision. Revision 0 is the draft of a cluster that has not been created yet.
func (q Queries) Revision(ctx context.Context, uid string, number int) (plan.Revision, error) {
	return body[plan.Revision](ctx, q, `SELECT body FROM revisions WHERE cluster_uid = $1 AND number = $2`, uid, number)
}

// SaveRevision inserts or replaces a cluster's newest revision.
func (q Queries) SaveRevision(ctx context.Context, uid string, revision plan.Revision) error {
	err := q.exec(ctx, `INSERT INTO revisions (cluster_uid, number, body) VALUES ($1, $2, $3)
		ON CONFLICT (cluster_uid, number) DO UPDATE SET body = excluded.body`, uid, revision.Number, encode(revision))
	if err != nil || revision.Number == 0 {
		return err
	}
	if err := q.NoteNamed(ctx, uid, slices.Collect(maps.Keys(revision.Links))); err != nil {
		return err
	}
	if revision.Stopped {
		// Its data does not change, and none can be taken. The schedule begins anew with the start.
		return q.saveBackupPolicy(ctx, uid, nil)
	}
	return q.saveBackupPolicy(ctx, uid, revision.Spec.Backup)
}

// SavedLogs returns the logs of the nodes that the cluster's last rollback released.
func (q Queries) SavedLogs(ctx context.Context, uid string) ([]wire.NodeLog, error) {
	logs, err := body[[]wire.NodeLog](ctx, q, `SELECT body FROM saved_logs WHERE cluster_uid = $1`, uid)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return logs, err
}

// SaveLogs replaces a cluster's saved logs.
func (q Queries) SaveLogs(ctx context.Context, uid string, logs []wire.NodeLog) error {
	return q.exec(ctx, `INSERT INTO saved_logs (cluster_uid, body) VALUES ($1, $2)
		ON CONFLICT (cluster_uid) DO UPDATE SET body = excluded.body`, uid, encode(logs))
}
