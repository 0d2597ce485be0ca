package e2e

import (
	"bufio"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// awaitAnswer asks until the answer holds all the texts.
func awaitAnswer(t *testing.T, client harness.Client, path string, texts ...string) (answer harness.Response) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log("last answer:", answer.Body)
		}
	}()
	kafka.Eventually(t, strings.Join(texts, " and ")+" from "+path, func() bool {
		answer = client.Get(t, path)
		for _, text := range texts {
			if !strings.Contains(answer.Body, text) {
				return false
			}
		}
		return true
	})
	return answer
}

// healthEvents opens a stream. Each call of next reads one event's data, which is empty once the stream has ended.
func healthEvents(t *testing.T, client harness.Client, path string) (next func() harness.Response) {
	stream := client.Open(t, "GET", path, nil)
	t.Cleanup(func() { _ = stream.Body.Close() })
	lines := bufio.NewScanner(stream.Body)
	lines.Buffer(nil, 1<<20)
	return func() harness.Response {
		event := client.Get(t, "/healthz") // only a Response from the harness can fail the test
		event.Status, event.Body = stream.StatusCode, ""
		for lines.Scan() && lines.Text() != "" {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				event.Body += data
			}
		}
		return event
	}
}

func TestDashboardFollowsAnOutage(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	backlog(t, b, "orders", "billing")
	var down atomic.Bool
	b.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		return nil, errors.New("hang up"), down.Load()
	})
	console := harness.Serve(t, b)
	next := healthEvents(t, console.Client, harness.API+"/health/stream")
	next().Expect(200, `"status":"up"`, `"state":"up"`, `"lag":12`)
	page := console.Browser(t)
	page.Open(harness.Pages + "/health")
	page.See("[aria-label='Groups furthest behind']", "billing")
	page.See("[data-chart] canvas", "")
	page.Audit("health")

	down.Store(true)
	page.See(".banner", "Kafka is down")
	page.See("[aria-label=Outages]", "so far")
	page.Audit("health-down")
	for !strings.Contains(next().Expect(200, "status").Body, `"status":"down"`) {
		t.Log("an event from before the outage")
	}
	console.Get(t, "/metrics").Expect(200, `tidemark_cluster_status{cluster="default",status="down"} 1`).Lacks("tidemark_group_lag_records")
	console.Get(t, harness.Pages+"/topics").Expect(200, "Kafka is down", "orders")
	console.Get(t, harness.API+"/groups").Expect(200, `"name":"billing","state":"Unknown","lag":null`, `"incomplete"`)

	down.Store(false)
	page.Gone(".banner", "Kafka is down")
	page.Gone("[aria-label=Outages]", "so far")
	if code := console.Stop(); code != 0 {
		t.Errorf("exit code %d with health streams open", code)
	}
	page.See("[data-live-stale]", "Not updating")
	console.Restart(t)
	console.Get(t, harness.API+"/health/outages").Expect(200, `"status":"down"`, `"ongoing":false`)
}

func TestHealthStreamEndsWithItsToken(t *testing.T) {
	t.Parallel()
	console := harness.Serve(t, kafka.Fake(t))
	var made struct{ ID, Token string }
	console.Post(t, "/api/v1/tokens", `{"name":"wall","role":"viewer"}`).Expect(201).JSON(&made)
	next := healthEvents(t, console.As(made.Token), harness.API+"/health/stream")
	next().Expect(200, `"status":"up"`)
	console.Do(t, "DELETE", "/api/v1/tokens/"+made.ID, nil)
	kafka.Eventually(t, "the stream to end", func() bool { return next().Body == "" })
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	backlog(t, b, "orders", `a "quoted" group`)
	console := harness.Serve(t, b)
	console.As("").Get(t, "/metrics").Expect(401)
	console.Get(t, harness.API+"/health").Expect(200)
	console.Get(t, harness.API+"/topics/orders/state").Expect(200)
	console.Do(t, "MADEUP", "/made-up", nil)
	console.Get(t, "/metrics").Expect(200,
		`tidemark_cluster_status{cluster="default",status="up"} 1`,
		`tidemark_topic_written_records_total{cluster="default",topic="orders"} 20`,
		`tidemark_group_lag_records{cluster="default",group="a \"quoted\" group",topic="orders"} 12`,
		`tidemark_http_response_seconds_count{method="GET",route="/api/v1/clusters/{cluster}/health",status="200"} 1`,
		`tidemark_cache_keys{cluster="default",topic="orders"} 20`,
		"tidemark_streams_open 0",
		"go_goroutines",
	).Lacks("MADEUP", "made-up")
}

func TestExitOnKafkaDown(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	console := harness.Serve(t, b, "--exit-on-kafka-down")
	console.Get(t, harness.API+"/health").Expect(200, `"status":"up"`)
	b.Fake.Close()
	kafka.Eventually(t, "the console to exit", console.Exited)
	if code := console.Stop(); code == 0 || !strings.Contains(console.Log(), "the cluster is down") {
		t.Errorf("exit code %d, log:\n%s", code, console.Log())
	}
}
