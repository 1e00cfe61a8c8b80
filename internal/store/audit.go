package store

import (
	"context"
	"strconv"
	"strings"
	"time"

	"caravan/internal/wire"
)

// SaveAuditEntry inserts an entry, or completes it.
func (q Queries) SaveAuditEntry(ctx context.Context, entry wire.AuditEntry) error {
	return q.exec(ctx, `INSERT INTO audit (id, project, created_at, actor, targets, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET targets = excluded.targets, body = excluded.body`,
		entry.ID, entry.Project, entry.Time.UnixMicro(), entry.Actor, searchable(entry.Targets...), encode(entry))
}

// searchable quotes each name, so that none is found within another.
func searchable(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(encode(name))
	}
	return text.String()
}

// AuditEntries lists those of a project, or with "" those of all, newest first.
func (q Queries) AuditEntries(ctx context.Context, project string, wanted wire.AuditQuery) ([]wire.AuditEntry, error) {
	query := `SELECT body FROM audit WHERE created_at >= $1`
	args := []any{wanted.Since.UnixMicro()}
	where := func(condition string, value any) {
		args = append(args, value)
		query += " AND " + strings.Replace(condition, "?", "$"+strconv.Itoa(len(args)), 1)
	}
	if project != "" {
		where(`project = ?`, project)
	}
	if wanted.Actor != "" {
		where(`actor = ?`, wanted.Actor)
	}
	if wanted.Target != "" {
		// The two databases share no other way to look for plain text.
		where(`replace(targets, ?, '') <> targets`, searchable(wanted.Target))
	}
	if wanted.Before != "" {
		where(`id < ?`, wanted.Before)
	}
	return bodies[wire.AuditEntry](ctx, q, query+` ORDER BY id DESC LIMIT `+strconv.Itoa(wanted.Limit), args...)
}

// ExpireAudit deletes the entries from before a time.
func (q Queries) ExpireAudit(ctx context.Context, before time.Time) error {
	return q.exec(ctx, `DELETE FROM audit WHERE created_at < $1`, before.UnixMicro())
}
