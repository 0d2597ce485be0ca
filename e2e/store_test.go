package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/e2e/need"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
	"github.com/tidemark-kafka/tidemark/migrations"
)

// releasedStores holds a backup of each kind of database for each released
// schema. With TIDEMARK_WRITE_FIXTURE=1, TestBackupAndRestore adds the current one.
const releasedStores = "../migrations/testdata"

// storeKind backs up and restores as docs/deployment.md says to.
type storeKind struct {
	name    string
	empty   func(t *testing.T) string // the value of flag
	flag    string
	backup  func(t *testing.T, location, file string)
	restore func(t *testing.T, file, location string)
}

var storeKinds = []storeKind{{
	name: "sqlite", flag: "--data-dir", empty: func(t *testing.T) string { return t.TempDir() },
	backup: func(t *testing.T, dir, file string) { accessCommand(t, "backup", file, "--data-dir", dir) },
	restore: func(t *testing.T, file, dir string) {
		content, err := os.ReadFile(file)
		storeStep(t, err)
		storeStep(t, os.WriteFile(filepath.Join(dir, store.FileName), content, 0o600))
	},
}, {
	name: "postgres", flag: "--database", empty: func(t *testing.T) string { return storetest.PostgresURL(t) },
	backup: func(t *testing.T, url, file string) { postgresTool(t, "pg_dump", "--no-owner", "--file", file, url) },
	restore: func(t *testing.T, file, url string) {
		postgresTool(t, "psql", "--set", "ON_ERROR_STOP=1", "--single-transaction", "--file", file, url)
	},
}}

