package store

import (
	"context"
	"database/sql"
	"time"

	"caravan/internal/wire"
)

// Job is the record of a job.
type Job struct {
	wire.Job
	Provider string `json:"provider,omitempty"`
	// Sealed holds what is to run, until the job is finished.
	Sealed []byte `json:"sealed,omitempty"`
	// Uploads are the ids of those that the job uses.
	Uploads []string `json:"uploads,omitempty"`
	// NodeID is that of the only node that may run the job. It is on record before that is asked to.
	NodeID   string    `json:"node_id,omitempty"`
	PlacedAt time.Time `json:"placed_at,omitzero"`
	// Result is the state in which the job will finish, once that is known.
	Result string `json:"result,omitempty"`
	// Offsets says how much of each stream is stored, and Sequence is the number of the last piece.
	Offsets  [2]int64 `json:"offsets"`
	Sequence int      `json:"sequence,omitempty"`
}

// Job finds a job by its id.
func (q Queries) Job(ctx context.Context, id string) (Job, error) {
	return body[Job](ctx, q, `SELECT body FROM jobs WHERE id = $1`, id)
}

// Jobs lists some of a project's, newest first.
func (q Queries) Jobs(ctx context.Context, project string, wanted wire.JobQuery) ([]Job, error) {
	var s statement
	query := `SELECT body FROM jobs WHERE project = ` + s.bind(project)
	if wanted.Cluster != "" {
		query += ` AND cluster = ` + s.bind(wanted.Cluster)
	}
	if wanted.Before != "" {
		query += ` AND created_at < (SELECT created_at FROM jobs WHERE id = ` + s.bind(wanted.Before) + `)`
	}
	query += ` ORDER BY created_at DESC LIMIT ` + s.bind(wanted.Limit)
	return bodies[Job](ctx, q, query, s.args...)
}

// OpenJobs lists the unfinished jobs of a project, or with "" of all, oldest first.
func (q Queries) OpenJobs(ctx context.Context, project string) ([]Job, error) {
	return bodies[Job](ctx, q, `SELECT body FROM jobs WHERE NOT finished AND (project = $1 OR $1 = '') ORDER BY created_at`, project)
}

// SaveJob inserts or replaces a job's record.
func (q Queries) SaveJob(ctx context.Context, job Job) error {
	return q.exec(ctx, `INSERT INTO jobs (id, project, cluster, created_at, finished, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET finished = excluded.finished, body = excluded.body`,
		job.ID, job.Project, job.Cluster, job.CreatedAt.UnixMicro(), job.Finished(), encode(job))
}

// DeleteJob deletes a job with its output.
func (q Queries) DeleteJob(ctx context.Context, id string) error {
	if err := q.exec(ctx, `DELETE FROM job_output WHERE job_id = $1`, id); err != nil {
		return err
	}
	return q.exec(ctx, `DELETE FROM jobs WHERE id = $1`, id)
}

// FinishedJobs lists those that were submitted before a time.
func (q Queries) FinishedJobs(ctx context.Context, before time.Time) ([]Job, error) {
	return bodies[Job](ctx, q, `SELECT body FROM jobs WHERE finished AND created_at < $1`, before.UnixMicro())
}

// AppendJobOutput adds a piece, and deletes those of its stream that have no part in the last so many bytes.
func (q Queries) AppendJobOutput(ctx context.Context, id string, piece wire.JobPiece, keptBytes int64) error {
	err := q.exec(ctx, `INSERT INTO job_output (job_id, sequence, stream, start_offset, end_offset, data) VALUES ($1, $2, $3, $4, $5, $6)`,
		id, piece.Sequence, piece.Stream, piece.Offset, piece.End, piece.Data)
	if err != nil {
		return err
	}
	return q.exec(ctx, `DELETE FROM job_output WHERE job_id = $1 AND stream = $2 AND end_offset <= $3`, id, piece.Stream, piece.End-keptBytes)
}

// JobOutput reads the pieces after one, until they have some size together.
func (q Queries) JobOutput(ctx context.Context, id string, after int, enoughBytes int) ([]wire.JobPiece, error) {
	const query = `SELECT sequence, stream, start_offset, end_offset, data FROM job_output
		WHERE job_id = $1 AND sequence > $2 ORDER BY sequence LIMIT 1000`
	pieces := []wire.JobPiece{}
	size := 0
	err := q.each(ctx, query, []any{id, after}, func(rows *sql.Rows) error {
		if size >= enoughBytes {
			return nil
		}
		var piece wire.JobPiece
		err := rows.Scan(&piece.Sequence, &piece.Stream, &piece.Offset, &piece.End, &piece.Data)
		pieces = append(pieces, piece)
		size += len(piece.Data)
		return err
	})
	return pieces, err
}
