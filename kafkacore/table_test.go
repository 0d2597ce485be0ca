package kafkacore_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// tableCase is a topic with a table that has followed it from the start.
type tableCase struct {
	*testing.T
	broker  *kafka.Broker
	cluster *kafkacore.Cluster
	topic   string
	live    *kafkacore.Table
}

func newTableCase(t *testing.T, b *kafka.Broker, partitions int, configs ...string) *tableCase {
	cluster, err := kafkacore.Connect(kafkacore.Config{Brokers: b.Addrs})
	c := &tableCase{T: t, broker: b, cluster: cluster, topic: b.Topic(t, partitions, configs...)}
	c.ok(err)
	t.Cleanup(cluster.Close)
	c.live = c.open()
	return c
}

func (c *tableCase) ok(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *tableCase) open() *kafkacore.Table {
	c.Helper()
	table := kafkacore.OpenTable(c.cluster, c.topic, kafkacore.TableOptions{})
	c.Cleanup(table.Close)
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	c.ok(table.Wait(ctx))
	return table
}

func (c *tableCase) write(partition int32, records ...*kgo.Record) {
	c.broker.ProduceTo(c.T, c.topic, partition, records...)
}

func tableContent(table *kafkacore.Table) map[string]string {
	content := map[string]string{}
	for r := range table.Range(kafkacore.KeyRange{}) {
		content[string(r.Key)] = string(r.Value)
	}
	return content
}

// holds checks the table that followed along, one that replays now, and one that is read once.
func (c *tableCase) holds(want map[string]string) {
	c.Helper()
	kafka.Eventually(c.T, "the live table", func() bool { return c.live.Status().Ready && maps.Equal(tableContent(c.live), want) })
	frozen, err := kafkacore.ReadTable(c.Context(), c.cluster, c.topic, nil, kafkacore.TableOptions{})
	c.ok(err)
	for name, table := range map[string]*kafkacore.Table{"replayed": c.open(), "frozen": frozen} {
		if got := tableContent(table); !maps.Equal(got, want) {
			c.Fatalf("the %s table holds %.80q, want %.80q", name, got, want)
		}
	}
}

func (c *tableCase) begin(records ...*kgo.Record) (end func(kgo.TransactionEndTry)) {
	client := c.broker.Client(c.T, kgo.TransactionalID(c.broker.Name(c.T)), kgo.DefaultProduceTopic(c.topic))
	c.ok(client.BeginTransaction())
	c.ok(client.ProduceSync(c.Context(), records...).FirstErr())
	return func(how kgo.TransactionEndTry) {
		c.ok(client.EndTransaction(c.Context(), how))
		kafka.Eventually(c.T, "the marker", func() bool {
			ends, err := c.cluster.Offsets(c.Context(), c.topic, kafkacore.LogEnd)
			return err == nil && ends[0] > records[len(records)-1].Offset+1
		})
	}
}

func (c *tableCase) deleteBefore(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(c.topic, 0, offset, -1)
	deleted, err := c.broker.Admin(c.T).DeleteRecords(c.Context(), offsets)
	c.ok(errors.Join(err, deleted.Error()))
}

func eachTable(t *testing.T, partitions int, test func(c *tableCase), configs ...string) {
	t.Parallel()
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) { test(newTableCase(t, b, partitions, configs...)) })
}

func TestTableOfAnEmptyTopicIsReady(t *testing.T) {
	eachTable(t, 3, func(c *tableCase) { c.holds(nil) })
}

func TestTableSeesOnlyCommittedRecords(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		c.begin(kafka.Put("a", "committed"))(kgo.TryCommit)
		c.holds(map[string]string{"a": "committed"})
		c.begin(kafka.Put("a", "aborted"), kafka.Put("b", "aborted"))(kgo.TryAbort)
		c.holds(map[string]string{"a": "committed"})
		end := c.begin(kafka.Put("a", "open"))
		c.write(0, kafka.Put("c", "behind the open one"))
		c.holds(map[string]string{"a": "committed"})
		end(kgo.TryCommit)
		c.holds(map[string]string{"a": "open", "c": "behind the open one"})
	})
}

func TestTableReadsEveryCompression(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		want := map[string]string{}
		for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
			key := fmt.Sprint(i)
			want[key] = strings.Repeat(key, 5000)
			client := c.broker.Client(c.T, kgo.ProducerBatchCompression(codec), kgo.DefaultProduceTopic(c.topic))
			c.ok(client.ProduceSync(c.Context(), kafka.Put(key, want[key])).FirstErr())
		}
		c.holds(want)
	})
}

func TestTableTellsTombstonesFromEmptyValuesAndKeepsBytes(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		c.write(0, kafka.Put("gone", "v"), kafka.Tombstone("gone"), kafka.Put("empty", ""), kafka.Put("null", "null"),
			kafka.Put("", "empty key"), kafka.Put("\xff\x00", "\x00\xfe"), &kgo.Record{Value: []byte("no key")})
		c.holds(map[string]string{"empty": "", "null": "null", "": "empty key", "\xff\x00": "\x00\xfe"})
		if r, _ := c.live.Get([]byte("empty")); r.Deleted() || c.open().Status().Keyless != 1 {
			c.Errorf("record %+v, status %+v", r, c.live.Status())
		}
	})
}

func TestTableRanksCopiesOfAKeyAndTakesUpNewPartitions(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		newer, older := kafka.Put("k", "newer"), kafka.Put("k", "older")
		newer.Timestamp, older.Timestamp = time.Now(), time.Now().Add(-time.Minute)
		c.write(0, newer)
		c.ok(c.cluster.AddPartitions(c.Context(), c.topic, 2))
		c.write(1, older, kafka.Put("other", "v"))
		c.holds(map[string]string{"k": "newer", "other": "v"})
		if copies := c.live.Copies([]byte("k")); len(copies) != 2 || copies[0].Partition != 0 {
			c.Errorf("copies: %+v", copies)
		}
		c.write(0, kafka.Tombstone("k"))
		c.holds(map[string]string{"k": "older", "other": "v"})
	})
}

