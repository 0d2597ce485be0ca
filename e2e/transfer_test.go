package e2e

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// transferRun runs a command, and expects its exit code and each text in its output.
func transferRun(t *testing.T, stdin string, code int, args []string, texts ...string) harness.Result {
	t.Helper()
	result := harness.Run(t, stdin, args...)
	output := result.Stdout + result.Stderr
	if result.Code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		t.Fatalf("%q: exit %d, want %d and %q:\n%.2000s", args, result.Code, code, texts, output)
	}
	return result
}

// transferLog shows a topic's records without their places, in order of key.
func transferLog(t *testing.T, broker *kafka.Broker, topic string) (shown []string) {
	for _, r := range broker.Read(t, topic) {
		shown = append(shown, fmt.Sprintf("%q %q %t %q", r.Key, r.Value, r.Value == nil, r.Headers))
	}
	slices.Sort(shown)
	return shown
}

func TestPublishAndExportCommands(t *testing.T) {
	broker := kafka.Shared(t)
	topic, twin := broker.Topic(t, 3, "cleanup.policy=compact"), broker.Topic(t, 2, "cleanup.policy=compact")
	on := func(topic string, args ...string) []string {
		return append(args, "--topic", topic, "--brokers", broker.Addr())
	}
	transferRun(t, "a, 1\nb\n", 1, on(topic, "publish", "-"), "nothing was published", "line 2")
	transferRun(t, "", 1, on(topic, "publish", "-"), "no records")
	transferRun(t, "a;1,5\n", 1, on(topic, "publish", "-"), `--separator=";"`)
	transferRun(t, "a, 1\n", 1, on(topic, "publish", "-", "--mode", "replace"), "--server")
	transferRun(t, "a, 1\n", 1, on(topic, "publish", "-", "--read-only"), "read-only")
	transferRun(t, "a, 1\n", 1, on(topic+"-missing", "publish", "-"), "not found")
	transferRun(t, "", 1, on(topic+"-missing", "export"), "not found")
	transferRun(t, "key,zip\na,007\n", 0, on(topic, "publish", "-", "--dry-run"), "Would publish 1 record", `"zip" (text)`)
	if written := broker.Read(t, topic); len(written) > 0 {
		t.Fatalf("%d records were written", len(written))
	}

	// Enough keys for several batches on the way in, and several chunks on the way out.
	var file strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&file, "pair-%05d, {rate=%d.10}\n", i, i)
	}
	transferRun(t, "", 0, on(topic, "publish", harness.File(t, "rates.txt", file.String())), "Published 30,000 records")
	if got := transferRun(t, "", 0, on(topic, "export", "--format", "records"), "30,000 keys").Stdout; got != file.String() {
		t.Errorf("the export differs from the file: %.200s", got)
	}
	output := filepath.Join(t.TempDir(), "some.csv")
	transferRun(t, "", 0, on(topic, "export", "-o", output, "--prefix", "pair-0000", "--filter", "value.rate > 8"))

	odd := &kgo.Record{Key: []byte("\xff"), Value: []byte(" 1\n"), Headers: []kgo.RecordHeader{{Key: "by", Value: []byte{0}}}}
	broker.Produce(t, topic, odd, kafka.Put("empty", ""))
	transferRun(t, "", 1, on(topic, "export", "-o", output), `key "empty" cannot be written`, "jsonl")
	left, _ := os.ReadDir(filepath.Dir(output))
	if saved, _ := os.ReadFile(output); string(saved) != "key,rate\npair-00008,8.10\npair-00009,9.10\n" || len(left) != 1 {
		t.Errorf("after a failed export, %d files, and the earlier one holds %q", len(left), saved)
	}
	transferRun(t, transferRun(t, "", 0, on(topic, "export")).Stdout, 0, on(twin, "publish", "-"), "30,002 records")
	if !slices.Equal(transferLog(t, broker, twin), transferLog(t, broker, topic)) {
		t.Error("the copy differs")
	}
}

func TestPublishAndExportThroughAConsole(t *testing.T) {
	broker := kafka.Fake(t)
	topic := broker.Topic(t, 2, "cleanup.policy=compact")
	c := harness.Serve(t, broker)
	on := func(args ...string) []string {
		return append(args, "--topic", topic, "--server", c.URL, "--token", harness.AdminToken)
	}
	transferRun(t, "a, 1\nb\n", 1, on("publish", "-"), "line 2")
	transferRun(t, "x, 1\n", 0, on("publish", "-", "--dry-run"), "Previewed change", "1 added")
	transferRun(t, "", 0, on("publish", harness.File(t, "first.txt", "a, 1\nb, 2\n")), "Applied change", "2 added")
	transferRun(t, "a, 3\n", 1, on("publish", "-", "--mode", "replace"), "--confirm="+topic)
	transferRun(t, "", 1, on("publish", "-", "--mode", "replace", "--confirm", topic), "without any key")
	transferRun(t, "a, 3\n", 80, on("publish", "-", "--brokers", broker.Addr()), "--brokers cannot be used with --server")
	page := strings.Fields(transferRun(t, `a, "1"`, 0, on("publish", "-", "--dry-run"), "changes its type in 1 key").Stdout)
	c.Get(t, strings.TrimPrefix(page[len(page)-1], c.URL)).Expect(200, "Apply 1 record")
	transferRun(t, "a, 3\n", 0, on("publish", "-", "--mode", "replace", "--confirm", topic, "--atomic"), "1 changed, 1 deleted")
	if got := transferRun(t, "", 0, on("export", "--format", "records")).Stdout; got != "a, 3\n" {
		t.Errorf("got %q", got)
	}
	transferRun(t, "", 1, on("export", "--format", "csv"), "not a JSON object")
	c.Get(t, harness.API+"/changes?topic="+topic).Expect(200, "first.txt")
}

