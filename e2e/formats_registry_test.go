package e2e

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/big"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/avro"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/java"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/e2e/need"
	"github.com/tidemark-kafka/tidemark/internal/schema/fixed"
)

// startApicurio runs Apicurio Registry in memory, and returns the address of its
// Confluent-compatible API and a way to stop it.
func startApicurio(t *testing.T) (url string, stop func()) {
	need.Java(t)
	const release = "2.3.1.Final"
	classpath, err := java.Classpath("io.apicurio:apicurio-registry-app:" + release + ":tar.gz:all")
	if err != nil {
		t.Fatal(err)
	}
	dir, addr := t.TempDir(), kafka.FreeAddr()
	archive := filepath.Join(filepath.Dir(classpath), "apicurio-registry-app-"+release+"-all.tar.gz")
	if output, err := exec.Command("tar", "-xzf", archive, "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	host, port, _ := strings.Cut(addr, ":")
	cmd, err := java.Program{
		Main:  filepath.Join(dir, "apicurio-registry-app-"+release+"-runner.jar"),
		Flags: []string{"-Dquarkus.http.host=" + host, "-Dquarkus.http.port=" + port, "-jar"},
	}.Command()
	if err == nil {
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(stop)
	url = "http://" + addr + "/apis/ccompat/v6"
	kafka.Eventually(t, "Apicurio to start", func() bool {
		response, err := http.Get(url + "/subjects")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return url, stop
}

// registerSchema returns the frame that starts each value written with the schema.
func registerSchema(t *testing.T, registry, subject, kind, text string, references ...fixed.Reference) string {
	body, _ := json.Marshal(map[string]any{"schemaType": kind, "schema": text, "references": append([]fixed.Reference{}, references...)})
	response, err := http.Post(registry+"/subjects/"+subject+"/versions", "application/vnd.schemaregistry.v1+json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		ID      uint32
		Message string
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.ID == 0 {
		t.Fatalf("registering %s: %s %v", subject, answer.Message, err)
	}
	return string(binary.BigEndian.AppendUint32([]byte{0}, answer.ID))
}

func TestSchemasFromApicurio(t *testing.T) {
	broker := kafka.Shared(t)
	registry, stopRegistry := startApicurio(t)
	avroTopic, protoTopic, jsonTopic := broker.Topic(t, 1, "cleanup.policy=compact"), broker.Topic(t, 1, "cleanup.policy=compact"), broker.Topic(t, 1, "cleanup.policy=compact")

	const money = `{"type":"record","name":"Money","fields":[{"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":20,"scale":2}}]}`
	const payment = `{"type":"record","name":"Payment","fields":[{"name":"total","type":"Money"},{"name":"refund","type":["null","Payment"],"default":null}]}`
	registerSchema(t, registry, "money", "AVRO", money)
	avroFrame := registerSchema(t, registry, avroTopic+"-value", "AVRO", payment, fixed.Reference{Name: "Money", Subject: "money", Version: 1})
	registerSchema(t, registry, "weight", "PROTOBUF", `syntax = "proto3"; message Weight { int64 grams = 1; }`)
	protoFrame := registerSchema(t, registry, protoTopic+"-value", "PROTOBUF", `syntax = "proto3"; import "weight.proto"; message Parcel { Weight weight = 1; }`,
		fixed.Reference{Name: "weight.proto", Subject: "weight", Version: 1})
	jsonFrame := registerSchema(t, registry, jsonTopic+"-value", "JSON", `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","required":["docks"]}`)

	paid := func(cents int64) string {
		stored, err := avro.MustParse(strings.Replace(payment, `"Money"`, money, 1)).Encode(map[string]any{"total": map[string]any{"amount": big.NewRat(cents, 100)}})
		if err != nil {
			t.Fatal(err)
		}
		return avroFrame + string(stored)
	}
	console := harness.Serve(t, broker, "--schema-registry", registry)
	for _, c := range []struct{ topic, stored, shown, filter, bad, fault, good, written string }{
		{avroTopic, paid(1250), `"value":{"total":{"amount":12.50},"refund":null},"valueEncoding":"avro"`, "value.total.amount>12",
			`{"total":{"amount":0.001}}`, "total: amount: expected at most 2 decimal places", `{"total":{"amount":-7}}`, paid(-700)},
		{protoTopic, protoFrame + "\x00\x0a\x02\x08\x05", `"value":{"weight":{"grams":5}},"valueEncoding":"protobuf"`, "value.weight.grams==5",
			`{"wieght":{}}`, "wieght", `{"weight":{"grams":6}}`, protoFrame + "\x00\x0a\x02\x08\x06"},
		{jsonTopic, jsonFrame + `{"docks":4}`, `"value":{"docks":4},"valueEncoding":"json-schema"`, "value.docks<5",
			`{"doors":4}`, "missing property 'docks'", `{"docks":9}`, jsonFrame + `{"docks":9}`},
	} {
		path := harness.API + "/topics/" + c.topic
		broker.Produce(t, c.topic, kafka.Put("a", c.stored), kafka.Put("junk", c.stored[:5]+"\xff"))
		console.Get(t, path+"/state").Expect(200, c.shown, `"valueEncoding":"base64","error":"cannot be read with`)
		console.Get(t, path+"/state?filter="+c.filter).Expect(200, `"count":1`, c.shown)
		for _, read := range []string{"/records?filter=" + c.filter, "/history?key=a", "/diff?from=2000-01-01T00:00:00Z&filter=" + c.filter} {
			console.Get(t, path+read).Expect(200, c.shown).Lacks("junk")
		}
		if snapshot := streamSnapshot(t, console.Client, "topic="+c.topic+"&filter="+c.filter); !strings.Contains(snapshot, c.shown) {
			t.Errorf("the stream sends %s", snapshot)
		}
		console.Post(t, path+"/changes?format=records", "b, "+c.bad).Expect(422, c.fault)
		applyRecords(t, console.Client, c.topic, "b, "+c.good)
		if got := broker.State(t, c.topic)["b"]; got != c.written {
			t.Errorf("%s is stored as %q, not %q", c.good, got, c.written)
		}
	}

	stopRegistry()
	console.Get(t, harness.API+"/topics/"+avroTopic+"/key?key=a").Expect(200, "12.50")
	console.Restart(t)
	console.Get(t, harness.API+"/topics/"+avroTopic+"/key?key=a").Expect(200, `"valueEncoding":"base64"`, "the schema registry is unavailable")
}
