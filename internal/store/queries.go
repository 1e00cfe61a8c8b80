package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"caravan/internal/document"
)

// ErrNotFound means that there is no such record.
var ErrNotFound = errors.New("not found")

// connection runs statements, on a pool or within a transaction.
type connection interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	each(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error
}

// handle is a pool or a transaction of database/sql.
type handle interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// direct is a connection that takes no precautions, since a SQLite file needs none.
type direct struct{ handle }

func (d direct) each(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := d.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	return visitAll(rows, visit)
}

// Queries reads and writes records, by itself or within a transaction.
type Queries struct {
	reader, writer connection
	keyring        *keyring
}

func (q Queries) exec(ctx context.Context, query string, args ...any) error {
	_, err := q.writer.ExecContext(ctx, query, args...)
	return err
}

// execOnSome runs a statement that must hit a row, and otherwise returns ErrNotFound.
func (q Queries) execOnSome(ctx context.Context, query string, args ...any) error {
	if !storable(args) {
		return ErrNotFound
	}
	result, err := q.writer.ExecContext(ctx, query, args...)
	if err != nil {
		return err
	}
	count, err := result.RowsAffected()
	if err != nil {
		return err
	}
	if count == 0 {
		return ErrNotFound
	}
	return nil
}

func (q Queries) each(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error {
	if !storable(args) {
		return nil
	}
	return q.reader.each(ctx, query, args, visit)
}

func visitAll(rows *sql.Rows, visit func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// storable is false for text that PostgreSQL would answer with an error, where SQLite just finds nothing.
func storable(args []any) bool {
	for _, arg := range args {
		text, _ := arg.(string)
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return false
		}
	}
	return true
}

// column reads the one plain column that a query selects.
func column[T any](ctx context.Context, q Queries, query string, args ...any) ([]T, error) {
	var values []T
	err := q.each(ctx, query, args, func(rows *sql.Rows) error {
		var value T
		if err := rows.Scan(&value); err != nil {
			return err
		}
		values = append(values, value)
		return nil
	})
	return values, err
}

// cell is column for a query of one row. Without a row it returns the zero value.
func cell[T any](ctx context.Context, q Queries, query string, args ...any) (T, error) {
	var value T
	err := q.each(ctx, query, args, func(rows *sql.Rows) error { return rows.Scan(&value) })
	return value, err
}

// bodies decodes the one JSON column that a query selects.
func bodies[T any](ctx context.Context, q Queries, query string, args ...any) ([]T, error) {
	records := []T{}
	err := q.each(ctx, query, args, func(rows *sql.Rows) error {
		var body sql.RawBytes
		var record T
		if err := rows.Scan(&body); err != nil {
			return err
		}
		if err := json.Unmarshal(body, &record); err != nil {
			return err
		}
		records = append(records, record)
		return nil
	})
	return records, err
}

func body[T any](ctx context.Context, q Queries, query string, args ...any) (record T, err error) {
	records, err := bodies[T](ctx, q, query, args...)
	if err != nil {
		return record, err
	}
	if len(records) == 0 {
		return record, ErrNotFound
	}
	return records[0], nil
}

func encode(record any) string { return string(document.ValueOf(record)) }
