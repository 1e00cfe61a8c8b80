// Package store keeps Caravan's records, with one set of queries for SQLite and PostgreSQL.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	_ "modernc.org/sqlite" // the sqlite driver
)

// poolSize is the number of connections for reading, and on PostgreSQL of those for writing too.
const poolSize = 8

// Store is an open database.
type Store struct {
	Queries
	readers, writers *sql.DB
	postgres         bool
	// silence is how long this worker and PostgreSQL wait to hear from each other.
	silence time.Duration
	// refreshing keeps an older look at the keys from being stored after a newer one.
	refreshing sync.Mutex
}

// Open connects to a postgres:// URL or opens a SQLite file, and brings its schema up to date.
func Open(ctx context.Context, database string, key []byte) (*Store, error) {
	return OpenWithKeys(ctx, database, FixedKeys(key))
}

// OpenWithKeys is Open for keys that may be rotated.
func OpenWithKeys(ctx context.Context, database string, keys KeySource) (*Store, error) {
	return open(ctx, database, keys, silenceLimit)
}

func open(ctx context.Context, database string, keys KeySource, silence time.Duration) (*Store, error) {
	s := &Store{silence: silence}
	s.keyring = &keyring{source: keys}
	given, err := s.keyring.given()
	if err != nil {
		return nil, err
	}
	s.keyring.keys.Store(&given)
	s.postgres = strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
	connect := s.connectSQLite
	if s.postgres {
		connect = s.connectPostgres
	}
	if err := connect(database); err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	if err := s.Ping(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), s.Close())
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.findKey(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("finding the secret key: %w", err), s.Close())
	}
	return s, nil
}

func (s *Store) connectSQLite(path string) (err error) {
	source := fileURL(path) + "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=foreign_keys(1)&_txlock=immediate"
	if s.readers, err = sql.Open("sqlite", source); err != nil {
		return err
	}
	if s.writers, err = sql.Open("sqlite", source); err != nil {
		return err
	}
	setSize(s.readers, poolSize)
	// SQLite has one writer at a time; a pool of one makes the others queue instead of poll.
	setSize(s.writers, 1)
	s.reader = direct{&prepared{DB: s.readers, statements: map[string]*sql.Stmt{}}}
	s.writer = direct{s.writers}
	return nil
}

func setSize(db *sql.DB, connections int) {
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
}

// Write runs a transaction. Transactions on the same subject take turns.
func (s *Store) Write(ctx context.Context, subject string, write func(Queries) error) error {
	if s.postgres {
		return s.writePostgres(ctx, subject, write)
	}
	tx, err := s.writers.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := write(s.within(direct{tx})); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *Store) within(transaction connection) Queries {
	return Queries{reader: transaction, writer: transaction, keyring: s.keyring}
}

// Ping reports whether the database answers and takes writes.
func (s *Store) Ping(ctx context.Context) error {
	if s.postgres {
		return s.pingPostgres(ctx)
	}
	return s.readers.PingContext(ctx)
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writers.Close()) }
