package kafkacore_test

import (
	"errors"
	"testing"
	"time"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func TestApplyPolicy(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		cluster, err := kafkacore.Connect(kafkacore.Config{Brokers: b.Addrs})
		if err != nil {
			t.Fatal(err)
		}
		defer cluster.Close()
		old, missing := b.Topic(t, 1, "segment.ms=3600000"), b.Name(t)
		policy := kafkacore.TopicPolicy{Partitions: 3, Cleanup: kafkacore.CleanupCompactAndDelete, Retention: 48 * time.Hour, TimestampType: "LogAppendTime"}
		if err := cluster.ApplyPolicy(t.Context(), policy, old, "not a name", missing); !errors.Is(err, kafkacore.ErrRejected) {
			t.Errorf("the bad name gave %v", err)
		}

		policies, err := cluster.Policies(t.Context(), []string{old, missing + "-not", missing})
		if !errors.Is(err, kafkacore.ErrNotFound) || len(policies) != 2 {
			t.Fatalf("got %d policies and %v", len(policies), err)
		}
		for topic, partitions := range map[string]int{old: 1, missing: 3} {
			got := policies[topic]
			if !got.Compacts() || !got.Expires() || got.Int(kafkacore.RetentionMs) != 172800000 || got["message.timestamp.type"].Value != "LogAppendTime" {
				t.Errorf("%s has %v", topic, got)
			}
			if layout, err := cluster.Topic(t.Context(), topic); err != nil || len(layout.Partitions) != partitions {
				t.Errorf("%s has %d partitions (%v), want %d", topic, len(layout.Partitions), err, partitions)
			}
		}
		if got := policies[old]["segment.ms"]; got != (kafkacore.Setting{Value: "3600000"}) {
			t.Errorf("a config that the policy does not name became %v", got)
		}
	})
}
