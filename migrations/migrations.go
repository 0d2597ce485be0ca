// Package migrations holds the store's schema, once for both databases.
//
// Files are written for PostgreSQL, in the part of SQL that SQLite shares with
// it. Two spellings are translated for SQLite: BYTEA and BIGSERIAL PRIMARY KEY.
// Times are BIGINT milliseconds since 1970. A released file is never edited.
package migrations

import (
	"embed"
	"io/fs"
	"strings"
	"testing/fstest"
)

// Postgres is the migrations as written.
//
//go:embed *.sql
var Postgres embed.FS

// SQLite returns the migrations in SQLite's spelling.
func SQLite() fs.FS {
	spelling := strings.NewReplacer("BYTEA", "BLOB", "BIGSERIAL PRIMARY KEY", "INTEGER PRIMARY KEY AUTOINCREMENT")
	files := fstest.MapFS{}
	entries, _ := Postgres.ReadDir(".") // embedded files cannot fail to read
	for _, entry := range entries {
		text, _ := Postgres.ReadFile(entry.Name())
		files[entry.Name()] = &fstest.MapFile{Data: []byte(spelling.Replace(string(text)))}
	}
	return files
}
