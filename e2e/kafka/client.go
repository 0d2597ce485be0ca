package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Client returns a client that is closed when the test ends. It partitions as
// Java does, unless opts say otherwise.
func (b *Broker) Client(t testing.TB, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client := b.dial(t, opts...)
	t.Cleanup(client.Close)
	return client
}

// Admin returns an admin client that is closed when the test ends.
func (b *Broker) Admin(t testing.TB) *kadm.Client {
	t.Helper()
	return kadm.NewClient(b.Client(t))
}

func (b *Broker) dial(t testing.TB, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	defaults := []kgo.Opt{kgo.SeedBrokers(b.Addrs...), kgo.MetadataMinAge(10 * time.Millisecond), kgo.ProducerLinger(0), kgo.DisableClientMetrics()}
	client, err := kgo.NewClient(append(defaults, opts...)...)
	check(t, err)
	return client
}

var unfitForName = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// Name returns a name that no other test uses. When the test ends, every
// topic whose name starts with it is deleted.
func (b *Broker) Name(t testing.TB) string {
	test := unfitForName.ReplaceAllString(strings.TrimPrefix(t.Name(), "Test"), "-")
	name := strings.ToLower(test[:min(len(test), 40)] + "-" + rand.Text()[:8])
	if b.shared {
		t.Cleanup(func() {
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			defer cancel()
			admin := kadm.NewClient(b.dial(t))
			defer admin.Close()
			topics, err := admin.ListTopics(ctx)
			check(t, err)
			_, err = admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(topic string) bool { return !strings.HasPrefix(topic, name) })...)
			check(t, err)
		})
	}
	return name
}

// Topic creates a topic under a new [Broker.Name]. Each config reads "name=value".
func (b *Broker) Topic(t testing.TB, partitions int, configs ...string) string {
	t.Helper()
	name := b.Name(t)
	b.CreateTopic(t, name, partitions, configs...)
	return name
}

// CreateTopic creates a topic, on up to three replicas, and waits until it takes records.
func (b *Broker) CreateTopic(t testing.TB, name string, partitions int, configs ...string) {
	t.Helper()
	settings := map[string]*string{}
	for _, config := range configs {
		name, value, _ := strings.Cut(config, "=")
		settings[name] = &value
	}
	admin := kadm.NewClient(b.dial(t))
	defer admin.Close()
	_, err := admin.CreateTopic(t.Context(), int32(partitions), int16(min(len(b.Addrs), 3)), settings, name)
	check(t, err)
	Eventually(t, "the leaders of "+name, func() bool {
		ends, err := admin.ListEndOffsets(t.Context(), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == partitions
	})
}

// Put returns a record that sets key.
func Put(key, value string) *kgo.Record { return &kgo.Record{Key: []byte(key), Value: []byte(value)} }

// Tombstone returns a record that deletes key.
func Tombstone(key string) *kgo.Record { return &kgo.Record{Key: []byte(key)} }

// Produce writes records, partitioned as Java does, and fills in their
// partitions and offsets.
func (b *Broker) Produce(t testing.TB, topic string, records ...*kgo.Record) {
	t.Helper()
	b.produce(t, topic, records)
}

// ProduceTo is [Broker.Produce] to one partition.
func (b *Broker) ProduceTo(t testing.TB, topic string, partition int32, records ...*kgo.Record) {
	t.Helper()
	for _, record := range records {
		record.Partition = partition
	}
	b.produce(t, topic, records, kgo.RecordPartitioner(kgo.ManualPartitioner()))
}

func (b *Broker) produce(t testing.TB, topic string, records []*kgo.Record, opts ...kgo.Opt) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	client := b.dial(t, append(opts, kgo.ProducerBatchMaxBytes(batchLimit(records)))...)
	defer client.Close()
	for _, record := range records {
		record.Topic = topic
	}
	check(t, client.ProduceSync(ctx, records...).FirstErr())
}

// batchLimit is Kafka's default, unless one record needs more.
func batchLimit(records []*kgo.Record) int32 {
	limit := 1_000_000
	for _, record := range records {
		limit = max(limit, len(record.Key)+len(record.Value)+4096)
	}
	return int32(limit)
}

// Read returns the committed records that the topic holds now, by partition and offset.
func (b *Broker) Read(t testing.TB, topic string) []*kgo.Record {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	client := b.dial(t, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	starts, err := kadm.NewClient(client).ListStartOffsets(ctx, topic)
	check(t, cmp.Or(err, starts.Error()))
	ends, err := kadm.NewClient(client).ListCommittedOffsets(ctx, topic)
	check(t, cmp.Or(err, ends.Error()))
	unread := map[int32]int64{}
	for partition, end := range ends[topic] {
		if end.Offset > starts[topic][partition].Offset {
			unread[partition] = end.Offset
		}
	}
	client.AddConsumeTopics(topic)
	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		check(t, fetches.Err())
		for _, record := range fetches.Records() {
			end := unread[record.Partition]
			if record.Offset < end && !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= end {
				delete(unread, record.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// State returns the last value of each live key, for a topic that keeps each
// key in one partition.
func (b *Broker) State(t testing.TB, topic string) map[string]string {
	t.Helper()
	state := map[string]string{}
	for _, record := range b.Read(t, topic) {
		switch {
		case record.Key == nil:
		case record.Value == nil:
			delete(state, string(record.Key))
		default:
			state[string(record.Key)] = string(record.Value)
		}
	}
	return state
}
