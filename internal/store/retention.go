package store

import (
	"context"
	"time"
)

// Expire deletes the logs of finished changes from before a time, and for deleted clusters those changes too.
// A change that is stuck still has its plan, and keeps its logs. Finished deliveries of notices go too.
func (s *Store) Expire(ctx context.Context, before time.Time) error {
	const old = `FROM changes c WHERE c.finished AND c.created_at < $1 AND c.id NOT IN (SELECT change_id FROM plans)`
	return s.Write(ctx, "retention", func(q Queries) error {
		for _, statement := range []string{
			`DELETE FROM progress WHERE change_id IN (SELECT c.id ` + old + `)`,
			`DELETE FROM plan_summaries WHERE change_id IN (SELECT c.id ` + old + `)`,
			`DELETE FROM script_logs WHERE (cluster_uid, change_number) IN (SELECT c.cluster_uid, c.number ` + old + `)`,
			// Saved logs do not say which change they are from.
			`DELETE FROM saved_logs WHERE cluster_uid NOT IN (SELECT cluster_uid FROM changes WHERE NOT finished OR created_at >= $1)
				AND cluster_uid NOT IN (SELECT cluster_uid FROM plans)`,
			`DELETE FROM changes WHERE id IN (SELECT c.id ` + old + `) AND cluster_uid NOT IN (SELECT uid FROM clusters)`,
			`DELETE FROM deliveries WHERE finished AND created_at < $1`,
		} {
			if err := q.exec(ctx, statement, before.UnixMicro()); err != nil {
				return err
			}
		}
		return nil
	})
}
