package e2e

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestEveryClientEndsWithTheTopicsState(t *testing.T) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topics := []string{b.Topic(t, 5, "cleanup.policy=compact"), b.Topic(t, 2, "cleanup.policy=compact")}
		replicas := []*harness.Console{harness.Serve(t, b), harness.Serve(t, b)}
		urls := []string{replicas[0].URL, replicas[1].URL}
		views := map[string]func(key string, value int) bool{
			"":           func(string, int) bool { return true },
			"&prefix=k1": func(key string, _ int) bool { return strings.HasPrefix(key, "k1") },
			"&filter=" + url.QueryEscape("value % 3 == 0"):        func(_ string, value int) bool { return value%3 == 0 },
			"&prefix=k2&filter=" + url.QueryEscape("value < 500"): func(key string, value int) bool { return strings.HasPrefix(key, "k2") && value < 500 },
		}

		ctx, stop := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		defer clients.Wait()
		defer stop()
		var calm atomic.Bool
		mirrors := map[*harness.Mirror]string{}
		for view := range views {
			for seed := range uint64(4) {
				random := rand.New(rand.NewPCG(seed, uint64(len(view))))
				m := &harness.Mirror{Connect: func() (string, int64) {
					cut := 1 + random.Int64N(1<<(8+random.IntN(10)))
					if calm.Load() {
						cut = math.MaxInt64
					}
					return urls[random.IntN(2)] + harness.API + "/stream?topic=" + topics[0] + "&topic=" + topics[1] + view, cut
				}}
				mirrors[m] = view
				clients.Go(func() { m.Run(ctx) })
			}
		}

		random, producer := rand.New(rand.NewPCG(7, 7)), b.Client(t)
		for round := range 240 {
			batch := make([]*kgo.Record, 1+random.IntN(30))
			for i := range batch {
				if batch[i] = kafka.Put(fmt.Sprint("k", random.IntN(300)), fmt.Sprint(random.IntN(1000))); random.IntN(4) == 0 {
					batch[i].Value = nil
				}
				batch[i].Topic = topics[random.IntN(2)]
			}
			if err := producer.ProduceSync(ctx, batch...).FirstErr(); err != nil {
				t.Fatal(err)
			}
			if time.Sleep(10 * time.Millisecond); round%60 == 50 {
				replicas[round/60%2].Kill()
				replicas[round/60%2].Restart(t)
			}
		}
		calm.Store(true)

		total := map[string]int{}
		for _, topic := range topics {
			state := b.State(t, topic)
			for m, view := range mirrors {
				want := maps.Clone(state)
				maps.DeleteFunc(want, func(key, text string) bool {
					value, _ := strconv.Atoi(text)
					return !views[view](key, value)
				})
				kafka.Eventually(t, "the client of "+topic+view, func() bool { return m.Holds(topic, want) })
			}
		}
		for m := range mirrors {
			counts, fault := m.Report()
			if fault != nil {
				t.Error(fault)
			}
			for name, n := range counts {
				total[name] += n
			}
		}
		if t.Log(total); total["ready"] <= total["reset"]/2 {
			t.Error("the clients never resumed")
		}
	})
}

func TestStreamSaysWhenKafkaIsDown(t *testing.T) {
	t.Parallel()
	apache := kafka.Start(t, kafka.Options{})
	topic := apache.Topic(t, 1)
	apache.Produce(t, topic, kafka.Put("a", "1"))
	warm := harness.Serve(t, apache.Broker)
	state, log := warm.Stream(t, "topic="+topic), warm.Stream(t, "from=latest&topic="+topic)
	state.Expect("reset", "put a=1", "ready")
	log.Expect("ready")

	apache.Nodes[0].Stop()
	state.Expect("status down")
	log.Expect("status down")
	warm.Get(t, harness.API+"/topics/"+topic+"/state").Expect(200, `"stale":true`, `"key":"a"`)
	cold := harness.Serve(t, apache.Broker).Stream(t, "topic="+topic, "Last-Event-ID", state.LastID)
	cold.Expect("status down")

	apache.Nodes[0].Restart(t)
	state.Expect("status up")
	log.Expect("status up")
	if got := cold.Next().String() + ", " + cold.Next().String(); got != "status up, ready" && got != "ready, status up" {
		t.Errorf("a replica that started during the outage sent %s", got)
	}
	apache.Produce(t, topic, kafka.Put("a", "2"))
	for _, s := range []*harness.Stream{state, log, cold} {
		s.Expect("put a=2")
	}
}
