package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"caravan/internal/wire"
)

// JobItems lists, by name, the items of one kind or with "" of all that a project may use. The project "" has all.
func (q Queries) JobItems(ctx context.Context, project, kind string) ([]wire.JobItem, error) {
	const query = `SELECT body FROM job_items WHERE ($1 = '' OR project = $1 OR is_public) AND ($2 = '' OR kind = $2)`
	items, err := bodies[wire.JobItem](ctx, q, query, project, kind)
	slices.SortFunc(items, func(a, b wire.JobItem) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return items, err
}

// JobItem reads an item with its credentials.
func (q Queries) JobItem(ctx context.Context, id string) (item wire.JobItem, _ error) {
	var record, sealed []byte
	const query = `SELECT body, sealed FROM job_items WHERE id = $1`
	err := q.each(ctx, query, []any{id}, func(rows *sql.Rows) error { return rows.Scan(&record, &sealed) })
	if err != nil || record == nil {
		return item, cmp.Or(err, ErrNotFound)
	}
	credentials, err := q.Unseal(id, sealed)
	if err != nil {
		return item, err
	}
	err = errors.Join(json.Unmarshal(record, &item), json.Unmarshal(credentials, &item.Credentials))
	return item, err
}

// SaveJobItem inserts or replaces an item.
func (q Queries) SaveJobItem(ctx context.Context, item wire.JobItem) error {
	sealed := q.Seal(item.ID, []byte(encode(item.Credentials)))
	return q.exec(ctx, `INSERT INTO job_items (id, project, kind, is_public, digest, sealed, body) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (id) DO UPDATE SET is_public = excluded.is_public, sealed = excluded.sealed, body = excluded.body`,
		item.ID, item.Project, item.Kind, item.Flags.IsPublic, item.SHA256, sealed, encode(item))
}

// DeleteJobItem deletes an item.
func (q Queries) DeleteJobItem(ctx context.Context, id string) error {
	return q.exec(ctx, `DELETE FROM job_items WHERE id = $1`, id)
}
