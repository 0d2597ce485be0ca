package forward_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
)

func withHeaders(r *kgo.Record, pairs ...string) *kgo.Record {
	for i := 0; i < len(pairs); i += 2 {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: pairs[i], Value: []byte(pairs[i+1])})
	}
	return r
}

func TestRequestDescribesTheRecord(t *testing.T) {
	s := newScene(t, nil)
	s.config.Parallelism = 1
	first := withHeaders(kafka.Put("EUR/USD", `{"rate": 1.10}`), "trace-id", "old", "trace-id", "t1", "original-topic", "upstream")
	first.Timestamp = time.UnixMilli(1767225600000)
	s.broker.Produce(t, "in", first, kafka.Tombstone("gone"), &kgo.Record{Value: []byte{}}, kafka.Put("\x00ü\r\n", "x"))
	s.start()
	posts := s.settled(4)
	s.expect("request", []string{posts[0].URL.Path, posts[0].body}, `[/consume {"rate": 1.10}]`)
	posts[0].Header.Del("User-Agent")
	s.expect("headers", posts[0].Header, http.Header{
		"Content-Type": {"application/json; charset=utf-8"}, "Content-Length": {"14"}, "Trace-Id": {"t1"}, "Original-Topic": {"upstream"},
		"X-Record-Topic": {"in"}, "X-Record-Partition": {"0"}, "X-Record-Offset": {"0"}, "X-Record-Timestamp": {"1767225600000"},
		"X-Record-Original-Topic": {"upstream"}, "X-Record-Key": {"EUR/USD"},
	})
	for i, want := range []string{`[gone] [] [true] ""`, `[] [] [] ""`, `[AMO8DQo=] [base64] [] "x"`} {
		h := posts[i+1].Header
		s.expect("key and tombstone", fmt.Sprintf("%s %s %s %q", h["X-Record-Key"], h["X-Record-Key-Encoding"], h["X-Record-Tombstone"], posts[i+1].body), want)
	}
}

func TestRecordHeadersCannotBreakOrRedirectARequest(t *testing.T) {
	s := newScene(t, nil)
	s.config.Headers, s.config.BodyHeaders = map[string]string{"x-api-key": "ours"}, []string{"meta"}
	s.config.Parallelism = 1
	body := `{"meta":{"tenant":"acme","id":73314510714175489,"none":null,"Authorization":"theirs"}}`
	crowded := kafka.Put(strings.Repeat("k", 20_000), "{}")
	for i := range 500 {
		withHeaders(crowded, fmt.Sprint("h", i), "v")
	}
	s.broker.Produce(t, "in", withHeaders(kafka.Put("k", body),
		"Host", "elsewhere.invalid", "authorization", "theirs", "Content-Length", "1", "Transfer-Encoding", "chunked", "Connection", "upgrade",
		"Expect", "more", "x_record_topic", "other", "X-Forwarded-Host", "elsewhere.invalid", "X-Api-Key", "theirs", "original-topic", "a\nb",
		"bad name", "v", "", "v", "split", "a\r\nX-Evil: 1", "binary", "\x00\x01", "huge", strings.Repeat("x", 100_000), "fine", "grüße",
	), crowded)
	s.start()
	posts := s.settled(2)
	p := posts[0]
	s.expect("host and body", []string{"http://" + p.Host, p.body}, []string{s.target.URL, body})
	for name, want := range map[string]string{
		"Authorization": "", "X-Evil": "", "X-Forwarded-Host": "", "X_record_topic": "", "None": "", "X-Api-Key": "ours", "Fine": "grüße",
		"Tenant": "acme", "Id": "73314510714175489", "X-Record-Original-Topic": "in", "X-Record-Omitted-Headers": "15",
	} {
		s.expect(name, p.Header.Get(name), want)
	}
	s.expect("fewer than 100 headers", len(posts[1].Header) < 100 && posts[1].Header.Get("X-Record-Omitted-Headers") != "", true)
}

func statusFromBody(w http.ResponseWriter, p post) {
	if status, err := strconv.Atoi(p.body); err == nil {
		w.Header().Set("Location", "/moved")
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, "because")
	}
}

func TestStatusDecides(t *testing.T) {
	s := newScene(t, statusFromBody)
	s.put("201", "302", "404", "500")
	s.start()
	s.expect("requests", len(s.settled(4)), 5)
	s.expect("dead letters", s.deadLetters(), map[string]string{"302": "302 because", "404": "404 because", "500": "500 because"})
	metrics := s.probe("/metrics")
	for _, want := range []string{
		"process_message_started 4", "process_message_success 1", "process_message_error 4", "dead_letter_produced 3", "produce_error 0",
		"target_execution_retry 1", "target_connection_retry 0", `message_latency_count{topic="in"} 4`, "assigned_partitions 1",
		"process_batch_execution_time_count 5", "process_message_execution_time_count 1",
	} {
		s.expect(want, strings.Contains(metrics, "\n"+want+"\n"), true)
	}
}

func TestOwnStatusExpressions(t *testing.T) {
	s := newScene(t, statusFromBody)
	s.config.RetryWhen, s.config.DeadLetterWhen = "429", `^(?!2\\d\\d$|409)\\d{3}$`
	s.put("409", "429", "500")
	s.start()
	s.expect("requests", len(s.settled(3)), 4)
	s.expect("dead letters", s.deadLetters(), map[string]string{"429": "429 because", "500": "500 because"})
}