func TestExportRoute(t *testing.T) {
	broker := kafka.Fake(t)
	topic := broker.Topic(t, 2, "cleanup.policy=compact")
	flat := []*kgo.Record{
		kafka.Put("=a", `{"n": -1.50, "id": 73314510714175489, "s": "=cmd", "zip": "007"}`),
		kafka.Put("b", `{"zip":"8000","s":"","n":null}`), kafka.Put("c", `{n=2, s='x, y'}`),
	}
	flat[1].Headers = []kgo.RecordHeader{{Key: "by", Value: []byte("ops")}}
	for _, r := range flat {
		r.Timestamp = time.Now().Add(-time.Hour)
	}
	broker.Produce(t, topic, flat...)
	c := harness.Serve(t, broker)
	path := harness.API + "/topics/" + topic

	for _, format := range []string{"jsonl", "csv", "records"} {
		file := c.Get(t, path+"/export?format="+format).Expect(200, "73314510714175489")
		if !strings.HasPrefix(file.Header.Get("Content-Disposition"), "attachment; filename="+topic+".") {
			t.Errorf("%s: %v", format, file.Header)
		}
		c.Post(t, path+"/changes", file.Body).Expect(201, `"added":0,"changed":0,"deleted":0,"unchanged":3`)
	}
	c.Get(t, path+"/export?format=csv&separator=%3B").Expect(200, "key;n;id;s;zip\n'=a;-1.50;73314510714175489;'=cmd;007\n")
	c.Get(t, path+"/export?q=8000&raw=true").Expect(200, `"key":"Yg==","keyEncoding":"base64"`, `"valueEncoding":"base64"`).Lacks("\n{")
	c.Get(t, path+"/export?format=xml").Expect(400, "jsonl")
	c.Get(t, path+"-missing/export").Expect(404)

	broker.Produce(t, topic, kafka.Put("d", "two\nlines"))
	refused := c.Get(t, path+"/export?format=records").Expect(422, `\"d\"`, "line break").Lacks("73314510714175489")
	if refused.Header.Get("Content-Disposition") != "" {
		t.Error("the refusal is offered as a download")
	}
	past := path + "/export?format=records&at=" + url.QueryEscape(time.Now().Add(-time.Minute).Format(time.RFC3339))
	c.Get(t, past).Expect(200, "c, {n=2")

	b := c.Browser(t)
	b.Open(harness.Pages + "/topics/" + topic + "?prefix=b")
	b.Click("#open-export", "Export")
	b.See(".menu-items a", "CSV")
	b.Audit("export-menu")
	if got := b.Eval(`fetch(document.querySelector(".menu-items a[href*='format=csv']").href).then(r => r.text())`); got != "key,zip,s,n\nb,8000,,\n" {
		t.Errorf("the menu gives %q", got)
	}
	b.Open(harness.Pages + "/topics/" + topic)
	b.Click("#open-export", "Export")
	b.Click(".menu-items a", "CSV")
	b.See("main", "not a JSON object")
	b.Audit("export-refused")
}

func TestExportOfAPastThatIsGone(t *testing.T) {
	broker := kafka.Shared(t)
	topic := broker.Topic(t, 1)
	broker.Produce(t, topic, kafka.Put("a", "1"), kafka.Put("b", "2"))
	first := kadm.Offsets{}
	first.Add(kadm.Offset{Topic: topic, At: 1})
	if _, err := broker.Admin(t).DeleteRecords(t.Context(), first); err != nil {
		t.Fatal(err)
	}
	args := []string{"export", "--topic", topic, "--brokers", broker.Addr(), "--format", "records", "--at", time.Now().Add(time.Second).Format(time.RFC3339)}
	transferRun(t, "", 1, args, "--allow-inexact")
	transferRun(t, "", 0, append(args, "--allow-inexact"), "b, 2\n", "1 key")
}

