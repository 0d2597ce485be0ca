package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/chromedp/chromedp/kb"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/e2e/need"
)

// readUntil reads a stream up to the line that holds the text, and no further.
func readUntil(t *testing.T, stream io.Reader, text string) string {
	t.Helper()
	var read strings.Builder
	for lines := bufio.NewScanner(iotest.OneByteReader(stream)); lines.Scan(); {
		if read.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), text) {
			return read.String()
		}
	}
	t.Fatalf("the stream ended without %q:\n%s", text, read.String())
	return ""
}

// expectLiveStream checks that single small events arrive as they happen.
func expectLiveStream(t *testing.T, c harness.Client, broker *kafka.Broker) *http.Response {
	t.Helper()
	stream := c.Open(t, http.MethodGet, harness.API+"/stream?topic=rates", nil)
	readUntil(t, stream.Body, "event: ready")
	broker.Produce(t, "rates", kafka.Put("EUR/USD", `{"rate":1.1}`))
	readUntil(t, stream.Body, `{"rate":1.1}`)
	return stream
}

// startNginx runs nginx with its defaults and one proxy_pass.
func startNginx(t *testing.T, addr, upstream string) {
	t.Helper()
	dir := t.TempDir()
	nginx := exec.CommandContext(t.Context(), need.Nginx(t), "-p", dir, "-e", "stderr", "-c", harness.File(t, "nginx.conf", fmt.Sprintf(`
daemon off; master_process off; pid nginx.pid;
events {}
http {
  access_log off; gzip on;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server { listen %s; location /tools/kafka/ { proxy_pass http://%s; } }
}`, addr, upstream)))
	nginx.Cancel = func() error { return nginx.Process.Signal(syscall.SIGTERM) }
	nginx.Stderr = t.Output()
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nginx.Wait() })
	kafka.Eventually(t, "nginx", func() bool {
		response, err := http.Get("http://" + addr + "/tools/kafka/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func TestBehindNginxUnderABasePath(t *testing.T) {
	broker, front := kafka.Fake(t), kafka.FreeAddr()
	broker.CreateTopic(t, "rates", 1, "cleanup.policy=compact")
	console := harness.Serve(t, broker, "--public-url", "http://"+front+"/tools/kafka")
	startNginx(t, front, console.Addr)
	expectLiveStream(t, console.Client, broker)
	harness.Client{URL: "http://" + console.Addr}.Get(t, "/healthz").Expect(200)
	// Over plain HTTP to another machine, a browser names its origin and nothing more.
	console.As("").Post(t, "/signin", nil, "Origin", "http://"+front).Expect(401, "password is wrong")
	console.As("").Post(t, "/signin", nil, "Origin", "http://other.example").Expect(403, "another origin")

	b := console.As("").Browser(t)
	b.Open(console.AwaitLog(t, linkPattern)[0])
	b.Fill("[name=password]", testPassword)
	b.Press(kb.Enter)
	b.Click("tbody a", "rates")
	stateRow(b, "EUR/USD", "1.1")
	b.See(".live", "Live")

	// While the console is away nginx answers 502, and the page outlives that.
	console.Kill()
	b.Wait(`document.querySelector(".live").title.includes("502")`)
	broker.Produce(t, "rates", kafka.Put("EUR/USD", `{"rate":1.2}`))
	console.Restart(t)
	stateRow(b, "EUR/USD", "1.2")
}

func TestOverHTTP2(t *testing.T) {
	donor := httptest.NewUnstartedServer(nil) // for its certificate, which covers loopback
	donor.EnableHTTP2 = true
	donor.StartTLS()
	defer donor.Close()
	broker := kafka.Fake(t)
	broker.CreateTopic(t, "rates", 1)
	console := harness.Serve(t, broker, certificateFlags(t, donor.TLS.Certificates[0])...)
	console.HTTP = donor.Client()
	stream := expectLiveStream(t, console.Client, broker)
	if stream.ProtoMajor != 2 {
		t.Errorf("the stream came over %s", stream.Proto)
	}

	// HTTP/1.1 would stop at six streams.
	b := console.Browser(t)
	b.Open(harness.Pages + "/topics/rates")
	b.Eval(`Promise.all(Array.from({length: 20}, () => new Promise(ready =>
		new EventSource("` + harness.API + `/stream?topic=rates").addEventListener("ready", ready))))`)

	console.Stop()
	readUntil(t, stream.Body, "event: end")
}

func certificateFlags(t *testing.T, certificate tls.Certificate) []string {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := func(kind string, content []byte) string {
		return harness.File(t, "tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})))
	}
	return []string{"--tls-cert", file("CERTIFICATE", certificate.Certificate[0]), "--tls-key", file("PRIVATE KEY", key)}
}
