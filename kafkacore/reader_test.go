package kafkacore_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func TestTableStartsOverWhenANewLeaderHasCutTheLog(t *testing.T) {
	kept := batch(0, 0, nil, "a=1")
	for name, test := range map[string]struct {
		log  []segment
		want map[string]string
	}{
		"by two records":      {[]segment{kept}, map[string]string{"a": "1"}},
		"by one record":       {[]segment{kept, batch(1, 0, nil, "b=1")}, map[string]string{"a": "1", "b": "1"}},
		"and refilled it":     {[]segment{kept, batch(1, 1, nil, "x=1", "y=1")}, map[string]string{"a": "1", "x": "1", "y": "1"}},
		"and written past it": {[]segment{kept, batch(1, 1, nil, "x=1", "y=1"), batch(3, 1, nil, "x=2")}, map[string]string{"a": "1", "x": "2", "y": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, log := newScriptedCase(t, 1)
			log.set(0, kept, batch(1, 0, nil, "b=1"), batch(2, 0, nil, "c=1"))
			c.holds(map[string]string{"a": "1", "b": "1", "c": "1"})
			before := c.live.Cursor()
			log.elect(c, test.log...)
			c.holds(test.want)
			if _, err := c.live.Resume(t.Context(), before); !errors.Is(err, kafkacore.ErrStale) {
				t.Errorf("a cursor from before the cut resumes with %v", err)
			}
		})
	}
}

// A broker that was frozen or cut off describes the cluster as it was, and may take itself for the leader.
func TestTableDoesNotGoBackToADeposedLeader(t *testing.T) {
	t.Parallel()
	c, log := newScriptedCase(t, 1)
	request := kmsg.NewPtrMetadataRequest()
	past, err := request.RequestWith(t.Context(), c.broker.Client(t))
	c.ok(err)
	log.elect(c, batch(0, 1, nil, "a=1", "b=1"))
	c.holds(map[string]string{"a": "1", "b": "1"})
	before := c.live.Cursor()
	log.deposed.Store(0)

	var answers atomic.Int32
	c.broker.Fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.broker.Fake.KeepControl()
		response := *past
		response.Version = request.GetVersion()
		return &response, nil, answers.Add(1) <= 2 // one for each table
	})
	kafka.Eventually(t, "the tables to ask again", func() bool { return answers.Load() > 4 })
	if log.deposed.Load() > 0 {
		t.Error("a table fetched from the deposed leader")
	}
	if _, err := c.live.Resume(t.Context(), before); err != nil {
		t.Errorf("the table started over: %v", err)
	}
}

func TestABadBatchIsReportedAndNeverSkipped(t *testing.T) {
	kafkacore.LimitDecompression(1 << 20) // so this test is not parallel
	t.Cleanup(func() { kafkacore.LimitDecompression(0) })
	damaged := func(at int) segment {
		s := batch(1, 0, nil, "b=1")
		s.data[at] ^= 0x40
		return s
	}
	for name, bad := range map[string]segment{
		"a wrong checksum": damaged(63),
		"a wrong length":   damaged(10),
		"missing records":  batch(1, 0, func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)-3] }, "b=1"),
		"an unknown codec": batch(1, 0, func(b *kmsg.RecordBatch) { b.Attributes = 7 }, "b=1"),
		"too much once unpacked": batch(1, 0, func(b *kmsg.RecordBatch) {
			b.Attributes, b.Records = gzipAttribute, gzipped(b.Records)
		}, "b="+strings.Repeat("1", 2<<20)),
	} {
		t.Run(name, func(t *testing.T) {
			const partitions = 8 // so that some share a request with the bad one
			c, log := newScriptedCase(t, partitions)
			first, want := batch(0, 0, nil, "a=1"), map[string]string{"a": "1"}
			log.set(0, first)
			c.holds(want)
			log.set(0, first, bad, batch(2, 0, nil, "c=1"))
			kafka.Eventually(t, "the table to move or complain", func() bool { return c.live.Err() != nil || c.live.Len() > 1 })
			_, scanErr := kafkacore.ReadTable(t.Context(), c.cluster, c.topic, nil, kafkacore.TableOptions{})
			for _, err := range []error{c.live.Err(), scanErr} {
				if !errors.Is(err, kafkacore.ErrRejected) || !strings.Contains(err.Error(), "partition 0 of") || strings.Contains(err.Error(), "Kafka") {
					t.Fatalf("got %v, with %v", err, tableContent(c.live))
				}
			}
			for p := int32(1); p < partitions; p++ {
				log.set(p, batch(0, 0, nil, fmt.Sprint(p, "=1")))
				want[fmt.Sprint(p)] = "1"
			}
			kafka.Eventually(t, "the other partitions", func() bool { return maps.Equal(tableContent(c.live), want) })

			log.set(0, first, batch(1, 0, nil, "b=1"), batch(2, 0, nil, "c=1"))
			want["b"], want["c"] = "1", "1"
			c.holds(want)
			kafka.Eventually(t, "the error to pass", func() bool { return c.live.Err() == nil })
		})
	}
}

