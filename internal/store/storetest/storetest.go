// Package storetest gives tests a fresh store on SQLite or on a real PostgreSQL.
package storetest

import (
	"bufio"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/need"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// Each runs test once on each kind of database.
func Each(t *testing.T, test func(t *testing.T, db *store.DB)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Open(t, PostgresURL(t), "")) })
}

// SQLite returns an empty store.
func SQLite(t testing.TB) *store.DB { return Open(t, "", t.TempDir()) }

// Open opens a store until the test ends.
func Open(t testing.TB, databaseURL, dataDir string) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), databaseURL, dataDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

var server struct {
	once    sync.Once
	sockets string
	hold    io.Closer // the server runs while this pipe is open
	err     error
}

// PostgresURL creates an empty database on a server that lives as long as the test binary.
func PostgresURL(t testing.TB) string {
	t.Helper()
	bin := need.PostgreSQL(t)
	server.once.Do(func() { server.err = start(bin) })
	if server.err != nil {
		t.Fatal(server.err)
	}
	address := func(name string) string { return "postgres://tidemark@/" + name + "?host=" + server.sockets }
	admin, err := sql.Open("pgx", address("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = admin.Close() }()
	name := "test_" + strings.ToLower(rand.Text())
	if _, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return address(name)
}

// supervise cleans up when its input closes, which happens however the test binary ends.
// The server listens on a socket in its own folder only.
const supervise = `
dir=$(mktemp -d /tmp/tidemark-pg.XXXXXX) && cd "$dir" || exit
trap '"$1/pg_ctl" stop -D data -m immediate >/dev/null 2>&1; rm -rf "$dir"' EXIT
trap exit INT TERM HUP
{ "$1/initdb" -D data -U tidemark -A trust -E UTF8 --no-locale --no-sync &&
  "$1/pg_ctl" start -D data -w -t 300 -o "-F -h '' -k $dir"; } >log 2>&1 || { cat log; exit; }
echo "$dir"
read -r _`

func start(bin string) error {
	args := []string{"sh", "-c", supervise, "sh", bin}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		args = append([]string{"/usr/sbin/runuser", "-u", "nobody", "--"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if server.hold, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	output := bufio.NewReader(stdout)
	line, _ := output.ReadString('\n')
	if !strings.HasPrefix(line, "/tmp/") {
		rest, _ := io.ReadAll(output)
		return fmt.Errorf("PostgreSQL did not start: %s%s", line, rest)
	}
	server.sockets = strings.TrimSpace(line)
	return nil
}
