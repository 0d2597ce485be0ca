package kafkacore_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

var (
	// sarama's metrics start one ticker for the whole process.
	saramaMeter = goleak.IgnoreAnyFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick")
	fakeBroker  = goleak.IgnoreAnyFunction("github.com/twmb/franz-go/pkg/kfake.(*group).manage")
)

// typedCase is a topic of string keys and JSON numbers.
type typedCase struct {
	*testing.T
	ctx     context.Context
	broker  *kafka.Broker
	cluster *kafkacore.Cluster
	topic   string
}

func newTypedCase(t *testing.T, b *kafka.Broker, partitions int) *typedCase {
	c := connectTyped(t, b, kafkacore.Config{Brokers: b.Addrs, Properties: map[string]string{"heartbeat.interval.ms": "100"}})
	c.topic = b.Topic(t, partitions)
	return c
}

// connectTyped also checks, when the test ends, that it left no goroutine behind.
func connectTyped(t *testing.T, b *kafka.Broker, config kafkacore.Config) *typedCase {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		goleak.VerifyNone(t, before, saramaMeter, fakeBroker)
	})
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	cluster, err := kafkacore.Connect(config)
	c := &typedCase{T: t, ctx: ctx, broker: b, cluster: cluster}
	c.ok(err)
	t.Cleanup(cluster.Close)
	return c
}

func (c *typedCase) ok(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *typedCase) equal(got any, want string) {
	c.Helper()
	if fmt.Sprint(got) != want {
		c.Fatalf("got %v, want %s", got, want)
	}
}

// fails returns the record that the error is about, if any.
func (c *typedCase) fails(err error, phase kafkacore.Phase, cause error) *kafkacore.Record {
	c.Helper()
	failure, ok := errors.AsType[*kafkacore.Error](err)
	if !ok || failure.Phase != phase || !errors.Is(err, cause) {
		c.Fatalf("got %v, want %v in the phase %s", err, cause, phase)
	}
	return failure.Record
}

func (c *typedCase) write(records ...*kgo.Record) { c.broker.Produce(c.T, c.topic, records...) }

func (c *typedCase) recreate() {
	_, err := c.broker.Admin(c.T).DeleteTopic(c.ctx, c.topic)
	c.ok(err)
	kafka.Eventually(c, "the topic to go", func() bool {
		_, err := c.cluster.Topic(c.ctx, c.topic)
		return errors.Is(err, kafkacore.ErrNotFound)
	})
	c.broker.CreateTopic(c.T, c.topic, 1)
}

func (c *typedCase) startCache(options kafkacore.CacheOptions) *kafkacore.Cache[string, int] {
	cache := kafkacore.StartCache(c.cluster, c.topic, codec.String(), codec.JSON[int](), options)
	c.Cleanup(cache.Close)
	return cache
}

// pull gives a sequence's items one call at a time.
func pull[T any](c *typedCase, items iter.Seq2[T, error]) func() (T, error) {
	next, stop := iter.Pull2(items)
	c.Cleanup(stop)
	return func() (T, error) {
		item, err, more := next()
		if !more {
			c.Fatal("the sequence has ended")
		}
		return item, err
	}
}

func (c *typedCase) expectEvents(next func() (kafkacore.Event[string, int], error), want ...string) {
	c.Helper()
	for _, w := range want {
		event, err := next()
		c.ok(err)
		c.equal(fmt.Sprintf("%s %s %d", event.Kind, event.Key, event.Value), w)
	}
}

func TestCacheDecodesOnlyLiveValues(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 3)
		records, want := []*kgo.Record{kafka.Put("k0", "not JSON"), kafka.Put("gone", "nor this"), kafka.Tombstone("gone"), {Value: []byte("no key")}}, map[string]int{}
		for i := range 10_000 {
			key := "k" + strconv.Itoa(i%5000)
			records, want[key] = append(records, kafka.Put(key, strconv.Itoa(i))), i
		}
		c.write(records...)
		var decoded atomic.Int64
		counting := codec.Custom(nil, func(data []byte) (int, error) { decoded.Add(1); return strconv.Atoi(string(data)) })
		cache, err := kafkacore.OpenCache(c.ctx, c.cluster, c.topic, codec.String(), counting)
		c.ok(err)
		defer cache.Close()
		if !maps.Equal(cache.Copy(), want) || !maps.Equal(maps.Collect(cache.All()), want) {
			t.Error("the cache is not the topic's state")
		}
		c.equal([]any{cache.Len(), decoded.Load(), fmt.Sprint(cache.Get("k1")), fmt.Sprint(cache.Get("gone"))}, "[5000 5000 5001 true 0 false]")
	})
}

func TestWatchersJoinWithoutAGap(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 3)
		cache, random := c.startCache(kafkacore.CacheOptions{}), rand.New(rand.NewPCG(1, 2))
		var watchers sync.WaitGroup
		states := make([]map[string]int, 10)
		for round := range states {
			state := map[string]int{}
			states[round] = state
			watchers.Go(func() {
				for event, err := range cache.Watch(c.ctx) {
					held, has := state[event.Key]
					switch {
					case err != nil:
						t.Error(err)
					case event.Key == "end":
						return
					case event.Kind == kafkacore.Put && (!has || held < event.Value):
						state[event.Key] = event.Value
					case event.Kind == kafkacore.Delete && has:
						delete(state, event.Key)
					case event.Kind != kafkacore.Ready:
						t.Errorf("%v does not follow %d, %v", event, held, has)
					}
				}
			})
			var records []*kgo.Record
			for i := range 300 {
				if key := strconv.Itoa(random.IntN(100)); random.IntN(3) == 0 {
					records = append(records, kafka.Tombstone(key))
				} else {
					records = append(records, kafka.Put(key, strconv.Itoa(round*300+i)))
				}
			}
			c.write(records...)
		}
		c.ok(cache.Refresh(c.ctx))
		want := b.State(t, c.topic)
		c.write(kafka.Put("end", "0"))
		watchers.Wait()
		for _, state := range states {
			c.equal(state, fmt.Sprint(want))
		}
	})
}

