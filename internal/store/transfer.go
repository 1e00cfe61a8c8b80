package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrInUse means that a database already holds a control plane.
var ErrInUse = errors.New("the database already holds a control plane")

// CheckUnused returns ErrInUse once a worker has run on the database, since the first one makes the CA.
func (q Queries) CheckUnused(ctx context.Context) error {
	count, err := q.count(ctx, "secrets")
	if count > 0 {
		return ErrInUse
	}
	return err
}

// TransferTo copies every table of a SQLite store into an unused one, in one transaction, and counts the rows.
func (s *Store) TransferTo(ctx context.Context, target *Store) (total int, err error) {
	tables, err := s.tables(ctx)
	if err != nil {
		return 0, err
	}
	err = target.Write(ctx, "transfer", func(q Queries) error {
		if err := q.CheckUnused(ctx); err != nil {
			return err
		}
		// Migrations put in some rows of their own, which the user may have changed since.
		for _, table := range slices.Backward(tables) {
			if err := q.exec(ctx, `DELETE FROM `+quote(table)); err != nil {
				return err
			}
		}
		for _, table := range tables {
			count, err := s.transferTable(ctx, table, q)
			if total += count; err != nil {
				return fmt.Errorf("copying the table %s: %w", table, err)
			}
		}
		return nil
	})
	return total, err
}

func (q Queries) transferTable(ctx context.Context, table string, target Queries) (count int, err error) {
	const maxValues, maxBytes = 2000, 4 << 20
	var columns, tuples []string
	var batch statement
	var bytes int
	flush := func() error {
		if len(tuples) == 0 {
			return nil
		}
		defer func() { tuples, batch, bytes = nil, statement{}, 0 }()
		return target.exec(ctx, `INSERT INTO `+quote(table)+` (`+strings.Join(columns, ", ")+`) VALUES `+strings.Join(tuples, ", "), batch.args...)
	}
	err = q.each(ctx, `SELECT * FROM `+quote(table), nil, func(rows *sql.Rows) error {
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		values := make([]any, len(types))
		columns = columns[:0]
		for i, column := range types {
			columns, values[i] = append(columns, quote(column.Name())), holderOf(column)
		}
		if err := rows.Scan(values...); err != nil {
			return err
		}
		for _, value := range values {
			bytes += sizeOf(value)
		}
		count++
		if tuples = append(tuples, "("+batch.bind(values...)+")"); len(batch.args) < maxValues && bytes < maxBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return count, err
}

// holderOf gives a value the type that its column declares, which SQLite does not keep to and PostgreSQL insists on.
func holderOf(column *sql.ColumnType) any {
	switch column.DatabaseTypeName() {
	case "BOOLEAN":
		return new(sql.NullBool)
	case "BIGINT", "INTEGER":
		return new(sql.NullInt64)
	case "BYTEA":
		return new([]byte)
	}
	return new(sql.NullString)
}

func sizeOf(holder any) int {
	switch holder := holder.(type) {
	case *[]byte:
		return len(*holder)
	case *sql.NullString:
		return len(holder.String)
	}
	return 0
}
