// Package store opens the console's database: SQLite by default, PostgreSQL for replicas.
//
// Other packages keep their own SQL and write it for both: $1 placeholders,
// ON CONFLICT and RETURNING work in each. TEXT must be UTF-8 without NUL, so
// keys and values go in BYTEA. SQLite has one writer at a time: keep
// transactions short, and never hold one across a call to Kafka.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/tidemark-kafka/tidemark/migrations"
)

// FileName is the SQLite database's name in the data folder.
const FileName = "tidemark.db"

// ErrNewer means that a later release has migrated the store. It is left untouched.
var ErrNewer = errors.New("the store was written by a newer release of Tidemark")

// DB is an open, migrated store.
type DB struct {
	*sql.DB
	// Postgres is true when other replicas may share the store.
	Postgres bool
}

// Open connects to the PostgreSQL database at databaseURL or, when that is
// empty, to the SQLite file in dataDir, and brings its schema up to date.
func Open(ctx context.Context, databaseURL, dataDir string) (*DB, error) {
	db, err := connect(databaseURL, dataDir)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	if err := db.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store: %w", err), db.Close())
	}
	return db, nil
}

// clearURL has one place at which its password can end. From any other URL the
// driver would take part of the password for a host or a database, and show it in errors.
var clearURL = regexp.MustCompile(`^\w+://([^@/]*@)?[^@?]*(\?.*)?$`)

func connect(databaseURL, dataDir string) (*DB, error) {
	if strings.HasPrefix(databaseURL, "postgres://") || strings.HasPrefix(databaseURL, "postgresql://") {
		if !clearURL.MatchString(databaseURL) {
			return nil, errors.New("--database is ambiguous: in its password, write @ as %40 and / as %2F")
		}
		db, err := sql.Open("pgx", databaseURL)
		return &DB{DB: db, Postgres: true}, err
	}
	if databaseURL != "" {
		return nil, errors.New("--database must start with postgres://; leave it out to use SQLite in --data-dir")
	}
	path := filepath.Join(dataDir, FileName)
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	// Transactions take the write lock at once, so that they wait for it and never fail halfway.
	const options = "?_txlock=immediate&_pragma=busy_timeout(15000)&_pragma=foreign_keys(1)"
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+options)
	return &DB{DB: db}, err
}

// createPrivate makes the file and its folder if they are missing, for this user alone.
// SQLite gives its other files the same mode.
func createPrivate(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A folder shared on purpose, like /tmp, or a volume that another user owns, stays as it is.
	if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky == 0 {
		_ = os.Chmod(dir, 0o700)
	}
	// Closing a file drops this process's locks on it, so one that exists is not opened.
	if err := os.Chmod(path, 0o600); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (db *DB) migrate(ctx context.Context) error {
	provider, err := db.migrations()
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("%w (schema %d; this one knows %d): upgrade, or restore a backup", ErrNewer, current, known)
	}
	if !db.Postgres {
		if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
			return err
		}
	}
	_, err = provider.Up(ctx)
	return err
}

func (db *DB) migrations() (*goose.Provider, error) {
	if !db.Postgres {
		return goose.NewProvider(goose.DialectSQLite3, db.DB, migrations.SQLite())
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300)) // replicas may start together
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, db.DB, migrations.Postgres, goose.WithSessionLocker(locker))
}
