package e2e

import (
	"bufio"
	"bytes"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

// streamSnapshot returns what a stream sends before it is ready.
func streamSnapshot(t *testing.T, client harness.Client, query string) string {
	response := client.Open(t, "GET", harness.API+"/stream?"+query, nil)
	defer func() { _ = response.Body.Close() }()
	var sent strings.Builder
	for lines := bufio.NewScanner(response.Body); lines.Scan() && !strings.HasSuffix(lines.Text(), "ready"); {
		sent.WriteString(lines.Text() + "\n")
	}
	return sent.String()
}

func applyRecords(t *testing.T, client harness.Client, topic, file string) (path string) {
	var change struct{ ID, Status string }
	client.Post(t, harness.API+"/topics/"+topic+"/changes?format=records", file).Expect(201).JSON(&change)
	path = harness.API + "/changes/" + change.ID
	client.Post(t, path+"/apply", nil).Expect(202)
	kafka.Eventually(t, "the change to be applied", func() bool {
		client.Get(t, path).JSON(&change)
		return change.Status == "applied"
	})
	return path
}

func TestEncryptedTopic(t *testing.T) {
	broker := kafka.Fake(t)
	broker.CreateTopic(t, "pins", 1, "cleanup.policy=compact")
	cipher, _ := codec.Encrypted(codec.String(), "päss", "12ab")
	stored, _ := cipher.Encode(`{"pin":"clear-one"}`)
	broker.Produce(t, "pins", kafka.Put("a", string(stored)))
	config := harness.File(t, "console.yaml", "topics:\n  - name: pins\n    encryption-password: ${PINS}\n    encryption-salt: 12ab\n")
	console := harness.Start(t, []string{"PINS=päss"}, "serve", "--brokers", broker.Addr(), "--config", config)
	var token struct{ Token string }
	console.Post(t, "/api/v1/tokens", `{"name":"ops","role":"editor"}`).Expect(201).JSON(&token)
	editor, path := console.As(token.Token), harness.API+"/topics/pins"

	change := applyRecords(t, console.Client, "pins", `b, {"pin":"clear-two"}`)
	if got, err := cipher.Decode([]byte(broker.State(t, "pins")["b"])); got != `{"pin":"clear-two"}` {
		t.Errorf("Kafka holds %q, %v", got, err)
	}
	console.Post(t, path+"/changes?format=records", `a, {"pin":"clear-one"}`).Expect(201, `"unchanged":1`)
	for _, read := range []string{path + "/state", path + "/key?key=a", change + "/diff",
		path + "/records", path + "/history?key=a", path + "/diff?from=2000-01-01T00:00:00Z", harness.Pages + "/topics/pins/compare",
		harness.Pages + "/topics/pins/log/search", harness.Pages + "/topics/pins/history/search?key=a", harness.Pages + "/topics/pins/record?partition=0&offset=0",
		harness.Pages + "/topics/pins/record/download?partition=0&offset=0&part=decoded", harness.Pages + "/topics/pins/key?key=a", harness.Pages + "/topics/pins/edit?key=a"} {
		console.Get(t, read).Expect(200, "clear-")
		editor.Get(t, read).Expect(200).Lacks("clear-")
	}
	for _, search := range []string{"q=clear-one", "filter=value.pin=='clear-one'"} {
		console.Get(t, path+"/state?"+search).Expect(200, `"count":1`)
		editor.Get(t, path+"/state?"+search).Expect(200, `"count":0`)
		editor.Get(t, path+"/records?"+search).Expect(200, `"records":[]`)
		if !strings.Contains(streamSnapshot(t, console.Client, "topic=pins&"+search), "clear-one") || strings.Contains(streamSnapshot(t, editor, "topic=pins&"+search), "put") {
			t.Errorf("a stream with %s does not follow the right to decrypt", search)
		}
	}
	if refused := editor.Post(t, path+"/changes?format=records", "c, clear-three"); refused.Status < 400 {
		t.Errorf("an editor's clear text got %d", refused.Status)
	}

	console.Stop()
	kept := map[string][]byte{"the log": []byte(console.Log())}
	data := os.DirFS(console.DataDir)
	err := fs.WalkDir(data, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			kept[name], err = fs.ReadFile(data, name)
		}
		return err
	})
	if err != nil || len(kept) < 2 {
		t.Fatal("the store was not read", err)
	}
	for name, content := range kept {
		if bytes.Contains(content, []byte("clear-")) || bytes.Contains(content, []byte("päss")) {
			t.Errorf("%s holds a secret", name)
		}
	}
}

func TestFormatsPage(t *testing.T) {
	console := harness.Start(t, nil, "demo")
	console.AwaitLog(t, "The demo is ready")
	b := console.Browser(t)
	for _, topic := range [][2]string{{"parcels", "940011189922385001"}, {"warehouses", "docks"}, {"stock-levels", "500107"}, {"bank-details", "Savings"}, {"payments", "SETTLED"}} {
		b.Open(harness.Pages + "/topics/" + topic[0])
		b.See("table", topic[1])
	}
	b.Audit("formats-avro-state")

	b.Click(".tabs a", "Formats")
	b.See("pre", "shop.Money")
	b.Audit("formats")
	b.Fill("select[name=key]", "hex")
	b.Click("button", "Save")
	b.See("table", "7061792d3230343030")

	console.Restart(t)
	path := harness.API + "/topics/payments/formats"
	console.Get(t, path).Expect(200, `"key":"hex","value":"auto"`)
	console.Do(t, "PATCH", path, `{"key":"xml"}`).Expect(400, "there is no format")
	console.Do(t, "PATCH", path, `{"key":"auto"}`).Expect(200, `"key":"auto"`)
	console.Get(t, harness.API+"/topics/stock-levels/key?key=500107").Expect(200, `"keyEncoding":"long"`, `"valueEncoding":"lenient-json"`)
}
