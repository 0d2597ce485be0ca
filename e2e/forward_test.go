package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// forwardProcess is a running "console forward".
type forwardProcess struct {
	command *exec.Cmd
	monitor string
}

// startForwarder takes variables as NAME=value and flags as --name=value, and waits for /ready.
func startForwarder(t *testing.T, settings ...string) *forwardProcess {
	t.Helper()
	addr := kafka.FreeAddr()
	_, port, _ := net.SplitHostPort(addr)
	p := &forwardProcess{harness.Command(t, "forward"), "http://" + addr}
	for _, setting := range append(settings, "MONITORING_SERVER_PORT="+port) {
		if strings.HasPrefix(setting, "--") {
			p.command.Args = append(p.command.Args, setting)
		} else {
			p.command.Env = append(p.command.Env, setting)
		}
	}
	var log strings.Builder
	p.command.Stderr = &log
	if err := p.command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if p.stop(os.Kill); t.Failed() {
			t.Log(log.String())
		}
	})
	kafka.Eventually(t, "the forwarder to be ready", func() bool { return p.get("/ready") == "true" })
	return p
}

func (p *forwardProcess) get(path string) string {
	response, err := http.Get(p.monitor + path)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func (p *forwardProcess) metric(name string) string {
	_, value, _ := strings.Cut(regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(name)+` .*`).FindString(p.get("/metrics")), " ")
	return value
}

// stop returns the exit code.
func (p *forwardProcess) stop(signal os.Signal) int {
	_ = p.command.Process.Signal(signal)
	_ = p.command.Wait()
	return p.command.ProcessState.ExitCode()
}

// webhook is a target that refuses values with "bad" in them until it is mended.
type webhook struct {
	*httptest.Server
	mu       sync.Mutex
	mended   bool
	accepted []string
}

func startWebhook(t *testing.T) *webhook {
	h := &webhook{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h.mu.Lock()
		defer h.mu.Unlock()
		if strings.Contains(string(body), "bad") && !h.mended {
			http.Error(w, "<b>refused</b>", http.StatusUnprocessableEntity)
			return
		}
		h.accepted = append(h.accepted, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.URL.Path, body, r.Header.Get("Authorization"))))
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *webhook) mend() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.mended = true
}

// expect waits for as many records as are given, in any order, and forgets them.
func (h *webhook) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	kafka.Eventually(t, fmt.Sprint("the target to get ", want), func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		got, h.accepted = append(got, h.accepted...), nil
		return len(got) >= len(want)
	})
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the target got %q, want %q", got, want)
	}
}

// The variables are those of the consumer service in dafka-consumer's compose example.
func TestForwardIsADropInForDafka(t *testing.T) {
	t.Parallel()
	b, target := kafka.Shared(t), startWebhook(t)
	name := b.Name(t)
	b.CreateTopic(t, name+"-foo", 2)
	b.Produce(t, name+"-foo", kafka.Put("k", "before the group"))
	variables := []string{
		"KAFKA_BROKER=" + b.Addr(), "TARGET_BASE_URL=" + target.URL + "/", "DEAD_LETTER_TOPIC=" + name + "-dead-letter", "GROUP_ID=" + name,
		strings.ReplaceAll("TOPICS_ROUTES=@foo:consume,@bar:consume,^@([^.]+).bar:consume", "@", name+"-"),
	}
	forwarder := startForwarder(t, variables...)
	b.Produce(t, name+"-foo", kafka.Put("k", "bad"), kafka.Put("k", "good"))
	b.CreateTopic(t, name+"-later.bar", 1)
	b.Produce(t, name+"-later.bar", kafka.Put("k", "later"))
	target.expect(t, "/consume good", "/consume later")
	if got := forwarder.get("/alive") + " " + forwarder.metric("dead_letter_produced"); got != "true 1" {
		t.Errorf("alive and dead letters: %s", got)
	}
	if code := forwarder.stop(syscall.SIGTERM); code != 0 {
		t.Errorf("exit code %d", code)
	}

	b.Produce(t, name+"-foo", kafka.Put("k", "while stopped"))
	startForwarder(t, variables...)
	target.expect(t, "/consume while stopped")
}

func TestForwardRunsTheForwardersOfAFile(t *testing.T) {
	t.Parallel()
	b, target := kafka.Fake(t), startWebhook(t)
	b.CreateTopic(t, "orders", 1)
	file := harness.File(t, "tidemark.yaml", fmt.Sprintf(`
brokers: [%s]
forwarders:
  - { name: one, target: %[2]s, routes: [{ topics: orders, path: one }], headers: { Authorization: "${HOOK_TOKEN}" } }
  - { name: two, target: %[2]s, routes: [{ topics: "ord.*", path: two }], batch-size: 10, retry: { max-delay: 1s } }
`, b.Addr(), target.URL))
	forwarder := startForwarder(t, "--config="+file, "HOOK_TOKEN=Bearer abc")
	b.Produce(t, "orders", kafka.Put("k", "1"))
	target.expect(t, "/one 1 Bearer abc", "/two [1]")
	kafka.Eventually(t, "the metric", func() bool { return forwarder.metric(`process_message_success{group="two"}`) == "1" })
}

func TestForwarderSettingsAreChecked(t *testing.T) {
	t.Parallel()
	if result := harness.Run(t, "", "forward"); result.Code == 0 || !strings.Contains(result.Stderr, "GROUP_ID: it is required") {
		t.Errorf("without settings: %+v", result)
	}
	const good = "{ name: a, target: 'http://127.0.0.1:1', routes: [{ topics: t }] }"
	for want, settings := range map[string]string{
		`forwarder "a": target: it must be a URL`: "forwarders: [{ name: a, target: billing, routes: [{ topics: t }] }]",
		`unknown key "dead-letters"`:              "forwarders: [{ name: a, dead-letters: d }]",
		"another has the same name":               "forwarders: [" + good + ", " + good + "]",
		"the cluster is read-only":                "read-only: true\nforwarders: [" + good + "]",
	} {
		file := harness.File(t, "tidemark.yaml", "brokers: ['"+kafka.Fake(t).Addr()+"']\n"+settings)
		if result := harness.Run(t, "", "forward", "--config", file); result.Code == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("want %q, got %+v", want, result)
		}
	}
}
