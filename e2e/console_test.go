package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestVersionAndBadStarts(t *testing.T) {
	if got := harness.Run(t, "", "version"); got.Code != 0 || !strings.HasPrefix(got.Stdout, "Tidemark ") {
		t.Errorf("version: %+v", got)
	}
	for want, flags := range map[string][]string{
		"no cluster is given":         nil,
		`line 1: unknown key "lisen"`: {"--config", harness.File(t, "tidemark.yaml", "lisen: 127.0.0.1:0")},
	} {
		got := harness.Run(t, "", append([]string{"serve", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir()}, flags...)...)
		if got.Code == 0 || !strings.Contains(got.Stderr, want) {
			t.Errorf("serve %s: %+v, want %q", flags, got, want)
		}
	}
}

func TestServerBasics(t *testing.T) {
	broker, data := kafka.Fake(t), t.TempDir()+"/data"
	console := harness.Start(t, []string{"TIDEMARK_CACHE_MEMORY="}, "serve", "--brokers", broker.Addr(), "--data-dir", data)
	if info, err := os.Stat(data); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the data folder is not private: %v, %v", info, err)
	}
	anybody := console.As("")
	anybody.Get(t, "/healthz").Expect(200, "ok")
	anybody.Do(t, http.MethodHead, "/readyz", nil).Expect(200)
	anybody.Get(t, "/api/v1/openapi.yaml").Expect(401)
	console.Get(t, "/api/v1/openapi.yaml").Expect(200, "openapi: 3.1.0", "/api/v1/clusters/{cluster}/topics:")
	console.Get(t, "/api/v1/nothing").Expect(404, `"detail":"there is nothing at /api/v1/nothing"`)
	console.Get(t, "/api/v1/clusters/other/topics").Expect(404, "no cluster named")
	console.Do(t, http.MethodPut, harness.API+"/topics", nil).Expect(405, "takes GET or POST, not PUT")
	console.Post(t, harness.API+"/topics", `{"name":"`+strings.Repeat("x", 1<<20)+`"}`).Expect(413, "larger than 1 MiB")

	page := console.Get(t, harness.Pages+"/topics").Expect(200)
	if policy := page.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content security policy is %q", policy)
	}
	styles := anybody.Get(t, regexp.MustCompile(`/static/\w+/console.css`).FindString(page.Body), "Accept-Encoding", "gzip").Expect(200)
	if !strings.Contains(styles.Header.Get("Cache-Control"), "immutable") || styles.Header.Get("Content-Encoding") != "gzip" {
		t.Errorf("a versioned file has the headers %v", styles.Header)
	}
	client := anybody.Get(t, "/static/tidemark.js").Expect(200, "export function connect")
	anybody.Get(t, "/static/tidemark.js", "If-None-Match", client.Header.Get("ETag")).Expect(304)

	t.Run("error page", func(t *testing.T) {
		b := console.Browser(t)
		b.Open("/nothing")
		b.See("h1", "Not Found")
		b.Audit("not-found")
	})
}

func TestShutdownFinishesRequestsInProgress(t *testing.T) {
	console := harness.Serve(t, kafka.Fake(t))
	conn, err := net.Dial("tcp", console.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	const body = `{"name":"late","partitions":1}`
	_, _ = fmt.Fprintf(conn, "POST %s/topics HTTP/1.1\r\nHost: console\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		harness.API, harness.AdminToken, len(body))
	if _, err := conn.Read(make([]byte, 64)); err != nil { // the handler asks for the body
		t.Fatal(err)
	}
	code := make(chan int)
	go func() { code <- console.Stop() }()
	console.AwaitLog(t, "shutting down")
	_, _ = io.WriteString(conn, body)
	if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "201 Created") {
		t.Errorf("the request got %q", answer)
	}
	if code := <-code; code != 0 {
		t.Errorf("the exit code is %d", code)
	}
}

func TestClustersAreIndependentAndRecover(t *testing.T) {
	live, lateAddr := kafka.Fake(t, kfake.SeedTopics(1, "rates")), kafka.FreeAddr()
	console := harness.Start(t, nil, "serve", "--config", harness.File(t, "tidemark.yaml", fmt.Sprintf(`
clusters:
  - {name: live, brokers: [%q], read-only: true}
  - {name: late, brokers: [%q]}`, live.Addr(), lateAddr)))
	console.Get(t, "/readyz").Expect(200)
	console.Get(t, "/api/v1/clusters/live/topics").Expect(200, `"name":"rates"`)
	console.Get(t, "/api/v1/clusters/late/topics").Expect(503, "cannot reach Kafka")

	b := console.Browser(t)
	b.Open("/")
	b.See("nav", "This cluster is read-only")
	b.See("tbody", "rates")
	b.Click("summary", "live")
	b.Audit("switcher")
	b.Click(".switcher a", "late")
	b.See("main", "Waiting for Kafka")
	kafka.Fake(t, kfake.Ports(int(netip.MustParseAddrPort(lateAddr).Port())), kfake.SeedTopics(1, "orders"))
	b.See("tbody", "orders")

	b.Click("a", "Tokens") // a page of no cluster keeps the one that was chosen
	b.See("h1", "Tokens")
	b.Click("nav a", "Topics")
	b.See("tbody", "orders")
}

func TestEachClusterHasItsOwnSecurityAndRegistry(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0") // takes connections, and never answers
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	settings := fmt.Sprintf("clusters:\n  - {name: silent, brokers: [%q]}\n", silent.Addr())
	for _, name := range []string{"blue", "green"} {
		registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+name+"-token" {
				t.Errorf("the registry of %s was sent %q", name, r.Header.Get("Authorization"))
			}
			_, _ = fmt.Fprintf(w, `{"schema":%q}`, `{"type":"record","name":"R","fields":[{"name":"`+name+`","type":"int"}]}`)
		}))
		defer registry.Close()
		broker := kafka.Fake(t, kfake.SeedTopics(1, "rates"), kfake.EnableSASL(), kfake.Superuser("PLAIN", name, name+"-pass"))
		settings += fmt.Sprintf("  - {name: %s, brokers: [%q], kafka-protocol: SASL_PLAINTEXT, kafka-sasl: PLAIN, kafka-user: %[1]s, kafka-password: %[1]s-pass, "+
			"schema-registry: %[3]q, schema-registry-token: %[1]s-token}\n", name, broker.Addr(), registry.URL)
		record := kafka.Put("k", "\x00\x00\x00\x00\x01\x0e") // schema 1, and 7
		record.Topic = "rates"
		producer := broker.Client(t, kgo.SASL(plain.Auth{User: name, Pass: name + "-pass"}.AsMechanism()))
		if err := producer.ProduceSync(t.Context(), record).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	console := harness.Start(t, nil, "serve", "--config", harness.File(t, "tidemark.yaml", settings))
	for _, name := range []string{"blue", "green"} {
		console.Get(t, "/api/v1/clusters/"+name+"/topics/rates/state").Expect(200, `"value":{"`+name+`":7}`)
		console.Get(t, "/c/"+name+"/topics").Expect(200, "rates")
	}
	console.Get(t, "/metrics").Expect(200, `cluster="green"`)
	if strings.Contains(console.Log(), "cluster=silent") {
		t.Error("the answers came only after the console had given up on the silent cluster")
	}
}
