package store_test

import (
	"testing"

	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
)

func TestAnOutageIsToldFromAWrongStatement(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		db.SetMaxOpenConns(1)
		exec := func(statement string) error {
			_, err := db.ExecContext(t.Context(), statement)
			return err
		}
		if err := exec(`DELETE FROM nowhere`); err == nil || store.Unavailable(err) {
			t.Errorf("a missing table: %v", err)
		}
		lock := `PRAGMA query_only = 1`
		if db.Postgres {
			lock = `SET default_transaction_read_only = on`
		}
		if err := exec(lock); err != nil {
			t.Fatal(err)
		}
		if err := exec(`DELETE FROM audit`); !store.Unavailable(err) {
			t.Errorf("a read-only store: %v", err)
		}
	})
	if _, err := store.Open(t.Context(), "postgres://tidemark@/none?host="+t.TempDir(), ""); !store.Unavailable(err) {
		t.Errorf("no server: %v", err)
	}
}
