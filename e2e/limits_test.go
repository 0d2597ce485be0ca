package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// memoryCap is all that the console may ever have taken from the system, by the Go runtime's count.
const memoryCap = 512 << 20

// filler reads as one text over and over.
type filler struct {
	text string
	at   int
}

func (f *filler) Read(p []byte) (int, error) {
	n := copy(p, f.text[f.at:])
	f.at = (f.at + n) % len(f.text)
	return n, nil
}

// flood is a body of undeclared length, twice as long as the largest that any route takes.
func flood(start, unit string) io.Reader {
	return io.LimitReader(io.MultiReader(strings.NewReader(start), &filler{text: strings.Repeat(unit, 1<<14)}), 2<<30)
}

// eachNumber formats the numbers below n, one after another.
func eachNumber(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func cappedConsole(t *testing.T, b *kafka.Broker, flags ...string) *harness.Console {
	return harness.Start(t, []string{fmt.Sprint("GOMEMLIMIT=", memoryCap/2)}, append([]string{"serve", "--brokers", b.Addr()}, flags...)...)
}

func checkMemoryCap(t *testing.T, console *harness.Console) {
	t.Helper()
	if taken := metricValue(t, console.Get(t, "/metrics").Expect(200).Body, "go_memstats_sys_bytes"); taken > memoryCap {
		t.Errorf("the console has taken %.0f MiB", taken/(1<<20))
	}
}

// TestInputPastALimit follows docs/limits.md.
func TestInputPastALimit(t *testing.T) {
	b := kafka.Fake(t)
	b.CreateTopic(t, "rates", 1, "cleanup.policy=compact")
	b.CreateTopic(t, "wide", 600)
	b.CreateTopic(t, "large", 1)
	b.Produce(t, "rates", kafka.Put("a", "["+strings.Repeat("1,", 2000)+"1]"))
	var large []*kgo.Record
	for key := range 20 {
		large = append(large, kafka.Put(fmt.Sprint(key), strings.Repeat("x", 512<<10)))
	}
	b.Produce(t, "large", large...)
	console := cappedConsole(t, b, "--cache-memory=8MiB")

	const rates, stream = harness.API + "/topics/rates", harness.API + "/stream?"
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	filter := func(expression string) string { return rates + "/state?filter=" + url.QueryEscape(expression) }
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	for _, c := range []struct {
		name, path string
		body       any // a GET has none
		status     int
		says       string
	}{
		{"headers", rates + "/key?key=" + strings.Repeat("k", 140<<10), nil, 431, "Too Large"},
		{"body", harness.API + "/topics", flood(`{"name":"`, "x"), 413, "larger than 1 MiB"},
		{"form", "/users", url.Values{"name": {"ops"}, "topics": {strings.Repeat("x", 1<<20)}}, 413, "larger than 1 MiB"},
		{"page of state", rates + "/state?limit=10001", nil, 400, "from 1 to 10000"},
		{"page of changes", harness.API + "/changes?limit=1001", nil, 400, "from 1 to 1000"},
		{"page of the audit log", "/api/v1/audit?limit=1001", nil, 400, "1000"},
		{"page of the log", rates + "/records?limit=10001", nil, 400, "from 1 to 10000"},
		{"cache", harness.API + "/topics/large/state", nil, 413, "all caches share 8 MiB"},

		{"filter length", filter(strings.Repeat(" ", 4093) + "true"), nil, 400, "4096 characters"},
		{"filter steps", filter("value.all(a, value.all(b, value.all(c, true)))"), nil, 400, "1000000 steps"},
		{"filter pattern", filter(`key.matches("a{1000}b{1000}c{1000}")`), nil, 400, "2000"},

		{"topics of a stream", stream + eachNumber("topic=t%d&", 33), nil, 400, "1 to 32 topics"},
		{"partitions of a stream", stream + "topic=wide", nil, 400, "more partitions than"},

		{"bytes of a write", rates + "/records", flood(`[{"key":"k","value":"`, "x"), 413, "larger than 16 MiB"},
		{"records of a write", rates + "/records", list(`{"value":1}`, 1_390_000), 413, "at most 10000 records"},
		{"records of a dafka write", "/produce", list(`{}`, 5_500_000), 413, "at most 10000 records"},
		{"topics of a write", "/produce", "[" + eachNumber(`{"topic":"t%d","value":1},`, 100) + `{"topic":"t","value":1}]`, 413, "100 topics"},
		{"record for its topic", rates + "/records", `[{"key":"k","value":"` + strings.Repeat("x", 2<<20) + `"}]`, 413, "max.message.bytes"},
		{"depth of a write", rates + "/records", `[{"key":"k","value":` + deep + `}]`, 400, "500"},

		{"line of a file", rates + "/changes?format=records", flood("k, ", "x"), 422, "64 MiB"},
		{"value over many lines", rates + "/changes?format=multiline", flood("k, [\n", strings.Repeat("1,", 40)+"\n"), 422, "64 MiB"},
		{"quote that never closes", rates + "/changes?format=csv", flood("key,a\nk,\"", strings.Repeat("x", 80)+"\n"), 422, "64 MiB"},
		{"depth in a file", rates + "/changes?format=multiline", "k, " + deep, 422, "500"},
		{"columns of a file", rates + "/changes?format=csv", "key" + eachNumber(",c%d", 1001) + "\nk\n", 422, "1000"},
		{"cells of a row", rates + "/changes?format=csv", flood("key,a\nk", ",1"), 422, "64 MiB"},
		{"bad lines", rates + "/changes?format=jsonl", flood("", "x\n"), 422, "line 100"},

		{"policy file", harness.API + "/policies", flood("", "#"), 413, "larger than 8 MiB"},
		{"keys of a mapping", harness.API + "/policies", eachNumber("k%d: 1\n", 100_000), 422, "2000 keys"},
		{"partitions of a topic", harness.API + "/topics", `{"name":"vast","partitions":10001}`, 422, "10000"},
		{"group reset", harness.API + "/groups/billing/reset", flood("", " "), 413, "larger than 16 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			defer checkMemoryCap(t, console)
			method := http.MethodGet
			if c.body != nil {
				method = http.MethodPost
			}
			console.Do(t, method, c.path, c.body).Expect(c.status, c.says)
		})
	}

	// The body never comes, so only its declared length can be the reason.
	t.Run("file", func(t *testing.T) {
		silence, hangUp := io.Pipe()
		defer func() { _ = hangUp.Close() }()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, console.URL+rates+"/changes", silence)
		request.ContentLength = 1<<30 + 1
		request.Header.Set("Authorization", "Bearer "+harness.AdminToken)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer, err := io.ReadAll(response.Body)
		if err := cmp.Or(err, response.Body.Close()); err != nil || response.StatusCode != 413 || !strings.Contains(string(answer), "larger than 1 GiB") {
			t.Errorf("%s: %s, %v", response.Status, answer, err)
		}
	})

	console.Get(t, rates+"/state").Expect(200, `"count":1,`)
	if written := len(b.Read(t, "rates")); written != 1 {
		t.Errorf("refused requests left %d records", written-1)
	}
}

