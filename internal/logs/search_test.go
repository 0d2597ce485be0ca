package logs_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/logs"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, b *kafka.Broker) *kafkacore.Cluster {
	cluster, err := kafkacore.Connect(kafkacore.Config{Brokers: b.Addrs})
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func holding(t *testing.T, text string) *filter.Filter {
	f, err := filter.New((*format.Formats)(nil).View("", format.Options{}), text, "")
	check(t, err)
	return f
}

type place struct {
	partition int32
	offset    int64
}

// readAll pages through a query to its end.
func readAll(t *testing.T, cluster *kafkacore.Cluster, q logs.Query) (places []place, pages int) {
	t.Helper()
	for ; pages == 0 || q.After != ""; pages++ {
		search, err := logs.Open(t.Context(), cluster, q)
		check(t, err)
		page, err := search.Page(t.Context())
		check(t, err)
		for _, r := range page {
			places = append(places, place{r.Partition, r.Offset})
		}
		if q.After = search.Next(); len(page) > q.Limit || q.After == "" && search.Read() != search.Total {
			t.Fatalf("a page of %d records, after %d of %d offsets", len(page), search.Read(), search.Total)
		}
	}
	return places, pages
}

// expectOrder holds queries of every kind to what another client reads, sorted by time.
func expectOrder(t *testing.T, b *kafka.Broker, topic string) {
	cluster, all := connect(t, b), b.Read(t, topic)
	slices.SortFunc(all, func(a, b *kgo.Record) int {
		return cmp.Or(a.Timestamp.Compare(b.Timestamp), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	since, until := all[len(all)/3].Timestamp, all[2*len(all)/3].Timestamp
	for name, c := range map[string]struct {
		query logs.Query
		wants func(*kgo.Record) bool
	}{
		"all":       {logs.Query{Limit: 97}, func(*kgo.Record) bool { return true }},
		"common":    {logs.Query{Limit: 30, Filter: holding(t, "7")}, func(r *kgo.Record) bool { return strings.Contains(string(r.Key)+string(r.Value), "7") }},
		"rare":      {logs.Query{Limit: 2, Filter: holding(t, "rare")}, func(r *kgo.Record) bool { return strings.Contains(string(r.Value), "rare") }},
		"one key":   {logs.Query{Limit: 3, Key: all[len(all)/2].Key}, func(r *kgo.Record) bool { return string(r.Key) == string(all[len(all)/2].Key) }},
		"partition": {logs.Query{Limit: 50, Partition: new(int64(1))}, func(r *kgo.Record) bool { return r.Partition == 1 }},
		"times":     {logs.Query{Limit: 200, Since: since, Until: until}, func(r *kgo.Record) bool { return !r.Timestamp.Before(since) && !r.Timestamp.After(until) }},
	} {
		var want []place
		for _, r := range all {
			if c.wants(r) {
				want = append(want, place{r.Partition, r.Offset})
			}
		}
		c.query.Topic = topic
		for _, c.query.OldestFirst = range []bool{true, false} {
			if got, _ := readAll(t, cluster, c.query); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%s, oldest first %t:\n got %.300s\nwant %.300s", name, c.query.OldestFirst, fmt.Sprint(len(got), got), fmt.Sprint(len(want), want))
			}
			slices.Reverse(want)
		}
	}
}

// traffic makes records whose times rise, often by nothing.
type traffic struct {
	*rand.Rand
	clock time.Time
	count int
}

func newTraffic() *traffic {
	return &traffic{Rand: rand.New(rand.NewPCG(1, 2)), clock: time.Now().Add(-time.Hour)}
}

func (tr *traffic) next(topic string, keys int) *kgo.Record {
	tr.clock, tr.count = tr.clock.Add(time.Duration(tr.IntN(3))*time.Millisecond), tr.count+1
	r := kafka.Put(fmt.Sprint("k", tr.IntN(keys)), fmt.Sprint(tr.count))
	if tr.count%101 == 0 {
		r.Key, r.Value = fmt.Append(nil, "once", tr.count), []byte("rare")
	}
	r.Topic, r.Timestamp = topic, tr.clock
	return r
}

func TestOrderAcrossTransactionsAndUnevenPartitions(t *testing.T) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic, tr := b.Topic(t, 24), newTraffic()
		tr.clock = time.Now().Add(30 * time.Minute) // Kafka finds a time in markers too, and they carry its own clock
		client := b.Client(t, kgo.TransactionalID(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		// The last one stays open, and so hides its records.
		for i, outcome := range []kgo.TransactionEndTry{true, false, true, true, false, true, false} {
			check(t, client.BeginTransaction())
			var records []*kgo.Record
			for range 300 {
				r := tr.next(topic, 40)
				r.Partition = int32(tr.IntN(1 + tr.IntN(1+tr.IntN(23))))
				records = append(records, r)
			}
			if check(t, client.ProduceSync(t.Context(), records...).FirstErr()); i < 6 {
				check(t, client.EndTransaction(t.Context(), outcome))
			}
		}
		kafka.Eventually(t, "the markers", func() bool { return len(b.Read(t, topic)) == 1200 })
		expectOrder(t, b, topic)
	})
}

func TestOrderAcrossCompactionGaps(t *testing.T) {
	t.Parallel()
	b := kafka.Shared(t)
	topic, tr := b.Topic(t, 3, "cleanup.policy=compact", "segment.ms=50", "min.cleanable.dirty.ratio=0"), newTraffic()
	var records []*kgo.Record
	for range 20_000 {
		records = append(records, tr.next(topic, 60))
	}
	b.Produce(t, topic, records...)
	for p := range int32(3) { // a much later record closes the segment
		b.ProduceTo(t, topic, p, kafka.Put("last", "now"))
	}
	kafka.Eventually(t, "compaction", func() bool { return len(b.Read(t, topic)) == 60+20_000/101+3 })
	expectOrder(t, b, topic)

	search, err := logs.Open(t.Context(), connect(t, b), logs.Query{Topic: topic, Key: []byte("k1"), Limit: 10})
	check(t, err)
	if page, err := search.Page(t.Context()); err != nil || len(page) != 1 || search.Exact {
		t.Errorf("%d versions, exact %t, %v", len(page), search.Exact, err)
	}
}

func TestDisorderedTimesLoseNothing(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	topic, tr := b.Topic(t, 5), newTraffic()
	var records []*kgo.Record
	for range 1000 {
		r := tr.next(topic, 500)
		r.Timestamp = r.Timestamp.Add(-time.Duration(tr.IntN(1000)) * time.Hour)
		records = append(records, r)
	}
	b.Produce(t, topic, records...)
	got, _ := readAll(t, connect(t, b), logs.Query{Topic: topic, Limit: 33})
	last := map[int32]int64{}
	for _, at := range got {
		if before, seen := last[at.partition]; seen && at.offset != before-1 {
			t.Fatalf("%v follows offset %d", at, before)
		}
		last[at.partition] = at.offset
	}
	if len(got) != len(records) {
		t.Errorf("read %d of %d records", len(got), len(records))
	}
}

func TestLargeRecordsEndAPageEarly(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	topic, value := b.Topic(t, 1), strings.Repeat("x", 900_000)
	var records []*kgo.Record
	var want []place
	for i := range int64(45) {
		records, want = append(records, kafka.Put("k", value)), append(want, place{0, 44 - i})
	}
	b.Produce(t, topic, records...)
	if got, pages := readAll(t, connect(t, b), logs.Query{Topic: topic, Limit: 100}); !slices.Equal(got, want) || pages != 3 {
		t.Errorf("%d pages: %v", pages, got)
	}
}

func TestMatchesComeBeforeTheEndAndCancelStops(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	topic := b.Topic(t, 1)
	var records []*kgo.Record
	for range 5000 {
		records = append(records, kafka.Put("k", "hay"))
	}
	b.Produce(t, topic, append(records, kafka.Put("k", "needle"))...)
	search, err := logs.Open(t.Context(), connect(t, b), logs.Query{Topic: topic, Filter: holding(t, "needle"), Limit: 10})
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = search.Run(ctx, func(found []kafkacore.Record) {
		if len(found) > 0 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || search.Read() >= search.Total || search.Next() == "" {
		t.Errorf("read %d of %d: %v", search.Read(), search.Total, err)
	}
}

func TestAWholeSearchTakesFewFetches(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	topic := b.Topic(t, 1)
	records := make([]*kgo.Record, 100_000)
	for i := range records {
		records[i] = kafka.Put("k", "hay")
	}
	b.Produce(t, topic, records...)
	var fetches atomic.Int64
	b.Fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		fetches.Add(1)
		return nil, nil, false
	})
	for _, oldestFirst := range []bool{true, false} {
		fetches.Store(0)
		got, _ := readAll(t, connect(t, b), logs.Query{Topic: topic, OldestFirst: oldestFirst, Filter: holding(t, "needle"), Limit: 100})
		if t.Log(fetches.Load(), "fetches"); len(got) > 0 || fetches.Load() > 12 {
			t.Errorf("oldest first %t: found %v", oldestFirst, got)
		}
	}
}

func TestTailEndsWhenItsTopicIsReplaced(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	topic := b.Topic(t, 1)
	b.Produce(t, topic, kafka.Put("before", "1"))
	var seen []string
	steps := []func(){
		func() { b.Produce(t, topic, kafka.Put("after", "1")) },
		func() {
			_, err := b.Admin(t).CreatePartitions(t.Context(), 1, topic)
			check(t, err)
			b.ProduceTo(t, topic, 1, kafka.Put("in a new partition", "1"))
		},
		func() {
			_, err := b.Admin(t).DeleteTopic(t.Context(), topic)
			check(t, err)
			b.CreateTopic(t, topic, 1)
		},
	}
	err := logs.Tail(t.Context(), connect(t, b), logs.Query{Topic: topic, Limit: 10}, "", func(news logs.News) {
		for _, r := range news.Records {
			seen = append(seen, string(r.Key))
		}
		steps[0]()
		steps = steps[1:]
	})
	if !slices.Equal(seen, []string{"after", "in a new partition"}) || !strings.Contains(err.Error(), "created again") {
		t.Errorf("saw %q, then %v", seen, err)
	}
}