func TestWithoutADeadLetterTopicARefusedRecordIsHeld(t *testing.T) {
	var mended atomic.Bool
	s := newScene(t, func(w http.ResponseWriter, p post) {
		if !mended.Load() {
			statusFromBody(w, p)
		}
	})
	s.config.DeadLetterTopic = ""
	s.put("400")
	s.start()
	kafka.Eventually(t, "the stall", func() bool { return strings.Contains(s.probe("/metrics"), "\nheld_records 1\n") })
	mended.Store(true)
	s.settled(1)
}

func TestOutagePausesDelivery(t *testing.T) {
	for name, down := range map[string]func(http.ResponseWriter, post){
		"503":       func(w http.ResponseWriter, _ post) { w.WriteHeader(http.StatusServiceUnavailable) },
		"hangs up":  func(http.ResponseWriter, post) { panic(http.ErrAbortHandler) },
		"frozen":    func(_ http.ResponseWriter, p post) { <-p.Context().Done() },
		"unhealthy": func(w http.ResponseWriter, _ post) { w.WriteHeader(http.StatusInternalServerError) },
	} {
		t.Run(name, func(t *testing.T) {
			var isDown atomic.Bool
			s := newScene(t, func(w http.ResponseWriter, p post) {
				if isDown.Load() {
					down(w, p)
				}
			})
			s.config.Parallelism = 2
			switch name {
			case "frozen":
				s.config.Timeout = 500 * time.Millisecond
			case "unhealthy":
				s.config.Healthcheck = "/health"
			}
			s.start()
			kafka.Eventually(t, "readiness", func() bool { return s.probe("/ready") == "200 true" })
			isDown.Store(true)
			s.put("a", "b", "c", "d", "e")
			kafka.Eventually(t, "more attempts than allowed", func() bool { return s.Status().Failures >= 6 })
			s.expect("alive", s.probe("/alive"), "200 true")
			isDown.Store(false)
			s.settled(5)
			s.expect("dead letters", s.deadLetters(), "map[]")
		})
	}
}

func TestWaitsForTheHealthCheck(t *testing.T) {
	var checks, refusals atomic.Int64
	refusals.Store(1 << 60)
	s := newScene(t, func(w http.ResponseWriter, p post) {
		if p.URL.Path == "/health" && checks.Add(1) < refusals.Load() {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	s.config.Healthcheck = s.target.URL + "/health"
	s.put("a")
	s.start()
	kafka.Eventually(t, "two checks", func() bool { return checks.Load() >= 2 })
	s.expect("before", []any{s.probe("/ready"), len(s.settled(0))}, "[500 false 0]")
	refusals.Store(0)
	s.settled(1)
}

func TestRecordThatHangsAHealthyTargetIsADeadLetter(t *testing.T) {
	s := newScene(t, func(_ http.ResponseWriter, p post) {
		if p.body == "slow" {
			<-p.Context().Done()
		}
	})
	s.config.Timeout, s.config.Healthcheck = 50*time.Millisecond, "health"
	s.put("slow")
	s.start()
	s.settled(1)
	s.expect("dead letters", s.deadLetters(), "map[slow:0 the target did not answer within 50ms]")
}

func TestBatchesOfPickedFields(t *testing.T) {
	s := newScene(t, nil)
	s.config.BatchSize, s.config.PickField, s.config.Parallelism = 10, "a.b", 1
	s.broker.Produce(t, "in", kafka.Put("k", `{"a.b": 73314510714175489}`), kafka.Put("k", `{"a.b":{"c":1}}`), kafka.Tombstone("k"), kafka.Put("k", `1,2`), kafka.Put("k", `{}`))
	s.start()
	var items []string
	for _, p := range s.settled(5) {
		items = append(items, p.body[1:len(p.body)-1])
	}
	s.expect("items", strings.Join(items, ","), `73314510714175489,{"c":1},null,null`)
	s.expect("dead letters", s.deadLetters(), "map[1,2:0 the value is not a JSON object, so it has no field to pick]")
}

func TestRoutesTakeJavaExpressions(t *testing.T) {
	s := newScene(t, nil)
	s.config.Routes = []forward.Route{{Topics: `\Qa.b\E-\d++`}, {Topics: `(?!test).*(?<=-in)`}}
	s.start()
	routed := map[string]bool{}
	for _, topic := range []string{"a.b-12", "axb-12", "orders-in", "test-in"} {
		routed[topic] = s.Routes(topic)
	}
	s.expect("routed", routed, "map[a.b-12:true axb-12:false orders-in:true test-in:false]")
}

func TestRoutes(t *testing.T) {
	s := newScene(t, nil)
	s.config.Routes = []forward.Route{{Topics: `^([^.]+).bar`, Path: "/bars"}, {Topics: "a.bar", Path: "exact?x=1"}, {Topics: "de.*|in", Path: ""}}
	for _, topic := range []string{"a.bar", "b.bar", "b.bars", "dead"} {
		s.broker.CreateTopic(t, topic, 1)
		s.broker.Produce(t, topic, kafka.Put("k", topic))
	}
	s.put("in")
	s.start()
	paths := map[string]string{}
	for _, p := range s.settled(3) {
		paths[p.body] = p.RequestURI
	}
	s.expect("paths", paths, "map[a.bar:/exact?x=1 b.bar:/bars in:/]")
	s.expect("partitions", s.Status().Partitions, 3)
}
