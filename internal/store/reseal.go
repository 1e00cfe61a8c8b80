package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/cluster/host"
	"caravan/internal/wire"
)

// sealedColumn is a place with sealed values.
type sealedColumn struct {
	table, column string
	// keys are the columns that find a row.
	keys []string
	// field is set if the column is a body, and names the sealed one of its fields.
	field string
	// label takes the row's keys, followed by what else it needs.
	label func(row []string) string
	also  []string
	// except is a condition for the rows to leave alone.
	except string
}

// sealedColumns lists all but the backups of clusters, whose records have copies beside their files.
func sealedColumns() []sealedColumn {
	byName := []string{"project", "name"}
	return []sealedColumn{
		{table: "secrets", column: "sealed", keys: []string{"scope", "name"},
			// Sealing the history with another key would make that the current one.
			except: `scope = '` + keysScope + `'`,
			label:  func(row []string) string { return secretLabel(row[0], row[1]) }},
		{table: "user_secrets", column: "sealed", keys: byName,
			label: func(row []string) string { return userSecretLabel(row[0], row[1]) }},
		{table: "clouds", column: "sealed", keys: byName,
			label: func(row []string) string { return cloudLabel(row[0], row[1]) }},
		{table: "hosts", column: "sealed_keys", keys: byName,
			label: func(row []string) string { return hostLabel(host.Host{Project: row[0], Spec: host.Spec{Name: row[1]}}) }},
		{table: "formulas", column: "sealed", keys: []string{"project"},
			label: func(row []string) string { return wire.ReactorID(row[0]) }},
		{table: "notifications", column: "sealed", keys: byName, also: []string{"body"}, label: func(row []string) string {
			var notification Notification
			_ = json.Unmarshal([]byte(row[2]), &notification)
			return notification.label()
		}},
		{table: "nodes", column: "body", field: "sealed_token", keys: []string{"id"},
			label: func(row []string) string { return row[0] }},
		{table: "jobs", column: "body", field: "sealed", keys: []string{"id"},
			label: func(row []string) string { return row[0] }},
		{table: "job_items", column: "sealed", keys: []string{"id"},
			label: func(row []string) string { return row[0] }},
		{table: "actions", column: "body", field: "sealed", keys: []string{"project", "id"},
			label: func(row []string) string { return row[1] }},
	}
}

// ResealRecords seals with the current key what another has sealed, and counts the records that needed it.
// It passes over a record that is written meanwhile, so it is to be repeated until it counts none.
func (s *Store) ResealRecords(ctx context.Context) (count int, err error) {
	for _, place := range sealedColumns() {
		done, failure := s.resealColumn(ctx, place)
		count += done
		err = errors.Join(err, failure)
	}
	return count, err
}

type sealedRow struct {
	texts  []string
	stored []byte
}

func (q Queries) sealedRows(ctx context.Context, place sealedColumn) (found []sealedRow, _ error) {
	columns := slices.Concat(place.keys, place.also)
	query := `SELECT ` + place.column + `, ` + strings.Join(columns, ", ") + ` FROM ` + place.table
	if place.except != "" {
		query += ` WHERE NOT (` + place.except + `)`
	}
	err := q.each(ctx, query, nil, func(rows *sql.Rows) error {
		row := sealedRow{texts: make([]string, len(columns))}
		into := []any{&row.stored}
		for i := range row.texts {
			into = append(into, &row.texts[i])
		}
		err := rows.Scan(into...)
		found = append(found, row)
		return err
	})
	return found, err
}

// resealColumn goes on past a value that cannot be read, so that one damaged record does not keep the others at the old key.
func (q Queries) resealColumn(ctx context.Context, place sealedColumn) (count int, unreadable error) {
	rows, err := q.sealedRows(ctx, place)
	if err != nil {
		return 0, err
	}
	update := `UPDATE ` + place.table + ` SET ` + place.column + ` = $1 WHERE ` + place.column + ` = $2`
	for i, key := range place.keys {
		update += fmt.Sprintf(` AND %s = $%d`, key, i+3)
	}
	for _, row := range rows {
		keys := row.texts[:len(place.keys)]
		args, err := q.resealed(place, row)
		if err != nil {
			unreadable = errors.Join(unreadable, fmt.Errorf("%s %s: %w", place.table, strings.Join(keys, "/"), err))
		}
		if args == nil {
			continue
		}
		for _, key := range keys {
			args = append(args, key)
		}
		if err := q.exec(ctx, update, args...); err != nil {
			return count, err
		}
		count++
	}
	return count, unreadable
}

// resealed returns a row's new value and its old one, or nil if it needs no other.
func (q Queries) resealed(place sealedColumn, row sealedRow) ([]any, error) {
	label := place.label(row.texts)
	if place.field == "" {
		next, err := q.Reseal(label, row.stored)
		if next == nil {
			return nil, err
		}
		return []any{next, row.stored}, nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(row.stored, &fields); err != nil || fields[place.field] == nil {
		return nil, err
	}
	var sealed []byte
	if err := json.Unmarshal(fields[place.field], &sealed); err != nil {
		return nil, err
	}
	next, err := q.Reseal(label, sealed)
	if next == nil {
		return nil, err
	}
	fields[place.field] = json.RawMessage(encode(next))
	return []any{encode(fields), string(row.stored)}, nil
}

// Scrub rewrites a SQLite file, whose free pages and log still have what was deleted. PostgreSQL gets to that by itself.
func (s *Store) Scrub(ctx context.Context) error {
	if s.postgres {
		return nil
	}
	return s.exec(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
}
