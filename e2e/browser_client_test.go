package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// frontEnd opens an empty page on another origin, with tidemark.js as window.tidemark.
func frontEnd(t *testing.T, console *harness.Console) *harness.Browser {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Front-end</title>")
	}))
	t.Cleanup(site.Close)
	b := console.As("").Browser(t)
	b.Open(site.URL)
	b.Eval(`import("` + console.URL + `/static/tidemark.js").then(module => void (window.tidemark = module))`)
	return b
}

// churn writes and deletes at random.
func churn(t *testing.T, random *rand.Rand, broker *kafka.Broker, topic string) {
	t.Helper()
	var records []*kgo.Record
	for range 60 {
		record := kafka.Put(fmt.Sprint("clé ", random.IntN(40)), fmt.Sprint(random.IntN(1000)))
		if random.IntN(4) == 0 {
			record.Value = nil
		}
		records = append(records, record)
	}
	broker.Produce(t, topic, records...)
}

// expectState waits until a Map of records in the page equals the topic.
func expectState(t *testing.T, b *harness.Browser, records string, broker *kafka.Broker, topic string) {
	t.Helper()
	want, _ := json.Marshal(broker.State(t, topic))
	b.Wait(fmt.Sprintf(`((got, want) => got.size === want.length && want.every(([key, value]) => String(got.get(key)?.value) === value))(%s, Object.entries(%s))`, records, want))
}

func TestPlainEventSourceAcrossRestarts(t *testing.T) {
	broker, random := kafka.Shared(t), rand.New(rand.NewPCG(1, 2))
	topic := broker.Topic(t, 4, "cleanup.policy=compact")
	churn(t, random, broker, topic)
	console := harness.Serve(t, broker, "--cors-origins", "loopback")
	_, token := issueToken(t, console.Client, `"role":"stream"`)
	b := frontEnd(t, console)
	b.Eval(`(() => {
		Object.assign(window, {state: new Map(), resets: 0});
		const events = new EventSource("` + console.URL + harness.API + `/stream?topic=` + topic + `&token=` + token + `");
		events.addEventListener("reset", () => { state.clear(); resets++; });
		events.addEventListener("put", ({data}) => state.set(JSON.parse(data).key, JSON.parse(data)));
		events.addEventListener("delete", ({data}) => state.delete(JSON.parse(data).key));
	})()`)
	expectState(t, b, "state", broker, topic)
	for _, end := range []func(){console.Kill, func() { console.Stop() }} {
		churn(t, random, broker, topic)
		end()
		churn(t, random, broker, topic)
		console.Restart(t)
		expectState(t, b, "state", broker, topic)
	}
	if resets := b.Eval("resets"); resets != "1" {
		t.Errorf("%s snapshots were sent, where one would do", resets)
	}
}

// cuttingProxy ends the next response after as many bytes as cut holds, or makes it a bare 404 if that is negative.
func cuttingProxy(t *testing.T, console *harness.Console, cut *atomic.Int64) string {
	target, _ := url.Parse(console.URL)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(r *http.Response) error {
			if n := cut.Swap(0); n < 0 {
				r.StatusCode = http.StatusNotFound
				r.Header.Set("Content-Type", "text/plain")
				_ = r.Body.Close()
				r.Body = http.NoBody
			} else if n > 0 {
				r.Body = struct {
					io.Reader
					io.Closer
				}{iotest.HalfReader(io.LimitReader(r.Body, n)), r.Body}
			}
			return nil
		},
	})
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy.URL
}

