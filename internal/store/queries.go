package store

import (
	"context"
	"crypto/cipher"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"caravan/internal/document"
)

// ErrNotFound means that there is no such record.
var ErrNotFound = errors.New("not found")

type connection interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Queries reads and writes records, by itself or within a transaction.
type Queries struct {
	reader, writer connection
	cipher         cipher.AEAD
}

func (q Queries) exec(ctx context.Context, query string, args ...any) error {
	_, err := q.writer.ExecContext(ctx, query, args...)
	return err
}

// remove runs a DELETE that must hit something.
func (q Queries) remove(ctx context.Context, query string, args ...any) error {
	if !storable(args) {
		return ErrNotFound
	}
	result, err := q.writer.ExecContext(ctx, query, args...)
	if err != nil {
		return err
	}
	if count, err := result.RowsAffected(); err != nil || count > 0 {
		return err
	}
	return ErrNotFound
}

func (q Queries) each(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error {
	if !storable(args) {
		return nil
	}
	rows, err := q.reader.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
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
		if text, ok := arg.(string); ok && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			return false
		}
	}
	return true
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
		err := json.Unmarshal(body, &record)
		records = append(records, record)
		return err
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