func TestApplicationsWriteRecords(t *testing.T) {
	broker := kafka.Shared(t)
	name := broker.Name(t)
	table, events, closed := name+"-open-table", name+"-open-events", name+"-closed"
	broker.CreateTopic(t, table, 3, "cleanup.policy=compact", "max.message.bytes=1000")
	broker.CreateTopic(t, events, 2)
	broker.CreateTopic(t, closed, 1)
	admin := harness.Serve(t, broker)
	token := func(grant map[string]any) harness.Client {
		var made struct{ Token string }
		grant["name"], grant["topics"] = grant["role"], []string{name + "-open*"}
		admin.Post(t, "/api/v1/tokens", grant).Expect(201).JSON(&made)
		return admin.As(made.Token)
	}
	editor, records := token(map[string]any{"role": "editor"}), harness.API+"/topics/"+table+"/records"

	good := `{"key":"a","value":1},`
	editor.Post(t, records, `{"key":"a","value":1}`).Expect(400, "array")
	editor.Post(t, records, `[`+good+`{"value":1}]`).Expect(422, "record 2", "without a key")
	editor.Post(t, records, `[`+good+`{"key":"b","value":1,"partition":3}]`).Expect(422, "no partition 3")
	editor.Post(t, records, `[`+good+`{"key":"b","value":"`+strings.Repeat("x", 1000)+`"}]`).Expect(413, "max.message.bytes")
	editor.Post(t, records, `[`+strings.Repeat(good, 10_000)+`{"key":"b","value":1}]`).Expect(413, "10000 records")
	editor.Post(t, harness.API+"/topics/"+table+"-missing/records", `[{"key":"a","value":1}]`).Expect(404)
	one := fmt.Sprintf(`{"topic":%q,"key":"a","value":1}`, table)
	editor.Post(t, "/produce", fmt.Sprintf(`[%s,{"topic":%q,"value":1}]`, one, closed)).Expect(403, closed)
	editor.Post(t, "/produce", fmt.Sprintf(`[%s,{"topic":%q}]`, one, events)).Expect(400, "record 2")
	admin.Post(t, "/produce", `[{"topic":"__consumer_offsets","key":"a","value":1}]`).Expect(403, "internal")
	admin.As("").Post(t, "/produce", "["+one+"]").Expect(401)
	for _, reader := range []harness.Client{token(map[string]any{"role": "viewer"}), token(map[string]any{"role": "stream", "keyPrefix": "a"})} {
		reader.Post(t, "/produce", "["+one+"]").Expect(403)
		reader.Post(t, records, `[{"key":"a","value":1}]`).Expect(403)
	}
	if written := broker.Read(t, table); len(written) > 0 {
		t.Fatalf("%d records were written", len(written))
	}

	// A key is deleted in every partition that holds it.
	home := kafkacore.Murmur2([]byte("a"), 3)
	broker.ProduceTo(t, table, (home+1)%3, kafka.Put("stray", "0"))
	broker.ProduceTo(t, table, (home+2)%3, kafka.Put("stray", "0"))
	editor.Post(t, records, `[{"key":"a","value":{"id": 73314510714175489}},{"key":"stray","deleted":true}]`).
		Expect(200, fmt.Sprintf(`{"records":[{"partition":%d,"offset":0},{"partition":`, home), `"offset":1}]}`)
	if got := broker.State(t, table); !maps.Equal(got, map[string]string{"a": `{"id": 73314510714175489}`}) {
		t.Errorf("got %v", got)
	}

	editor.Post(t, "/produce", fmt.Sprintf(`[{"topic":%q,"key":7,"value":{"n": 1.10},"partition":1,"headers":{"by":"ops"}},{"topic":%[1]q,"value":"text"}]`, events),
		"Ce-Type", "sale").Expect(200, `{"ok":true}`)
	want := []string{`"" "text" false [{"ce_type" "sale"}]`, `"7" "{\"n\":1.10}" false [{"by" "ops"} {"ce_type" "sale"}]`}
	if got := transferLog(t, broker, events); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	admin.Get(t, "/api/v1/audit").Expect(200, "records.write", "2 records", closed, "denied").Lacks("73314510714175489")
}

func TestPublishEncryptsWhereTheTopicDoes(t *testing.T) {
	broker := kafka.Fake(t)
	topic := broker.Topic(t, 1, "cleanup.policy=compact")
	config := harness.File(t, "tidemark.yaml", fmt.Sprintf("brokers: [%s]\ntopics:\n  - name: %s\n    encryption-password: secret\n    encryption-salt: 12ab\n", broker.Addr(), topic))
	on := func(args ...string) []string { return append(args, "--topic", topic, "--config", config) }
	transferRun(t, "a, {\"pin\":\"clear-text\"}\n", 0, on("publish", "-"))
	stored := broker.State(t, topic)
	exact := transferRun(t, "", 0, on("export"), "base64").Stdout
	transferRun(t, exact, 0, on("publish", "-"))
	if strings.Contains(stored["a"], "clear-text") || !maps.Equal(broker.State(t, topic), stored) {
		t.Errorf("stored %q, then %q", stored, broker.State(t, topic))
	}
	transferRun(t, "", 0, on("export", "--format", "csv"), "a,clear-text")
}