func TestSlowWatcherSkipsToTheLastValues(t *testing.T) {
	c := newTypedCase(t, kafka.Fake(t), 1)
	c.write(kafka.Put("a", "1"), kafka.Put("b", "1"))
	cache := c.startCache(kafkacore.CacheOptions{})
	next := pull(c, cache.Changes(c.ctx))
	c.expectEvents(next, "ready  0")
	for _, r := range []*kgo.Record{kafka.Put("a", "2"), kafka.Put("brief", "1"), kafka.Put("b", "2"), kafka.Tombstone("brief"), kafka.Tombstone("b"), kafka.Put("a", "3")} {
		c.write(r)
		c.ok(cache.Refresh(c.ctx))
	}
	cache.Close()
	c.expectEvents(next, "delete b 0", "put a 3")
	_, err := next()
	c.fails(err, kafkacore.PhaseStream, kafkacore.ErrClosed)
}

func TestCacheFollowsARecreatedTopic(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 1)
		c.write(kafka.Put("old", "1"))
		cache := c.startCache(kafkacore.CacheOptions{})
		next := pull(c, cache.Watch(c.ctx))
		c.expectEvents(next, "put old 1", "ready  0")
		c.recreate()
		c.write(kafka.Put("new", "2"))
		c.expectEvents(next, "delete old 0", "put new 2")
		c.equal(cache.Copy(), "map[new:2]")
	})
}

func TestCacheNeverHidesAnUndecodableRecord(t *testing.T) {
	c := newTypedCase(t, kafka.Fake(t), 1)
	c.write(kafka.Put("a", "1"))
	plain := c.startCache(kafkacore.CacheOptions{})
	stopping := c.startCache(kafkacore.CacheOptions{OnError: func(err *kafkacore.Error) error { return err }})
	next := pull(c, plain.Watch(c.ctx))
	c.expectEvents(next, "put a 1", "ready  0")
	c.ok(stopping.Wait(c.ctx))

	c.write(kafka.Put("a", "one"), kafka.Put("b", "2"))
	_, err := next()
	c.equal(c.fails(err, kafkacore.PhaseStream, kafkacore.ErrDecode).Offset, "1")
	c.ok(plain.Refresh(c.ctx))
	c.equal(plain.Copy(), "map[b:2]")
	c.fails(plain.Err(), kafkacore.PhaseStream, kafkacore.ErrDecode)
	kafka.Eventually(t, "the cache to stop", func() bool { return errors.Is(stopping.Err(), kafkacore.ErrDecode) })

	_, err = kafkacore.OpenCache(c.ctx, c.cluster, c.topic, codec.String(), codec.JSON[int]())
	c.equal(string(c.fails(err, kafkacore.PhaseReplay, kafkacore.ErrDecode).Value), "one")
	var skipped []int64
	skipping := c.startCache(kafkacore.CacheOptions{OnError: func(err *kafkacore.Error) error {
		skipped = append(skipped, err.Record.Offset)
		return nil
	}})
	c.ok(skipping.Wait(c.ctx))
	c.equal([]any{skipped, skipping.Copy(), skipping.Err()}, "[[1] map[b:2] <nil>]")

	c.write(kafka.Put("a", "3"))
	c.ok(plain.Refresh(c.ctx))
	c.equal([]any{plain.Copy(), plain.Err()}, "[map[a:3 b:2] <nil>]")
}

func TestCacheRefusesTwoSpellingsOfAKey(t *testing.T) {
	c := newTypedCase(t, kafka.Fake(t), 1)
	c.write(kafka.Put(`{"A":1,"B":2}`, "x"), kafka.Put(`{"B":2,"A":1}`, "y"))
	_, err := kafkacore.OpenCache(c.ctx, c.cluster, c.topic, codec.JSON[struct{ A, B int }](), codec.String())
	c.fails(err, kafkacore.PhaseReplay, kafkacore.ErrDecode)
}

func TestCacheGroup(t *testing.T) {
	c := newTypedCase(t, kafka.Fake(t), 1)
	c.write(kafka.Put("a", "1"))
	first, second, outside := c.startCache(kafkacore.CacheOptions{}), c.startCache(kafkacore.CacheOptions{}), c.startCache(kafkacore.CacheOptions{})
	group := kafkacore.CacheGroup{second, first, second}
	c.ok(group.Wait(c.ctx))
	group.Read(func() {
		c.write(kafka.Put("a", "2"))
		c.ok(outside.Refresh(c.ctx))
		c.equal([]any{first.Copy(), second.Copy(), outside.Copy()}, "[map[a:1] map[a:1] map[a:2]]")
	})
	c.ok(first.Refresh(c.ctx))
	c.equal(first.Copy(), "map[a:2]")

	group = append(group, kafkacore.StartCache(c.cluster, "missing", codec.Long(), codec.Bytes(), kafkacore.CacheOptions{}))
	c.fails(group.Wait(c.ctx), kafkacore.PhaseStart, kafkacore.ErrNotFound)
	group.Close()
	c.fails(second.Err(), kafkacore.PhaseStream, kafkacore.ErrClosed)
}
