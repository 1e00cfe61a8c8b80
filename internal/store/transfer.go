package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrOccupied means that a database already holds a control plane.
var ErrOccupied = errors.New("the database already holds a control plane")

// CheckUnused returns ErrOccupied once a worker has run on the database, since the first one makes the CA.
func (q Queries) CheckUnused(ctx context.Context) error {
	count, err := q.count(ctx, "secrets")
	if count > 0 {
		return ErrOccupied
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
			total += count
			if err != nil {
				return fmt.Errorf("copying the table %s: %w", table, err)
			}
		}
		return nil
	})
	return total, err
}

func (q Queries) transferTable(ctx context.Context, table string, target Queries) (count int, err error) {
	batch := insertBatch{table: table}
	err = q.each(ctx, `SELECT * FROM `+quote(table), nil, func(rows *sql.Rows) error {
		columns, values, err := scanTyped(rows)
		if err != nil {
			return err
		}
		count++
		batch.add(columns, values)
		if batch.full() {
			return batch.flush(ctx, target)
		}
		return nil
	})
	if err != nil {
		return count, err
	}
	return count, batch.flush(ctx, target)
}

// scanTyped reads a row of any table, and quotes the names of its columns.
func scanTyped(rows *sql.Rows) (columns []string, values []any, err error) {
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, nil, err
	}
	for _, column := range types {
		columns = append(columns, quote(column.Name()))
		values = append(values, holderOf(column))
	}
	if err := rows.Scan(values...); err != nil {
		return nil, nil, err
	}
	return columns, values, nil
}

// insertBatch gathers rows for one INSERT.
type insertBatch struct {
	statement
	table   string
	columns []string
	tuples  []string
	bytes   int
}

func (b *insertBatch) add(columns []string, values []any) {
	b.columns = columns
	b.tuples = append(b.tuples, "("+b.bind(values...)+")")
	for _, value := range values {
		b.bytes += sizeOf(value)
	}
}

func (b *insertBatch) full() bool {
	const maxValues, maxBytes = 2000, 4 << 20
	return len(b.args) >= maxValues || b.bytes >= maxBytes
}

func (b *insertBatch) flush(ctx context.Context, target Queries) error {
	if len(b.tuples) == 0 {
		return nil
	}
	columns, tuples := strings.Join(b.columns, ", "), strings.Join(b.tuples, ", ")
	err := target.exec(ctx, `INSERT INTO `+quote(b.table)+` (`+columns+`) VALUES `+tuples, b.args...)
	*b = insertBatch{table: b.table}
	return err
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
