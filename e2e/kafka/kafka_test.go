package kafka_test

import (
	"maps"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestRoundTrip(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic := b.Topic(t, 3, "cleanup.policy=compact")
		b.Produce(t, topic, kafka.Put("a", "1"), kafka.Put("b", "2"), kafka.Put("c", ""), kafka.Tombstone("a"))
		if got, want := b.State(t, topic), map[string]string{"b": "2", "c": ""}; !maps.Equal(got, want) {
			t.Errorf("state is %v, want %v", got, want)
		}
	})
}