func TestABatchCutOffByTheFetchSizeIsNoFault(t *testing.T) {
	t.Parallel()
	c, log := newScriptedCase(t, 1)
	empty := batch(0, 0, func(b *kmsg.RecordBatch) { b.LastOffsetDelta = 2 })
	large := batch(3, 0, nil, "a=1")
	// Whoever fetches the empty batch gets the next one cut off, and then nothing more.
	empty.data = append(empty.data, batch(3, 0, nil, "a="+strings.Repeat("1", 1000)).data[:70]...)
	log.set(0, empty, large)
	c.holds(map[string]string{"a": "1"})
}

func TestOldMessageFormats(t *testing.T) {
	t.Parallel()
	const logAppendTime = 8
	plain := func(magic int8, offset int64, key string) segment {
		return message(magic, 0, offset, 100, []byte(key), []byte("v"))
	}
	c, log := newScriptedCase(t, 1)
	log.set(0,
		plain(0, 0, "a"),
		wrapped(0, 0, 2, 0, plain(0, 1, "b"), plain(0, 2, "c")),
		plain(1, 3, "d"),
		wrapped(1, 0, 6, 200, plain(1, 0, "e"), plain(1, 2, "f")), // offset 5 was compacted away
		wrapped(1, logAppendTime, 8, 200, plain(1, 0, "g"), plain(1, 1, "h")),
		message(1, 0, 9, 100, []byte("a"), nil),
		batch(10, 0, nil, "i=v"),
	)
	want := []string{"a 0 -1", "b 1 -1", "c 2 -1", "d 3 100", "e 4 100", "f 6 100", "g 7 200", "h 8 200", "a 9 100", "i 10 0"}
	for from, skipped := range map[int64]int{0: 0, 2: 2, 5: 5} {
		var got []string
		for b, err := range c.cluster.Scan(t.Context(), c.topic, kafkacore.Offsets{from}, nil) {
			c.ok(err)
			for _, r := range b.Records {
				got = append(got, fmt.Sprintf("%s %d %d", r.Key, r.Offset, r.Timestamp))
			}
		}
		if !slices.Equal(got, want[skipped:]) {
			t.Errorf("from offset %d: %q", from, got)
		}
	}
	c.holds(map[string]string{"b": "v", "c": "v", "d": "v", "e": "v", "f": "v", "g": "v", "h": "v", "i": "v"})
}

func TestAFetchQuotaSkipsNothing(t *testing.T) {
	t.Parallel()
	c := newTableCase(t, kafka.Fake(t), 1)
	var throttled atomic.Int32
	c.broker.Fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.broker.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = 20
		return response, nil, throttled.Add(1) <= 10
	})
	c.broker.Produce(t, c.topic, kafka.Put("a", "1"))
	kafka.Eventually(t, "the quota to apply", func() bool { return throttled.Load() > 1 })
	c.broker.Produce(t, c.topic, kafka.Put("b", "2"))
	c.holds(map[string]string{"a": "1", "b": "2"})
}