func TestBrowserClient(t *testing.T) {
	broker, random := kafka.Fake(t), rand.New(rand.NewPCG(3, 4))
	for _, topic := range []string{"a", "b", "ids"} {
		broker.CreateTopic(t, topic, 3, "cleanup.policy=compact")
	}
	churn(t, random, broker, "a")
	churn(t, random, broker, "b")
	console := harness.Start(t, nil, "serve", "--brokers", broker.Addr(), "--config",
		harness.File(t, "tidemark.yaml", "cors-origins: [loopback]\npublic: [{topics: [a, b]}]"))
	b := frontEnd(t, console)
	stream := console.URL + harness.API + "/stream"

	t.Log("a snapshot that is cut off is never shown, and later cuts lose nothing")
	var cut atomic.Int64
	cut.Store(1500)
	b.Eval(`(window.snapshots = [], window.both = tidemark.connect("` + cuttingProxy(t, console, &cut) + harness.API + `/stream?topic=a&topic=b",
		{onChange: ({topic, state, snapshot}) => snapshots.push(topic + ":" + snapshot + ":" + state.size)}), 0)`)
	b.Wait(`both.status === "live"`)
	if got, want := b.Eval("snapshots.sort()"), fmt.Sprintf("a:true:%d,b:true:%d", len(broker.State(t, "a")), len(broker.State(t, "b"))); got != want {
		t.Errorf("the changes were %s, want %s", got, want)
	}
	for _, at := range []int64{1 + random.Int64N(3000), 1 + random.Int64N(3000), 1 + random.Int64N(3000), -1} {
		b.Eval("both.pause()")
		churn(t, random, broker, "a")
		churn(t, random, broker, "b")
		cut.Store(at)
		b.Eval("both.resume()")
		expectState(t, b, `both.topics.get("a")`, broker, "a")
		expectState(t, b, `both.topics.get("b")`, broker, "b")
	}

	t.Log("a hidden tab lets go of its stream")
	const setHidden = `(Object.defineProperty(document, "hidden", {value: %t, configurable: true}), document.dispatchEvent(new Event("visibilitychange")), both.status)`
	if status := b.Eval(fmt.Sprintf(setHidden, true)); status != "paused" {
		t.Errorf("hidden, it is %s", status)
	}
	churn(t, random, broker, "a")
	b.Eval(fmt.Sprintf(setHidden, false))
	expectState(t, b, "both.state", broker, "a")
	b.Eval("both.close()")

	t.Log("a revoked token is renewed, and the stream goes on; a refusal is final")
	firstID, first := issueToken(t, console.Client, `"role":"stream"`)
	_, second := issueToken(t, console.Client, `"role":"stream"`)
	b.Eval(fmt.Sprintf(`(window.tokens = [%q, %q], window.ids = tidemark.connect("%s?topic=ids", {token: async () => tokens.shift()}),
		tidemark.connect("%[3]s?topic=ids", {onStatus: (status, error) => window.refusal = status + ": " + error?.message}), 0)`, first, second, stream))
	b.Eval(fmt.Sprintf(`(window.told = [], window.fixed = tidemark.connect("%s?topic=ids", {token: %q, onStatus: (status, error) => told.push(error?.message ?? status)}), 0)`, stream, first))
	b.Wait(`ids.status === "live" && told.length && window.refusal?.startsWith("failed: sign in")`)
	console.Do(t, http.MethodDelete, "/api/v1/tokens/"+firstID, nil).Expect(204)
	b.Wait(`tokens.length === 0 && ids.status === "live" && fixed.status === "failed"`)
	if told := b.Eval("told"); told != "live,the token was revoked or the session ended" {
		t.Errorf("after an end without retry, a client with one token was told %s", told)
	}

	t.Log("big integers stay exact, and a binary key is not the text that spells it")
	broker.Produce(t, "ids", kafka.Put("AP8=", `{"id":73314510714175489,"rate":1.5}`), kafka.Put("\x00\xff", `"bytes"`))
	b.Wait(`ids.state.size === 2 && ids.state.get("AP8=").value.id === 73314510714175489n && ids.state.get("AP8=").value.rate === 1.5`)

	const tricky = `["a\"9007199254740993",9007199254740991,-9007199254740993,0.12345678901234567,1e21,{"9007199254740993":9007199254740993}]`
	got := b.Eval(`JSON.stringify(tidemark.parseExact(` + harness.Quote(tricky) + `), (_, value) => typeof value === "bigint" ? value + "n" : value)`)
	if want := `["a\"9007199254740993",9007199254740991,"-9007199254740993n",0.12345678901234566,1e+21,{"9007199254740993":"9007199254740993n"}]`; got != want {
		t.Errorf("parseExact gives %s", got)
	}

	t.Log("log mode passes every record on, and keeps none")
	b.Eval(`(window.seen = 0, window.log = tidemark.connect("` + stream + `?topic=b&from=earliest", {onChange: ({records}) => seen += records.length}), 0)`)
	b.Wait(fmt.Sprintf(`log.status === "live" && seen === %d && log.state.size === 0`, len(broker.Read(t, "b"))))
}
