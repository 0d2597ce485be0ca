package kafkacore_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func TestTableTellsInterleavedTransactionsApart(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		var producers [2]*kgo.Client
		for i := range producers {
			producers[i] = c.broker.Client(c.T, kgo.TransactionalID(c.broker.Name(c.T)), kgo.DefaultProduceTopic(c.topic))
		}
		want := map[string]string{}
		for round := range 4 { // each pair of outcomes
			for i, p := range producers {
				c.ok(p.BeginTransaction())
				c.ok(p.ProduceSync(c.Context(), kafka.Put(fmt.Sprint(round, i), "v")).FirstErr())
			}
			for i, p := range producers {
				commit := round>>i&1 == 1
				if c.ok(p.EndTransaction(c.Context(), kgo.TransactionEndTry(commit))); commit {
					want[fmt.Sprint(round, i)] = "v"
				}
			}
		}
		c.holds(want)
	})
}

func TestTableEmptiesAsRetentionExpiresAllRecords(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		old := kafka.Put("old", "1")
		old.Timestamp = time.Now().Add(-time.Hour)
		c.write(0, old)
		c.holds(map[string]string{"old": "1"})
		changed, err := c.broker.Admin(c.T).AlterTopicConfigs(c.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("1800000")}}, c.topic)
		c.ok(errors.Join(err, changed[0].Err))
		if c.broker.Fake != nil {
			c.broker.Fake.ApplyRetention()
		}
		c.holds(nil)
		c.write(0, kafka.Put("new", "1"))
		c.holds(map[string]string{"new": "1"})
	})
}

// The new log may be longer than the old one before the table looks, so that only the topic's id tells.
func TestTableFollowsATopicThatIsRecreatedAtOnce(t *testing.T) {
	eachTable(t, 1, func(c *tableCase) {
		c.write(0, kafka.Put("old", "1"))
		c.holds(map[string]string{"old": "1"})
		c.ok(c.cluster.DeleteTopic(c.Context(), c.topic))
		c.broker.CreateTopic(c.T, c.topic, 1)
		c.write(0, kafka.Put("a", "1"), kafka.Put("b", "1"))
		c.holds(map[string]string{"a": "1", "b": "1"})
	})
}

// The embedded broker keeps the producer's time whatever the topic says.
func TestTableTakesTheBrokersTimeWhereTheTopicSaysSo(t *testing.T) {
	t.Parallel()
	c := newTableCase(t, kafka.Shared(t), 1, "message.timestamp.type=LogAppendTime")
	record, before := kafka.Put("k", "v"), time.Now().Truncate(time.Millisecond)
	record.Timestamp = before.Add(-time.Hour)
	c.write(0, record)
	if r, _ := c.open().Get([]byte("k")); r.Time().Before(before) {
		t.Errorf("the record's time is %v", r.Time())
	}
}

// outlives checks that a restart costs the table nothing but time.
func (c *tableCase) outlives(stop, start func()) {
	c.write(0, kafka.Put("before", "1"))
	c.holds(map[string]string{"before": "1"})
	before := c.live.Cursor()
	stop()
	kafka.Eventually(c.T, "the table to report the outage", func() bool { return errors.Is(c.live.Status().Err, kafkacore.ErrUnavailable) })
	start()
	c.write(0, kafka.Put("after", "1"))
	c.holds(map[string]string{"before": "1", "after": "1"})
	if changes, _, err := c.live.Changes(nil, &before, 1<<20); err != nil || len(changes) != 1 {
		c.Errorf("changes over the restart: %+v, %v", changes, err)
	}
}

func TestTableOutlivesARestartOfTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	opts := []kfake.Opt{kfake.DataDir(t.TempDir()), kfake.Ports(int(netip.MustParseAddrPort(kafka.FreeAddr()).Port()))}
	b := kafka.Fake(t, opts...)
	newTableCase(t, b, 2).outlives(b.Fake.Close, func() { kafka.Fake(t, opts...) })
}

func TestTableOutlivesARestartAndAPowerCutOfApacheKafka(t *testing.T) {
	t.Parallel()
	apache := kafka.Start(t, kafka.Options{})
	c, node := newTableCase(t, apache.Broker, 2), apache.Nodes[0]
	c.outlives(node.Stop, func() { node.Restart(t) })

	// The last record never reached the disk.
	segment := filepath.Join(node.DataDir(), c.topic+"-0", "00000000000000000000.log")
	flushed, err := os.Stat(segment)
	c.ok(err)
	c.write(0, kafka.Put("lost", "1"))
	c.holds(map[string]string{"before": "1", "after": "1", "lost": "1"})
	node.Kill()
	c.ok(os.Truncate(segment, flushed.Size()))
	node.Restart(t)
	c.holds(map[string]string{"before": "1", "after": "1"})
}
