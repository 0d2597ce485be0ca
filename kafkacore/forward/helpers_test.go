package forward_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick")) // sarama starts one for the process
}

// scene is the topic "in", a target, and a forwarder between them whose dead letters go to "dead".
type scene struct {
	*testing.T
	*forward.Forwarder
	broker *kafka.Broker
	target *httptest.Server
	config forward.Config

	mu    sync.Mutex
	posts []post
}

type post struct {
	*http.Request
	body string
}

func newScene(t *testing.T, answer func(http.ResponseWriter, post)) *scene {
	t.Parallel()
	s := &scene{T: t, broker: kafka.Fake(t)}
	s.broker.CreateTopic(t, "in", 1)
	s.target = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost {
			s.mu.Lock()
			s.posts = append(s.posts, post{r, string(body)})
			s.mu.Unlock()
		}
		if answer != nil {
			answer(w, post{r, string(body)})
		}
	}))
	t.Cleanup(s.target.Close)
	s.config = forward.Config{
		Group: "g", Target: s.target.URL + "/", Routes: []forward.Route{{Topics: "in", Path: "consume"}}, From: "earliest", DeadLetterTopic: "dead",
		Retry: worker.Retry{Attempts: 2, Delay: time.Millisecond, MaxDelay: 10 * time.Millisecond},
	}
	return s
}

func (s *scene) start() {
	cluster, err := kafkacore.Connect(kafkacore.Config{Brokers: s.broker.Addrs})
	if err == nil {
		s.Forwarder, err = forward.New(cluster, s.config)
	}
	if err != nil {
		s.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Forwarder.Run(ctx) }()
	s.Cleanup(func() {
		stop()
		s.expect("Run", <-done, nil)
		cluster.Close()
	})
}

// put writes each value under itself as the key.
func (s *scene) put(values ...string) {
	for _, value := range values {
		s.broker.Produce(s, "in", kafka.Put(value, value))
	}
}

// settled waits until n records are delivered or dead letters, and returns the requests so far.
func (s *scene) settled(n int64) []post {
	s.Helper()
	kafka.Eventually(s, "the records", func() bool { return s.Status().Handled+s.Status().DeadLettered >= n })
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

// deadLetters maps each dead letter's value to its status and reason.
func (s *scene) deadLetters() map[string]string {
	letters := map[string]string{}
	for _, r := range s.broker.Read(s, "dead") {
		var record kafkacore.Record
		for _, h := range r.Headers {
			record.Headers = append(record.Headers, kafkacore.Header(h))
		}
		letter := worker.ReadDeadLetter(record)
		letters[string(r.Value)] = fmt.Sprintf("%d %s", letter.Code, letter.Reason)
	}
	return letters
}

func (s *scene) probe(path string) string {
	answer := httptest.NewRecorder()
	forward.Monitor(s.Forwarder).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return fmt.Sprint(answer.Code, " ", answer.Body)
}

func (s *scene) expect(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
