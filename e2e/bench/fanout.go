package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// mark starts the send time in each value. No server adds one, so counting marks counts deliveries.
const mark = '~'

// proxy starts a server that streams a topic, and returns the path of that stream.
type proxy func(topic string) (server *process, path string)

func tidemarkProxy(topic string) (*process, string) { return serve(), api + "/stream?topic=" + topic }

func r3labsProxy(topic string) (*process, string) {
	addr := kafka.FreeAddr()
	return start(addr, nil, peerCommand("r3labs", topic, addr)...), "/?stream=records"
}

func stamped(topic string, n int) *kgo.Record {
	value := fmt.Appendf(nil, `{"sent":"%c%d","pair":"EUR/USD","bid":1.12320,"ask":1.12335}`, mark, time.Now().UnixMicro())
	return &kgo.Record{Topic: topic, Key: key(n), Value: value, Headers: []kgo.RecordHeader{{Key: "centrifugo-channels", Value: []byte("records")}}}
}

// audience is clients that are connected and known to receive.
type audience struct {
	server   *process
	bodies   []io.ReadCloser
	producer *kgo.Client
	topic    string
	resident float64 // the server's memory with one client
}

func withAudience(p proxy, clients int, work func(*audience) figures) func() figures {
	return func() figures {
		topic, drop := scratchTopic(1)
		defer drop()
		server, path := p(topic)
		defer server.stop()
		a := &audience{server: server, bodies: make([]io.ReadCloser, clients), producer: newProducer(), topic: topic}
		defer a.producer.Close()
		scout := server.open(http.MethodGet, path, nil)
		a.probe(scout)
		a.resident = server.memory("VmRSS")
		var connecting errgroup.Group
		connecting.SetLimit(16)
		for i := range a.bodies {
			connecting.Go(func() error { a.bodies[i] = server.open(http.MethodGet, path, nil); return nil })
		}
		check(connecting.Wait())
		check(scout.Close())
		a.probe(a.bodies...)
		return work(a)
	}
}

// probe writes until each client has had something: a consumer group takes a while to start.
func (a *audience) probe(bodies ...io.ReadCloser) {
	ctx, stop := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
			r := stamped(a.topic, 0)
			r.Value = []byte(`{"probe":"^"}`)
			check(a.producer.ProduceSync(context.Background(), r).FirstErr())
		}
	})
	for _, body := range bodies {
		must(bufio.NewReaderSize(body, 1024).ReadString('^'))
	}
	stop()
	writer.Wait()
}

func burst(records int) func(*audience) figures {
	return func(a *audience) figures {
		var clients sync.WaitGroup
		for _, body := range a.bodies {
			clients.Go(func() { expect("deliveries", countIn(body, mark, records), records) })
		}
		batch := make([]*kgo.Record, records)
		for i := range batch {
			batch[i] = stamped(a.topic, i+1)
		}
		time.Sleep(200 * time.Millisecond)
		return figures{seconds(func() {
			check(a.producer.ProduceSync(context.Background(), batch...).FirstErr())
			clients.Wait()
		}), a.server.memory("VmHWM")}
	}
}

// steady sends 100 records a second, and returns the server's processor time for each second, and the p99 latency.
func steady(a *audience) figures {
	const records = 500
	latencies := make([][]float64, len(a.bodies))
	var clients sync.WaitGroup
	for i, body := range a.bodies {
		clients.Go(func() {
			events := bufio.NewReader(body)
			for range records {
				must(events.ReadBytes(mark))
				sent := must(strconv.ParseInt(string(must(events.Peek(16))), 10, 64))
				latencies[i] = append(latencies[i], time.Since(time.UnixMicro(sent)).Seconds())
			}
			check(body.Close())
		})
	}
	before, tick := a.server.cpuSeconds(), time.Tick(10*time.Millisecond)
	for i := range records {
		<-tick
		a.producer.Produce(context.Background(), stamped(a.topic, i+1), func(_ *kgo.Record, err error) { check(err) })
	}
	clients.Wait()
	return figures{(a.server.cpuSeconds() - before) / (records / 100), percentile(slices.Concat(latencies...), 99)}
}

func idle(a *audience) figures {
	time.Sleep(2 * time.Second)
	perClient := (a.server.memory("VmRSS") - a.resident) / float64(len(a.bodies))
	for _, body := range a.bodies {
		check(body.Close())
	}
	return figures{perClient}
}

var centrifugoPath = "/connection/uni_sse?cf_connect=" + url.QueryEscape(`{"subs":{"records":{}}}`)

func fanOut() {
	comparison("Fan-out from Kafka to SSE clients")
	names := []string{"Centrifugo", "Centrifugo, write batching", "r3labs Server"}
	proxies := []proxy{tidemarkProxy, centrifugo(false), centrifugo(true), r3labsProxy}
	all := func(clients int, work func(*audience) figures) []figures {
		var contenders []func() figures
		for _, p := range proxies {
			contenders = append(contenders, withAudience(p, clients, work))
		}
		return race(contenders...)
	}
	r := all(1000, burst(3000))
	for i, target := range []float64{10, 0, 0} {
		faster("3,000 records to each of 1,000 clients", r[0][0], names[i], r[i+1][0], target)
	}
	r = all(1000, steady)
	for i, limit := range []float64{0.5, 0, 0} {
		atMost("100 records/s to 1,000 clients: processor time each second", r[0][0], names[i], r[i+1][0], limit, duration)
	}
	for i, name := range names {
		atMost("The same: p99 latency", r[0][1], name, r[i+1][1], 0, duration)
	}
	atMost("The same: p99 latency", r[0][1], "the limit", 0.05, 1, duration)
	r = all(10_000, idle)
	for i, limit := range []float64{0.5, 0, 0} {
		atMost("10,000 idle clients: memory for each", r[0][0], names[i], r[i+1][0], limit, size)
	}
}
