// Package store keeps Caravan's records, with one set of queries for SQLite and PostgreSQL.
package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the pgx driver
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // the sqlite driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// KeySize is the length of the key that encrypts secrets.
const KeySize = 32

// Store is an open database.
type Store struct {
	Queries
	readers, writers *sql.DB
	postgres         bool
}

// Open connects to a postgres:// URL or opens a SQLite file, and brings its schema up to date.
func Open(ctx context.Context, database string, key []byte) (*Store, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("the secret key must have %d bytes: %w", KeySize, err)
	}
	s := &Store{postgres: strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")}
	if s.cipher, err = cipher.NewGCMWithRandomNonce(block); err != nil {
		return nil, err
	}
	if err := s.connect(database); err != nil {
		return nil, err
	}
	s.reader, s.writer = pool{s.readers}, pool{s.writers}
	if !s.postgres {
		s.reader = &prepared{DB: s.readers, statements: map[string]*sql.Stmt{}}
	}
	if err = s.Ping(ctx); err != nil {
		err = fmt.Errorf("opening the database: %w", err)
	} else {
		err = s.migrate(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) connect(database string) (err error) {
	const connections = 8
	open := func(driver, source string, size int) *sql.DB {
		db, openErr := sql.Open(driver, source)
		if err = errors.Join(err, openErr); openErr == nil {
			db.SetMaxOpenConns(size)
			db.SetMaxIdleConns(size)
		}
		return db
	}
	if s.postgres {
		s.readers, s.writers = open("pgx", database, connections), open("pgx", database, connections)
		return err
	}
	source := fileURL(database) + "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_txlock=immediate"
	// SQLite has one writer at a time; a pool of one makes the others queue instead of poll.
	s.readers, s.writers = open("sqlite", source, connections), open("sqlite", source, 1)
	return err
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	dialect, options := goose.DialectSQLite3, []goose.ProviderOption{goose.WithDisableGlobalRegistry(true)}
	if s.postgres {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return err
		}
		dialect, options = goose.DialectPostgres, append(options, goose.WithSessionLocker(locker))
	}
	migrator, err := goose.NewProvider(dialect, s.writers, files, options...)
	if err != nil {
		return err
	}
	current, known, err := migrator.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}
	if current > known {
		return fmt.Errorf("the database has schema %d, and this Caravan knows only %d; run the newer Caravan that wrote it", current, known)
	}
	_, err = migrator.Up(ctx)
	return err
}

// Write runs a transaction. Transactions on the same subject take turns.
func (s *Store) Write(ctx context.Context, subject string, write func(Queries) error) error {
	tx, err := outlast(ctx, func() (*sql.Tx, error) { return s.begin(ctx, subject) })
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := write(Queries{reader: tx, writer: tx, cipher: s.cipher}); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *Store) begin(ctx context.Context, subject string) (*sql.Tx, error) {
	tx, err := s.writers.BeginTx(ctx, nil)
	if err == nil && s.postgres {
		if _, err = tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, subject); err != nil {
			_ = tx.Rollback()
		}
	}
	return tx, err
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writers.Close()) }