func storeStep(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func postgresTool(t *testing.T, name string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), need.Program(t, "/usr/lib/postgresql/*/bin/"+name, name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

// serve keeps everything for a century, so that a released store never ages.
func (k storeKind) serve(t *testing.T, location string) *harness.Console {
	broker, stopped := kafka.Fake(t), kafka.Fake(t)
	broker.CreateTopic(t, "rates", 1, "cleanup.policy=compact")
	broker.CreateTopic(t, "orders", 1)
	broker.CreateTopic(t, "dead", 1)
	letter := kafka.Put("order-1", "1")
	letter.Headers = []kgo.RecordHeader{{Key: "original-topic", Value: []byte("orders")}}
	broker.Produce(t, "dead", letter)
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(target.Close)
	stopped.Fake.Close()
	return harness.Serve(t, broker, k.flag, location, "--config", harness.File(t, "console.yaml", fmt.Sprintf(`
session-lifetime: 36500d
undo-retention: 36500d
forwarders: [{name: webhook, target: %q, routes: [{topics: rates, path: /}]}]
clusters: [{name: stopped, brokers: [%q]}]`, target.URL, stopped.Addr())))
}

// storeKeys open what fillStore leaves in a store.
type storeKeys struct{ Token, Cookie, Change string }

func fillStore(t *testing.T, console *harness.Console) (keys storeKeys) {
	keys.Cookie = cookieOf(choosePassword(t, console.Client, console.AwaitLog(t, linkPattern)[0]))
	console.As("").Post(t, "/signin", url.Values{"name": {"admin"}, "password": {"wrong"}}).Expect(401)
	console.Post(t, "/users", url.Values{"name": {"treasury"}, "role": {"editor"}, "topics": {"rates*"}, "clusters": {"*"}}).Expect(200)
	_, keys.Token = issueToken(t, console.Client, `"role":"editor","topics":["rates"]`)

	var change struct{ ID string }
	console.As(keys.Token).Post(t, harness.API+"/topics/rates/changes", "EUR/USD, {\"rate\":1.1232}\n").Expect(201).JSON(&change)
	keys.Change = harness.API + "/changes/" + change.ID
	console.As(keys.Token).Post(t, keys.Change+"/apply", nil).Expect(202)
	console.Do(t, http.MethodPatch, harness.API+"/topics/rates/formats", `{"value":"lenient-json"}`).Expect(200)
	console.Post(t, harness.API+"/forwarders/webhook/pause", nil).Expect(200)
	console.Post(t, harness.API+"/topics/dead/dead-letters/redrive?all=true", nil).Expect(201)
	for path, want := range map[string]string{keys.Change: `"status":"applied"`, "/api/v1/audit": "change.apply"} {
		awaitAnswer(t, console.Client, path, want)
	}
	return keys
}

// checkStore restores a backup, and uses what it holds.
func (k storeKind) checkStore(t *testing.T, file string, keys storeKeys) {
	location := k.empty(t)
	k.restore(t, file, location)
	if empty := k.emptyTables(t, location); len(empty) > 0 {
		t.Errorf("the backup has no rows in %v", empty)
	}
	console := k.serve(t, location)
	visitor, editor := console.As(""), console.As(keys.Token)
	visitor.Get(t, "/users", "Cookie", keys.Cookie).Expect(200, "editor on rates*")
	visitor.Post(t, "/signin", url.Values{"name": {"admin"}, "password": {testPassword}}).Expect(303)
	editor.Get(t, keys.Change).Expect(200, `"status":"applied"`, `"added":1`)
	editor.Get(t, keys.Change+"/diff").Expect(200, "EUR/USD", "1.1232")
	editor.Get(t, "/api/v1/audit").Expect(200, "change.apply")
	editor.Get(t, harness.API+"/topics/rates/formats").Expect(200, `"value":"lenient-json"`)
	editor.Get(t, harness.API+"/topics/other/formats").Expect(403)
	console.Get(t, harness.API+"/forwarders/webhook").Expect(200, `"pause":`)
	if strings.Contains(console.Log(), "code=") {
		t.Error("a restored console offers a link to set the admin's password")
	}
}

// emptyTables should find none, so that later migrations meet data wherever they go.
func (k storeKind) emptyTables(t *testing.T, location string) []string {
	driver, list := "pgx", `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`
	if k.name == "sqlite" {
		driver, list, location = "sqlite", `SELECT name FROM sqlite_schema WHERE type = 'table'`, filepath.Join(location, store.FileName)
	}
	db, err := sql.Open(driver, location)
	storeStep(t, err)
	defer func() { _ = db.Close() }()
	tables, err := store.All(t.Context(), db, func(name *string) []any { return []any{name} }, list)
	storeStep(t, err)
	return slices.DeleteFunc(tables, func(table string) bool {
		onlyForReplicas := k.name == "sqlite" && table == "forwarder_reports"
		return onlyForReplicas || db.QueryRow("SELECT 1 FROM "+table).Scan(new(int)) == nil
	})
}

func currentSchema() string {
	files, _ := fs.Glob(migrations.Postgres, "*.sql")
	version, _, _ := strings.Cut(files[len(files)-1], "_")
	return version
}

func TestBackupAndRestore(t *testing.T) {
	for _, kind := range storeKinds {
		t.Run(kind.name, func(t *testing.T) {
			dir := t.TempDir()
			if os.Getenv("TIDEMARK_WRITE_FIXTURE") != "" {
				dir = releasedStores
			}
			location, file := kind.empty(t), filepath.Join(dir, currentSchema()+"."+kind.name)
			keys := fillStore(t, kind.serve(t, location))
			kafka.Eventually(t, "fillStore to leave a row in every table", func() bool { return len(kind.emptyTables(t, location)) == 0 })
			kind.backup(t, location, file) // while the console runs
			text, _ := json.Marshal(keys)
			storeStep(t, os.WriteFile(file+".json", append(text, '\n'), 0o600))
			kind.checkStore(t, file, keys)
		})
	}
}

func TestReleasedStoresOpen(t *testing.T) {
	for _, kind := range storeKinds {
		if _, err := os.Stat(filepath.Join(releasedStores, currentSchema()+"."+kind.name)); err != nil {
			t.Errorf("the current schema has no fixture: run TestBackupAndRestore with TIDEMARK_WRITE_FIXTURE=1: %v", err)
		}
		files, _ := filepath.Glob(filepath.Join(releasedStores, "*."+kind.name))
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) {
				var keys storeKeys
				text, err := os.ReadFile(file + ".json")
				storeStep(t, err)
				storeStep(t, json.Unmarshal(text, &keys))
				kind.checkStore(t, file, keys)
			})
		}
	}
}

func TestBackupOverwritesNothing(t *testing.T) {
	dir, existing := t.TempDir(), harness.File(t, "earlier.db", "an earlier backup")
	if result := harness.Run(t, "", "backup", existing+".new", "--data-dir", dir); result.Code == 0 || !strings.Contains(result.Stderr, "there is no store") {
		t.Errorf("of a folder without a store: %+v", result)
	}
	storetest.Open(t, "", dir)
	result := harness.Run(t, "", "backup", existing, "--data-dir", dir)
	if content, _ := os.ReadFile(existing); result.Code == 0 || string(content) != "an earlier backup" {
		t.Errorf("over an existing file: %+v", result)
	}
}
