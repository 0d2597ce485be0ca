package worker_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick"), // sarama starts one for the process
		goleak.IgnoreAnyFunction("os/exec.(*Cmd).Wait"),                                 // the shared Apache Kafka
	)
}

// scene is a topic and the options of a group that reads it.
type scene struct {
	*testing.T
	broker  *kafka.Broker
	cluster *kafkacore.Cluster
	topic   string
	options worker.Options
}

// each runs a test on both kinds of broker.
func each(t *testing.T, partitions int, test func(*scene)) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) { test(newScene(t, b, partitions)) })
}

func newScene(t *testing.T, b *kafka.Broker, partitions int) *scene {
	s := &scene{T: t, broker: b, topic: b.Topic(t, partitions)}
	var err error
	s.cluster, err = kafkacore.Connect(kafkacore.Config{Brokers: b.Addrs, Properties: map[string]string{"fetch.max.wait.ms": "100"}})
	s.check(err)
	t.Cleanup(s.cluster.Close)
	s.options = worker.Options{
		Group: s.topic, Topics: []string{s.topic}, CommitInterval: 50 * time.Millisecond, DiscoveryInterval: 200 * time.Millisecond,
		Retry: worker.Retry{Attempts: 3, Delay: time.Millisecond, MaxDelay: 20 * time.Millisecond},
	}
	return s
}

func (s *scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// start runs a worker until stop is called or the test ends.
func (s *scene) start(handle worker.Handler) (w *worker.Worker, stop func()) {
	w, err := worker.New(s.cluster, s.options, handle)
	s.check(err)
	return w, s.run(w)
}

func (s *scene) run(w *worker.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- w.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.Errorf("Run: %v", err)
		}
	})
	s.Cleanup(stop)
	return stop
}

// put writes a record for each key and value.
func (s *scene) put(pairs ...string) {
	var records []*kgo.Record
	for pair := range slices.Chunk(pairs, 2) {
		records = append(records, kafka.Put(pair[0], pair[1]))
	}
	s.broker.Produce(s, s.topic, records...)
}

// fill writes n records whose values count up, over so many keys.
func (s *scene) fill(n, keys int) {
	var pairs []string
	for i := range n {
		pairs = append(pairs, fmt.Sprint("k", i%keys), fmt.Sprintf("%06d", i))
	}
	s.put(pairs...)
}

func (s *scene) until(what string, done func() bool) {
	s.Helper()
	kafka.Eventually(s, what, done)
}

// committed returns the group's offset in partition 0, or -1.
func (s *scene) committed() int64 {
	group, _ := s.cluster.Group(s.Context(), s.options.Group)
	return append(group.Committed[s.topic], -1)[0]
}

func (s *scene) expect(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// journal notes the values that a handler saw.
type journal struct {
	mu    sync.Mutex
	all   []string
	byKey map[string][]string
}

func (j *journal) note(_ context.Context, r kafkacore.Record) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.byKey == nil {
		j.byKey = map[string][]string{}
	}
	j.all = append(j.all, string(r.Value))
	j.byKey[string(r.Key)] = append(j.byKey[string(r.Key)], string(r.Value))
	return nil
}

func (j *journal) values() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.all)
}

func (j *journal) has(n int) func() bool { return func() bool { return len(j.values()) >= n } }

// expectOnceInOrder checks the records of fill, once the workers have stopped.
func (j *journal) expectOnceInOrder(s *scene, n int) {
	s.Helper()
	s.expect("records handled", len(j.all), n)
	s.expect("distinct records", len(slices.Compact(slices.Sorted(slices.Values(j.all)))), n)
	for key, values := range j.byKey {
		if !slices.IsSorted(values) {
			s.Errorf("%s is out of order: %v", key, values)
		}
	}
}

func headersOf(r *kgo.Record) map[string]string {
	headers := map[string]string{}
	for _, h := range r.Headers {
		headers[h.Key] += string(h.Value)
	}
	return headers
}