func TestStreamsPastALimit(t *testing.T) {
	b := kafka.Fake(t)
	const topics = 25
	for i := range topics {
		b.CreateTopic(t, fmt.Sprint("t", i), 1)
	}
	console := cappedConsole(t, b)
	for search := range 2000 / topics {
		console.Stream(t, eachNumber("topic=t%d&", topics)+fmt.Sprint("q=", search)).Expect("reset")
	}
	console.Stream(t, "topic=t0&q=another").Expect("end too-many-filters")
	console.Stream(t, "topic=t0&q=0").Expect("reset", "ready")

	for range 2000 {
		if response := console.Open(t, http.MethodGet, harness.API+"/health/stream", nil); response.StatusCode != http.StatusOK {
			t.Fatalf("a health stream within the limit: %s", response.Status)
		}
	}
	console.Get(t, harness.API+"/health/stream").Expect(429, "2000 health streams")
	checkMemoryCap(t, console)
}

func TestFilesPastALimit(t *testing.T) {
	b := kafka.Fake(t)
	b.CreateTopic(t, "rates", 1)
	vast := harness.File(t, "vast.txt", "")
	if err := os.Truncate(vast, 1<<30+1); err != nil {
		t.Fatal(err)
	}
	for says, args := range map[string][]string{
		"1 GiB":                         {"publish", vast, "--topic=rates", "--brokers", b.Addr()},
		"8 MiB":                         {"policy", "apply", vast, "--brokers", b.Addr()},
		"vast.txt is larger than 8 MiB": {"export", "--topic=rates", "--kafka-properties", vast},
	} {
		if result := harness.Run(t, "", args...); result.Code == 0 || !strings.Contains(result.Stderr, says) {
			t.Errorf("%s: %.300v", args[0], result)
		}
	}
}
