package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"caravan/internal/wait"
)

type patienceKey struct{}

// Patient makes the calls with a context wait, for as long as it lasts, for a PostgreSQL that is away.
// A transaction that has begun is not repeated.
func Patient(ctx context.Context) context.Context { return context.WithValue(ctx, patienceKey{}, true) }

// ErrAway means that the database cannot be reached for now.
var ErrAway = errors.New("the database does not answer")

func away(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A lost connection, a shutdown, a crash, a start-up, too many connections, and a primary that has become a standby.
		return strings.HasPrefix(refusal.Code, "08") || slices.Contains([]string{"57P01", "57P02", "57P03", "53300", "25006"}, refusal.Code)
	}
	_, network := errors.AsType[*net.OpError](err)
	_, naming := errors.AsType[*net.DNSError](err)
	return network || naming || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

func outlast[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	for {
		result, err := attempt()
		if !away(err) {
			return result, err
		}
		if ctx.Value(patienceKey{}) == nil || !wait.Sleep(ctx, 250*time.Millisecond) {
			return result, fmt.Errorf("%w: %w", ErrAway, err)
		}
	}
}

// pool runs single statements, each of which is safe to repeat.
type pool struct{ db *sql.DB }

func (p pool) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return outlast(ctx, func() (sql.Result, error) { return p.db.ExecContext(ctx, query, args...) })
}

func (p pool) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return outlast(ctx, func() (*sql.Rows, error) { return p.db.QueryContext(ctx, query, args...) })
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := outlast(ctx, func() (struct{}, error) { return struct{}{}, s.readers.PingContext(ctx) })
	return err
}

// PlaintextHosts lists the hosts of a postgres:// URL to which it allows a connection without TLS, apart from Unix sockets.
func PlaintextHosts(url string) (hosts []string, err error) {
	parsed, err := pgconn.ParseConfig(url)
	if err != nil {
		// pgx hides passwords only as best it can, so its own message is left out.
		return nil, errors.New("it cannot be read; check its escapes, its options and the files that they name")
	}
	for _, way := range append(parsed.Fallbacks, &pgconn.FallbackConfig{Host: parsed.Host, TLSConfig: parsed.TLSConfig}) {
		if way.TLSConfig == nil && !strings.HasPrefix(way.Host, "/") {
			hosts = append(hosts, way.Host)
		}
	}
	return hosts, nil
}
