package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"caravan/internal/template"
)

// Templates lists the templates of all projects.
func (q Queries) Templates(ctx context.Context) ([]template.Template, error) {
	return bodies[template.Template](ctx, q, `SELECT body FROM templates`)
}

// SaveTemplate inserts or replaces a template.
func (q Queries) SaveTemplate(ctx context.Context, t template.Template) error {
	return q.exec(ctx, `INSERT INTO templates (id, project, kind, name, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET name = excluded.name, body = excluded.body`, t.ID, t.Project, t.Kind, t.Name, encode(t))
}

// DeleteTemplate deletes a template.
func (q Queries) DeleteTemplate(ctx context.Context, id string) error {
	return q.execOnSome(ctx, `DELETE FROM templates WHERE id = $1`, id)
}

// SaveSetReport records what a sync did with a set, unless an earlier attempt has.
func (q Queries) SaveSetReport(ctx context.Context, syncID string, report template.SetReport) error {
	return q.exec(ctx,
		`INSERT INTO set_reports (sync_id, set_name, created_at, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		syncID, encode(report.Set), time.Now().UnixMicro(), encode(report))
}

// SetReports lists a sync's reports by set.
func (q Queries) SetReports(ctx context.Context, syncID string) ([]template.SetReport, error) {
	reports, err := bodies[template.SetReport](ctx, q, `SELECT body FROM set_reports WHERE sync_id = $1`, syncID)
	slices.SortFunc(reports, func(a, b template.SetReport) int { return cmp.Compare(a.Set, b.Set) })
	return reports, err
}

// DeleteSetReports deletes the reports from before a time.
func (q Queries) DeleteSetReports(ctx context.Context, before time.Time) error {
	return q.exec(ctx, `DELETE FROM set_reports WHERE created_at < $1`, before.UnixMicro())
}
