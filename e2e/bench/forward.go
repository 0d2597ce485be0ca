package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// delivering returns the seconds for each request, from the first that a target gets to the last. send returns what stops it.
func delivering(delay time.Duration, requests int64, send func(target string) (stop func())) func() figures {
	return func() figures {
		var served atomic.Int64
		first, last := make(chan time.Time, 1), make(chan time.Time, 1)
		target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // a sender may be stopped at any point
			time.Sleep(delay)
			switch served.Add(1) {
			case 1:
				first <- time.Now()
			case requests:
				last <- time.Now()
			}
		}))
		defer target.Close()
		defer send(target.URL)()
		return figures{(<-last).Sub(<-first).Seconds() / float64(requests-1)}
	}
}

func forwarder(topic string) func(string) func() {
	return func(target string) func() {
		group := "bench-" + rand.Text()
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, 0, -1)
		check(admin.CommitAllOffsets(context.Background(), group, offsets))
		p := start("", []string{"KAFKA_BROKER=" + *brokers, "GROUP_ID=" + group, "TARGET_BASE_URL=" + target, "TOPICS_ROUTES=" + topic + ":/"}, consolePath(), "forward")
		return p.stop
	}
}

func post(target string, value []byte) {
	if response, err := client.Post(target, "application/json", bytes.NewReader(value)); err == nil {
		check(response.Body.Close())
	}
}

// inLoops calls step on several goroutines until it is stopped.
func inLoops(loops int, step func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	for range loops {
		wg.Go(func() {
			for ctx.Err() == nil {
				step(ctx)
			}
		})
	}
	return func() { cancel(); wg.Wait() }
}

func forwarding() {
	comparison("Forwarding from one partition, default settings: time for each record")
	topic := standard.with("one-partition", func(s *shape) { s.records, s.keys, s.partitions = 100_000, 100_000, 1 }).topic()
	serial := func(target string) func() {
		consumer := must(kgo.NewClient(kgo.SeedBrokers(*brokers), kgo.ConsumeTopics(topic)))
		stop := inLoops(1, func(ctx context.Context) {
			consumer.PollRecords(ctx, 1).EachRecord(func(r *kgo.Record) { post(target, r.Value) })
		})
		return func() { stop(); consumer.Close() }
	}
	value := account(1, 1)
	bare := func(target string) func() { return inLoops(64, func(context.Context) { post(target, value) }) }
	const slow = 5 * time.Millisecond
	r := race(delivering(slow, 20_000, forwarder(topic)), delivering(slow, 300, serial), delivering(0, 100_000, forwarder(topic)), delivering(0, 100_000, bare))
	faster("Target takes 5 ms", r[0][0], "a serial consumer", r[1][0], 20)
	faster("Target does nothing", r[2][0], "a bare Go HTTP client, 64 at a time", r[3][0], 0.5)
}