func TestTableReadsRecordsLargerThanAFetch(t *testing.T) {
	eachTable(t, 4, func(c *tableCase) {
		want := map[string]string{}
		for p := range int32(4) {
			key := fmt.Sprint(p)
			want[key], want["small"+key] = strings.Repeat(key, 5<<20), "v"
			c.write(p, kafka.Put("small"+key, "v"), kafka.Put(key, want[key]))
		}
		c.holds(want)
	}, "max.message.bytes=10000000", "compression.type=uncompressed")
}

func TestRecordsThatRetentionRemovedLeaveTheTable(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		c.write(0, kafka.Put("old", "1"), kafka.Put("kept", "1"), kafka.Put("kept", "2"))
		c.holds(map[string]string{"old": "1", "kept": "2"})
		before := c.live.Cursor()
		c.deleteBefore(2)
		c.holds(map[string]string{"kept": "2"})

		if _, err := c.open().Resume(c.Context(), before); !errors.Is(err, kafkacore.ErrStale) {
			c.Errorf("a table that never saw the old record resumes with %v", err)
		}
		changes, _, err := c.live.Changes(nil, &before, 1<<20)
		if err != nil || len(changes) != 1 || string(changes[0].Key) != "old" || !changes[0].Deleted() {
			c.Errorf("changes: %+v, %v", changes, err)
		}
		var lost kafkacore.Span
		for batch, err := range c.cluster.Scan(c.Context(), c.topic, kafkacore.Offsets{1}, nil) {
			if c.ok(err); !batch.Lost.Empty() {
				lost = batch.Lost
			}
		}
		if lost != (kafkacore.Span{From: 1, To: 2}) {
			c.Errorf("a scan from offset 1 lost %v", lost)
		}
	})
}

func TestTableFollowsADeletedAndRecreatedTopic(t *testing.T) {
	eachTable(t, 2, func(c *tableCase) {
		c.write(0, kafka.Put("old", "1"))
		c.holds(map[string]string{"old": "1"})
		before := c.live.Cursor()
		c.ok(c.cluster.DeleteTopic(c.Context(), c.topic))
		kafka.Eventually(c.T, "the table to miss its topic", func() bool { return errors.Is(c.live.Wait(c.Context()), kafkacore.ErrNotFound) })
		c.broker.CreateTopic(c.T, c.topic, 1)
		c.write(0, kafka.Put("new", "1"), kafka.Put("new", "2"))
		c.holds(map[string]string{"new": "2"})
		if _, err := c.live.Resume(c.Context(), before); !errors.Is(err, kafkacore.ErrRecreated) {
			c.Errorf("a cursor of the old topic resumes with %v", err)
		}
	})
}

func TestTableReadsPastCompactionGapsAndEmptyBatches(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		// Each write has a producer of its own, whose last batch the cleaner keeps even when empty.
		c.write(0, kafka.Put("a", "1"), kafka.Put("b", "1"), kafka.Put("a", "1"))
		c.write(0, kafka.Put("a", "2"), kafka.Tombstone("b"))
		kafka.Eventually(c.T, "compaction", func() bool {
			c.write(0, kafka.Put("roll", "segment"))
			if c.broker.Fake != nil {
				c.broker.Fake.Compact()
			}
			for batch, err := range c.cluster.Scan(c.Context(), c.topic, nil, kafkacore.Offsets{3}) {
				if c.ok(err); len(batch.Records) > 0 {
					return false
				}
			}
			return true
		})
		c.holds(map[string]string{"a": "2", "roll": "segment"})
	}, "cleanup.policy=compact", "segment.ms=50", "min.cleanable.dirty.ratio=0.01")
}

func TestResumeIsRefusedOnceTombstonesMayHaveExpired(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		cursor, later := c.live.Cursor(), c.open()
		_, err := later.Resume(c.Context(), cursor)
		c.ok(err)
		cursor.CurrentAt = cursor.CurrentAt.Add(-time.Hour)
		if _, err := later.Resume(c.Context(), cursor); !errors.Is(err, kafkacore.ErrStale) {
			c.Errorf("an hour-old cursor resumes with %v", err)
		}
	}, "cleanup.policy=compact", "delete.retention.ms=3600000")
}

func TestTableThatDoesNotFitFails(t *testing.T) {
	c := newTableCase(t, kafka.Fake(t), 1)
	c.write(0, kafka.Put("k", strings.Repeat("v", 100_000)))
	table := kafkacore.OpenTable(c.cluster, c.topic, kafkacore.TableOptions{Admit: func(size int64, _ bool) bool { return size < 50_000 }})
	defer table.Close()
	if err := table.Wait(t.Context()); !errors.Is(err, kafkacore.ErrTooLarge) || table.Len() != 0 {
		t.Errorf("got %v with %d keys", err, table.Len())
	}
}

func TestTableFollowsLeaderChanges(t *testing.T) {
	t.Parallel()
	c := newTableCase(t, kafka.Fake(t, kfake.NumBrokers(3)), 6)
	want := map[string]string{}
	for i := range int32(12) {
		want[fmt.Sprint(i)] = "v"
		c.write(i%6, kafka.Put(fmt.Sprint(i), "v"))
		c.broker.Fake.ShufflePartitionLeaders()
	}
	before := c.live.Cursor()
	c.holds(want)
	if _, _, err := c.live.Changes(nil, &before, 1<<20); err != nil {
		t.Errorf("a change of leader made the table start over: %v", err)
	}
}
