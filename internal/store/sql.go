package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"time"
)

// Querier is the store or a transaction on it.
type Querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Tx runs work in a transaction, and commits if it returns nil.
func (db *DB) Tx(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// All returns a query's rows, never nil. For each, columns says where in a T the columns go.
func All[T any](ctx context.Context, q Querier, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	all := []T{}
	for rows.Next() {
		var item T
		if err := rows.Scan(columns(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

// Changed runs a statement and reports whether it touched a row.
func Changed(ctx context.Context, q Querier, query string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, query, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// Column is both an argument of a statement and a destination of Scan.
type Column interface {
	sql.Scanner
	driver.Valuer
}

// Time keeps *t in a BIGINT column as milliseconds. The zero time is NULL.
func Time(t *time.Time) Column { return timeColumn{t} }

type timeColumn struct{ t *time.Time }

func (c timeColumn) Value() (driver.Value, error) {
	return sql.NullInt64{Int64: c.t.UnixMilli(), Valid: !c.t.IsZero()}.Value()
}

func (c timeColumn) Scan(src any) error {
	var millis sql.NullInt64
	err := millis.Scan(src)
	*c.t = time.Time{}
	if millis.Valid {
		*c.t = time.UnixMilli(millis.Int64).UTC()
	}
	return err
}

// JSON keeps *v in a TEXT column. Scanning NULL leaves *v alone.
func JSON[T any](v *T) Column { return jsonColumn{v} }

type jsonColumn struct{ v any }

func (c jsonColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(c.v)
	return string(text), err
}

func (c jsonColumn) Scan(src any) error {
	var text sql.Null[[]byte]
	if err := text.Scan(src); err != nil || !text.Valid {
		return err
	}
	return json.Unmarshal(text.V, c.v)
}
