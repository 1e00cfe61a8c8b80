package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/wire"
)

// Backup is the record of a backup of a cluster's data.
type Backup struct {
	wire.ClusterBackup
	Provider string `json:"provider,omitempty"`
	// File holds the data, or is being written. Litter lists the files of earlier attempts that may still exist.
	File   string   `json:"file,omitempty"`
	Litter []string `json:"litter,omitempty"`
	// StoredBytes is the size of File.
	StoredBytes int64 `json:"stored_bytes,omitempty"`
	// Sealed holds the key of File, and what is known of the cluster.
	Sealed []byte `json:"sealed,omitempty"`
	// WorkflowID is that of the backup, and TrialWorkflowID that of its newest verification.
	WorkflowID      string    `json:"workflow_id,omitempty"`
	TrialWorkflowID string    `json:"trial_workflow_id,omitempty"`
	UpdatedAt       time.Time `json:"updated_at"`
}

// Ref names the cluster that the backup belongs to.
func (b Backup) Ref() wire.ClusterRef { return wire.ClusterRef{Project: b.Project, Name: b.Cluster} }

// Backup finds a backup by its id.
func (q Queries) Backup(ctx context.Context, id string) (Backup, error) {
	return body[Backup](ctx, q, `SELECT body FROM backups WHERE id = $1`, id)
}

// Backups lists those of a cluster's name, or with "" those of the whole project, oldest first.
func (q Queries) Backups(ctx context.Context, ref wire.ClusterRef) ([]Backup, error) {
	return bodies[Backup](ctx, q, `SELECT body FROM backups WHERE project = $1 AND (cluster = $2 OR $2 = '') ORDER BY created_at`,
		ref.Project, ref.Name)
}

// AllBackups lists those of all projects.
func (q Queries) AllBackups(ctx context.Context) ([]Backup, error) {
	return bodies[Backup](ctx, q, `SELECT body FROM backups`)
}

// NewestBackups lists up to so many of a cluster's name, newest first.
func (q Queries) NewestBackups(ctx context.Context, ref wire.ClusterRef, limit int) ([]Backup, error) {
	return bodies[Backup](ctx, q, `SELECT body FROM backups WHERE project = $1 AND cluster = $2 ORDER BY created_at DESC LIMIT $3`,
		ref.Project, ref.Name, limit)
}

// BusyBackups lists those that are being taken or verified.
func (q Queries) BusyBackups(ctx context.Context) ([]Backup, error) {
	return bodies[Backup](ctx, q, `SELECT body FROM backups WHERE busy`)
}

// SaveBackup inserts or replaces a backup's record.
func (q Queries) SaveBackup(ctx context.Context, b Backup) error {
	b.UpdatedAt = time.Now().UTC()
	return q.exec(ctx, `INSERT INTO backups (id, project, cluster, created_at, busy, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET created_at = excluded.created_at, busy = excluded.busy, body = excluded.body`,
		b.ID, b.Project, b.Cluster, b.CreatedAt.UnixMicro(), b.IsBusy(), encode(b))
}

// DeleteBackup deletes a backup's record.
func (q Queries) DeleteBackup(ctx context.Context, id string) error {
	return q.exec(ctx, `DELETE FROM backups WHERE id = $1`, id)
}

// BackupPolicy is that of a cluster's current revision.
type BackupPolicy struct {
	cluster.BackupPolicy
	Cluster wire.ClusterRef
	// Since is when the cluster got this policy.
	Since time.Time
}

// BackupPolicies lists that of the cluster with a UID, or with "" those of all clusters that have one.
func (q Queries) BackupPolicies(ctx context.Context, uid string) (policies []BackupPolicy, _ error) {
	const query = `SELECT c.project, c.name, p.since, p.body FROM backup_policies p JOIN clusters c ON c.uid = p.cluster_uid
		WHERE c.uid = $1 OR $1 = ''`
	err := q.each(ctx, query, []any{uid}, func(rows *sql.Rows) error {
		var policy BackupPolicy
		var since int64
		var encoded []byte
		if err := rows.Scan(&policy.Cluster.Project, &policy.Cluster.Name, &since, &encoded); err != nil {
			return err
		}
		policy.Since = time.Unix(since, 0)
		err := json.Unmarshal(encoded, &policy.BackupPolicy)
		policies = append(policies, policy)
		return err
	})
	return policies, err
}

func (q Queries) saveBackupPolicy(ctx context.Context, uid string, policy *cluster.BackupPolicy) error {
	if policy == nil {
		return q.exec(ctx, `DELETE FROM backup_policies WHERE cluster_uid = $1`, uid)
	}
	return q.exec(ctx, `INSERT INTO backup_policies (cluster_uid, since, body) VALUES ($1, $2, $3)
		ON CONFLICT (cluster_uid) DO UPDATE SET body = excluded.body, since = excluded.since
		WHERE backup_policies.body <> excluded.body`, uid, time.Now().Unix(), encode(policy))
}
