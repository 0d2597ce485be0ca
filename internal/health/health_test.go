package health

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func newPoller(t *testing.T, b *kafka.Broker) *poller {
	c, err := kafkacore.Connect(kafkacore.Config{Brokers: b.Addrs})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return &poller{kafka: c}
}

// after polls as if the last sample were ten minutes old.
func (p *poller) after(t *testing.T, last *Snapshot) *Snapshot {
	last.samples[len(last.samples)-1].time = time.Now().Add(-10 * time.Minute)
	return p.poll(t.Context(), last, true, true)
}

func TestRequestsDoNotGrowWithTopicsOrGroups(t *testing.T) {
	names := make([]string, 5000)
	for i := range names {
		names[i] = fmt.Sprint("topic-", i)
	}
	b := kafka.Fake(t, kfake.NumBrokers(3), kfake.SeedTopics(1, names...))
	p := newPoller(t, b)
	for _, topic := range names[:100] {
		if err := p.kafka.CommitOffsets(t.Context(), "group-of-"+topic, map[string]kafkacore.Offsets{topic: {0}}); err != nil {
			t.Fatal(err)
		}
	}
	var requests atomic.Int32
	b.Fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		if r.Key() != kmsg.ApiVersions.Int16() {
			requests.Add(1)
		}
		return nil, nil, false
	})
	s := p.poll(t.Context(), &Snapshot{}, true, true)
	if len(s.Topics) != 5000 || len(s.Groups) != 100 || len(s.Gaps) > 0 || s.Topics[4999].CleanupPolicy != "delete" || s.Topics[4999].Records != 0 {
		t.Errorf("%d topics, %d groups, gaps %v, last %+v", len(s.Topics), len(s.Groups), s.Gaps, s.Topics[len(s.Topics)-1])
	}
	if n := requests.Load(); n > 30 {
		t.Errorf("one poll of three brokers took %d requests", n)
	}
}

func TestRatesAndLagThroughAnOutage(t *testing.T) {
	b := kafka.Fake(t, kfake.SeedTopics(2, "orders", "payroll"))
	p := newPoller(t, b)
	if err := p.kafka.CommitOffsets(t.Context(), "books", map[string]kafkacore.Offsets{"orders": {0}, "payroll": {0, 0}}); err != nil {
		t.Fatal(err)
	}
	first := p.poll(t.Context(), &Snapshot{}, true, true)
	if r := first.Report(nil); r.Rate.Known() || r.Lag != 0 {
		t.Errorf("at first: rate %v, lag %v", r.Rate, r.Lag)
	}

	for topic, n := range map[string]int{"orders": 60, "payroll": 120} {
		for range n {
			b.ProduceTo(t, topic, 0, kafka.Put("k", "v"))
		}
	}
	b.ProduceTo(t, "orders", 1, kafka.Put("never", "committed"))
	second := p.after(t, first)
	all, some := second.Report(nil), second.Report(func(topic string) bool { return topic == "orders" })
	if !slices.Equal(all.History.Lag, []Count{0, 180}) || all.Rate < 0.27 || all.Rate > 0.31 || all.Partial {
		t.Errorf("for all topics: %+v", all)
	}
	if !slices.Equal(some.History.Lag, []Count{0, 60}) || some.Rate < 0.09 || some.Rate > 0.11 || some.TopicCount != 1 || len(some.Busiest) != 1 {
		t.Errorf("for one topic: %+v", some)
	}
	if extra := p.poll(t.Context(), second, false, false).Report(nil); extra.Rate != all.Rate || len(extra.History.Times) != 2 {
		t.Errorf("a poll out of turn changed the samples: %+v", extra)
	}

	b.Fake.Close()
	down := p.after(t, second).Report(nil)
	if down.Status != kafkacore.StatusDown || down.TopicCount != 2 || down.GroupCount != 1 || down.Lag.Known() || down.Rate.Known() ||
		!slices.Equal(down.History.Lag, []Count{0, 180, Unknown}) {
		t.Errorf("while down: %+v", down)
	}
}

func TestTrendKeepsItsLastSamplesAndEarlierCopies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const length = 5
		samples := rapid.SliceOf(rapid.Int64Range(Unknown, 2)).Draw(t, "samples")
		trends := []Trend[Count]{nil}
		for i, n := range samples {
			trends = append(trends, trends[i].extend(Count(n), length))
		}
		for end, trend := range trends {
			got, want := make([]Count, length), make([]Count, length)
			for i := range min(length, end) {
				want[length-1-i] = Count(samples[end-1-i])
			}
			if trend.addTo(got); len(trend) > length || !slices.Equal(got, want) {
				t.Fatalf("after %d samples: %v, want %v", end, trend, want)
			}
		}
	})
}

func TestReplicasShareOneTimeline(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		timeline, start := Timeline{db, "prod"}, time.Now().Add(-time.Hour).Truncate(time.Second)
		type replica struct {
			open   int64
			status kafkacore.Status
		}
		see := func(r *replica, second int, status kafkacore.Status, reason string) {
			at := start.Add(time.Duration(second) * time.Second)
			var err error
			if r.open, err = timeline.note(t.Context(), &Snapshot{Time: at, Since: at, Status: status, Reason: reason}, r.open, status != r.status); err != nil {
				t.Fatal(err)
			}
			r.status = status
		}
		var a, b replica
		see(&a, 0, "degraded", "short")
		see(&b, 2, "degraded", "the whole story")
		see(&a, 5, "degraded", "short")
		see(&a, 10, "up", "")
		see(&b, 12, "up", "")
		see(&a, 15, "degraded", "again")
		see(&a, 20, "down", "gone")
		see(&a, 25, "down", "gone") // and the console stops
		see(&replica{}, 3600, "down", "still gone")

		outages, err := timeline.Outages(t.Context(), 10)
		var got []string
		for _, o := range outages {
			got = append(got, fmt.Sprintf("%s %v-%v %s %t", o.Status, o.Start.Sub(start), o.End.Sub(start), o.Reason, o.Ongoing))
		}
		want := []string{"down 1h0m0s-1h0m0s still gone true", "down 20s-25s gone false", "degraded 15s-20s again false", "degraded 0s-12s the whole story false"}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q, %v", got, err)
		}
	})
}
