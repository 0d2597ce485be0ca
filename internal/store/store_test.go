package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const fromTheFuture = `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true); DROP TABLE audit`

func TestANewerSQLiteStoreIsRefusedUntouched(t *testing.T) {
	live, restored := t.TempDir(), t.TempDir()
	db := storetest.Open(t, "", live)
	_, err := db.Exec(fromTheFuture)
	must(t, errors.Join(err, db.Close()))
	must(t, store.Backup(t.Context(), "", live, filepath.Join(restored, store.FileName))) // not in WAL mode

	for _, dir := range []string{live, restored} {
		before, err := os.ReadFile(filepath.Join(dir, store.FileName))
		must(t, err)
		if _, err := store.Open(t.Context(), "", dir); !errors.Is(err, store.ErrNewer) {
			t.Errorf("got %v", err)
		}
		after, _ := os.ReadFile(filepath.Join(dir, store.FileName))
		if files, _ := os.ReadDir(dir); !bytes.Equal(before, after) || len(files) != 1 {
			t.Errorf("the store was touched; its folder holds %v", files)
		}
	}
}

func TestANewerPostgresStoreIsRefusedUntouched(t *testing.T) {
	url := storetest.PostgresURL(t)
	_, err := storetest.Open(t, url, "").Exec(fromTheFuture)
	must(t, err)
	// Any write would fail with another error.
	if _, err := store.Open(t.Context(), url+"&default_transaction_read_only=on", ""); !errors.Is(err, store.ErrNewer) {
		t.Errorf("got %v", err)
	}
}

func TestReplicasMayStartTogether(t *testing.T) {
	url := storetest.PostgresURL(t)
	var replicas errgroup.Group
	for range 3 {
		replicas.Go(func() error {
			db, err := store.Open(t.Context(), url, "")
			if err != nil {
				return err
			}
			return db.Close()
		})
	}
	must(t, replicas.Wait())
}

func TestTheDataFolderIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := filepath.Join(t.TempDir(), "odd name? #1 100%")
	must(t, os.Mkdir(dir, 0o755))
	storetest.Open(t, "", dir)
	for _, name := range []string{".", store.FileName, store.FileName + "-wal", store.FileName + "-shm"} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestErrorsHideThePassword(t *testing.T) {
	for _, url := range []string{
		"postgres://tidemark:hunter2@/db?host=" + t.TempDir(),
		"postgres://tidemark:hunter2@127.0.0.1:port/db",
		"postgres://tidemark:hunter2%zz@127.0.0.1:port/db",
		"postgres://tidemark:hunter2/x#y@127.0.0.1:port/db",
		"postgres://127.0.0.1:port/db?password=hunter2",
		"postgres://tidemark:x@hunter2@127.0.0.1:port/db",
		"postgres://tidemark:x/y@hunter2@127.0.0.1:port/db",
		"mysql://tidemark:hunter2@127.0.0.1/db",
	} {
		if _, err := store.Open(t.Context(), url, ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestColumnsAndTransactions(t *testing.T) {
	type row struct {
		at, never time.Time
		list      []int64
		bytes     []byte
	}
	columns := func(r *row) []any {
		return []any{store.Time(&r.at), store.Time(&r.never), store.JSON(&r.list), &r.bytes}
	}
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		_, err := db.Exec(`CREATE TABLE sample (at BIGINT, never BIGINT, list TEXT, bytes BYTEA)`)
		must(t, err)
		want, undo := row{at: time.UnixMilli(1767225600123), list: []int64{73314510714175489}, bytes: []byte{0, 0xff}}, errors.New("undo")
		for _, outcome := range []error{undo, nil} {
			err := db.Tx(t.Context(), func(tx *sql.Tx) error {
				_, err := tx.Exec(`INSERT INTO sample VALUES ($1, $2, $3, $4)`, columns(&want)...)
				must(t, err)
				return outcome
			})
			if !errors.Is(err, outcome) {
				t.Fatalf("got %v, want %v", err, outcome)
			}
		}
		got, err := store.All(t.Context(), db, columns, `SELECT * FROM sample WHERE never IS NULL`)
		if err != nil || len(got) != 1 || !got[0].at.Equal(want.at) || !got[0].never.IsZero() || got[0].list[0] != want.list[0] || !bytes.Equal(got[0].bytes, want.bytes) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}
