package store

import (
	"context"
	"slices"
	"time"

	"caravan/internal/plan"
	"caravan/internal/wire"
)

// Change is a change's record.
type Change struct {
	wire.Change

	Request wire.Request `json:"request"`
	// PlanOf is the id of the change whose plan this one carries out: its own, or the stuck one that it retries.
	PlanOf string `json:"plan_of,omitempty"`
	// Reached counts the plan's stages that were begun and not undone.
	Reached int `json:"reached,omitempty"`
	// Furthest counts the stages that were ever begun. All but the last of them were finished.
	Furthest int `json:"furthest,omitempty"`
	// KnownDone counts stages that were finished. It tells of the last one begun only if its undo relies on the nodes' journals.
	KnownDone int `json:"known_done,omitempty"`
	// StoppedBatches are those of a release whose services have been stopped, for the sake of their kept volumes.
	StoppedBatches []string `json:"stopped_batches,omitempty"`
	// Restored marks a change that a restore has ended.
	Restored bool `json:"restored,omitempty"`
	// Own is set when the actor is a part of Caravan.
	Own bool `json:"own,omitempty"`
	// Held is set while the change waits outside the queue.
	Held bool `json:"held,omitempty"`
	// LiftedAt is when its hold was last lifted.
	LiftedAt time.Time `json:"lifted_at,omitzero"`
	// AskedAt is when approval was last asked for. ApprovedInputs are those of the plan that has got it.
	AskedAt        time.Time         `json:"asked_at,omitzero"`
	ApprovedInputs map[string]string `json:"approved_inputs,omitempty"`
	// AskedScripts has a digest of each of the project's ConfigMaps, as they were when the change was first held.
	AskedScripts map[string]string `json:"asked_scripts,omitempty"`
	// LastProgress is the newest line of the change's log.
	LastProgress wire.Progress `json:"last_progress,omitzero"`
	// EndPublished says that the event of the change's end has been sent.
	EndPublished bool `json:"end_told,omitempty"`
}

// Ref names the change's cluster.
func (c Change) Ref() wire.ClusterRef { return wire.ClusterRef{Project: c.Project, Name: c.Cluster} }

// QueuedAt is when the change joined its queue.
func (c Change) QueuedAt() time.Time {
	if c.LiftedAt.IsZero() {
		return c.CreatedAt
	}
	return c.LiftedAt
}

// Change finds a change by id.
func (q Queries) Change(ctx context.Context, id string) (Change, error) {
	return body[Change](ctx, q, `SELECT body FROM changes WHERE id = $1`, id)
}

// ChangeByKey finds the change that a request with an idempotency key made.
func (q Queries) ChangeByKey(ctx context.Context, ref wire.ClusterRef, key string) (Change, error) {
	const query = `SELECT body FROM changes WHERE project = $1 AND cluster_name = $2 AND idempotency_key = $3`
	return body[Change](ctx, q, query, ref.Project, ref.Name, key)
}

// LatestChange finds the newest change of the newest cluster of a name, even a deleted one.
func (q Queries) LatestChange(ctx context.Context, ref wire.ClusterRef) (Change, error) {
	const query = `SELECT body FROM changes WHERE project = $1 AND cluster_name = $2
		ORDER BY created_at DESC, number DESC LIMIT 1`
	return body[Change](ctx, q, query, ref.Project, ref.Name)
}

// Changes lists a cluster's changes, oldest first.
func (q Queries) Changes(ctx context.Context, uid string) ([]Change, error) {
	return bodies[Change](ctx, q, `SELECT body FROM changes WHERE cluster_uid = $1 ORDER BY number`, uid)
}

// PendingChanges lists a cluster's changes that have not ended, also those that are held, oldest first.
func (q Queries) PendingChanges(ctx context.Context, uid string) ([]Change, error) {
	return bodies[Change](ctx, q,
		`SELECT body FROM changes WHERE cluster_uid = $1 AND NOT finished ORDER BY number`, uid)
}

// OpenChanges lists a cluster's queue: the running change, and then the others that are not held, oldest first.
func (q Queries) OpenChanges(ctx context.Context, uid string) ([]Change, error) {
	pending, err := q.PendingChanges(ctx, uid)
	var open []Change
	for _, change := range pending {
		if change.State == wire.StateRunning {
			open = slices.Insert(open, 0, change)
		} else if !change.Held {
			open = append(open, change)
		}
	}
	return open, err
}

// WaitingChanges lists those of a cluster that are held and may yet start, oldest first.
func (q Queries) WaitingChanges(ctx context.Context, uid string) ([]Change, error) {
	pending, err := q.PendingChanges(ctx, uid)
	return slices.DeleteFunc(pending, func(change Change) bool { return change.Waiting == nil }), err
}

// UnfinishedChanges lists a cluster's pending changes, and the one that is stuck.
func (q Queries) UnfinishedChanges(ctx context.Context, record Cluster) ([]Change, error) {
	open, err := q.PendingChanges(ctx, record.UID)
	if err != nil || record.Stuck == "" {
		return open, err
	}
	stuck, err := q.Change(ctx, record.Stuck)
	return append(open, stuck), err
}

// SaveChange inserts or replaces a change's record.
func (q Queries) SaveChange(ctx context.Context, c Change) error {
	return q.exec(ctx, `INSERT INTO changes
		(id, cluster_uid, project, cluster_name, number, idempotency_key, created_at, finished, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (id) DO UPDATE SET finished = excluded.finished, body = excluded.body`,
		c.ID, c.ClusterUID, c.Project, c.Cluster, c.Number, c.Request.Key,
		c.CreatedAt.UnixMicro(), c.Finished(), encode(c))
}

// Plan reads a change's plan.
func (q Queries) Plan(ctx context.Context, changeID string) (*plan.Plan, error) {
	return body[*plan.Plan](ctx, q, `SELECT body FROM plans WHERE change_id = $1`, changeID)
}

// SavePlan inserts or replaces a change's plan.
func (q Queries) SavePlan(ctx context.Context, c Change, p *plan.Plan) error {
	return q.exec(ctx, `INSERT INTO plans (change_id, cluster_uid, body) VALUES ($1, $2, $3)
		ON CONFLICT (change_id) DO UPDATE SET body = excluded.body`, c.ID, c.ClusterUID, encode(p))
}

// DeletePlans deletes all of a cluster's plans but one.
func (q Queries) DeletePlans(ctx context.Context, uid, except string) error {
	return q.exec(ctx, `DELETE FROM plans WHERE cluster_uid = $1 AND change_id <> $2`, uid, except)
}

// AddProgress appends a line to a change's log.
func (q Queries) AddProgress(ctx context.Context, changeID string, line wire.Progress) error {
	return q.exec(ctx, `INSERT INTO progress (change_id, sequence, body) VALUES ($1, $2, $3)`,
		changeID, line.Sequence, encode(line))
}

// Progress reads a change's log after a sequence number.
func (q Queries) Progress(ctx context.Context, changeID string, after int) ([]wire.Progress, error) {
	const query = `SELECT body FROM progress WHERE change_id = $1 AND sequence > $2 ORDER BY sequence`
	return bodies[wire.Progress](ctx, q, query, changeID, after)
}

// IsStuckByRestore reports whether a cluster waits on a change that was open in a backup, and that may have gone on after it.
func (q Queries) IsStuckByRestore(ctx context.Context, record Cluster) (bool, error) {
	if record.Stuck == "" {
		return false, nil
	}
	stuck, err := q.Change(ctx, record.Stuck)
	return stuck.Restored, err
}
