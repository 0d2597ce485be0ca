package kafkacore_test

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// The broker wants a password, so a part that ignored the configuration would fail.
func TestEveryPartConnectsInEveryWay(t *testing.T) {
	existing := sarama.NewConfig()
	existing.Net.SASL.Enable, existing.Net.SASL.User, existing.Net.SASL.Password = true, "rates", "secret"
	for name, config := range map[string]kafkacore.Config{
		"options": {SASL: &kafkacore.SASL{Mechanism: "PLAIN", Username: "rates", Password: "secret"}},
		"properties": {Properties: map[string]string{
			"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN",
			"sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required username="rates" password="secret";`,
		}},
		"sarama": {Sarama: existing},
	} {
		t.Run(name, func(t *testing.T) {
			b := kafka.Fake(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "rates", "secret"))
			config.Brokers = b.Addrs
			c := connectTyped(t, b, config)
			c.topic = "rates"

			c.equal(pullHealth(c), "up")
			c.ok(c.cluster.ApplyPolicy(c.ctx, kafkacore.TopicPolicy{Partitions: 1, Cleanup: kafkacore.CleanupCompact}, c.topic))
			_, err := recordsfile.Publish(c.ctx, c.cluster, c.topic, strings.NewReader("file, 1"), recordsfile.PublishOptions{})
			c.ok(err)
			write(c.cluster, c.topic, "publisher=2")
			var declared struct {
				Rates *kafkacore.Publisher[string, int] `topic:"rates"`
			}
			bound, err := kafkacore.Bind(&declared, kafkacore.BindOptions{Config: config})
			c.ok(err)
			c.ok(declared.Rates.Enqueue(c.ctx, "declared", 3, nil))
			c.ok(bound.Close(c.ctx))

			cache, err := kafkacore.OpenCache(c.ctx, c.cluster, c.topic, codec.String(), codec.JSON[int]())
			c.ok(err)
			defer cache.Close()
			c.equal(cache.Copy(), "map[declared:3 file:1 publisher:2]")
			consumer := c.consumer(kafkacore.ConsumerOptions{Group: "readers"})
			c.expectReplay(consumer, "[1 2 3]")
			c.ok(consumer.Close())
		})
	}
}

func pullHealth(c *typedCase) kafkacore.Status {
	for health := range c.cluster.Monitor(c.ctx, kafkacore.MonitorOptions{}) {
		return health.Status
	}
	return ""
}

func TestReadersOutlastARestartOfKafka(t *testing.T) {
	stored := kfake.DataDir(t.TempDir())
	b := kafka.Fake(t, stored)
	c := newTypedCase(t, b, 1)
	c.writeNumbers(0, 2)
	cache, consumer := c.startCache(kafkacore.CacheOptions{}), c.consumer(kafkacore.ConsumerOptions{Group: c.topic})
	c.ok(cache.Wait(c.ctx))
	c.expectReplay(consumer, "[0 1]")
	c.ok(consumer.Commit(c.ctx))

	b.Fake.Close()
	kafka.Eventually(t, "both to notice", func() bool { return cache.Err() != nil && consumer.Err() != nil })
	c.fails(cache.Err(), kafkacore.PhaseStream, kafkacore.ErrUnavailable)
	c.equal(cache.Len(), "2")
	short, cancel := context.WithTimeout(c.ctx, 200*time.Millisecond)
	defer cancel()
	_, err := kafkacore.OpenCache(short, c.cluster, c.topic, codec.String(), codec.String())
	c.fails(err, kafkacore.PhaseStart, context.DeadlineExceeded)
	_, err = kafkacore.OpenConsumer(short, c.cluster, c.topic, codec.String(), codec.String(), kafkacore.ConsumerOptions{})
	c.fails(err, kafkacore.PhaseStart, context.DeadlineExceeded)

	kafka.Fake(t, stored, kfake.Ports(int(netip.MustParseAddrPort(b.Addr()).Port())))
	c.writeNumbers(2, 3)
	m, err := pull(c, consumer.Stream(c.ctx))()
	c.equal([]any{m.Value, err}, "[2 <nil>]")
	kafka.Eventually(t, "the cache to catch up", func() bool { return cache.Len() == 3 && cache.Err() == nil })
}
