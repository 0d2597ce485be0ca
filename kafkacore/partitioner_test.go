package kafkacore_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/e2e/java"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/e2e/need"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// placesKeysAlike writes each key that another client has written, and expects it in the same partition.
func placesKeysAlike(t *testing.T, b *kafka.Broker, topic string, keys int, partitioner kafkacore.Partitioner) {
	theirs := b.Read(t, topic)
	var ours []kafkacore.Record
	for _, r := range theirs {
		ours = append(ours, kafkacore.Record{Topic: topic, Partition: kafkacore.AnyPartition, Key: r.Key})
	}
	options := kafkacore.ProducerOptions{Partitioner: func(string) kafkacore.Partitioner { return partitioner }}
	acks, err := newProducer(t, kafkacore.Config{Brokers: b.Addrs}, options).Send(t.Context(), ours...)
	if err != nil || len(theirs) != keys {
		t.Fatalf("%d of %d keys: %v", len(theirs), keys, err)
	}
	for i, r := range theirs {
		if acks[i].Partition != r.Partition {
			t.Errorf("key %x: ours in %d, theirs in %d", r.Key, acks[i].Partition, r.Partition)
		}
	}
}

func TestKeysGoWhereJavaPutsThem(t *testing.T) {
	b := kafka.Shared(t)
	topic := b.Topic(t, 7)
	random := rand.NewChaCha8([32]byte{})
	var keys strings.Builder
	for i := range 500 {
		key := make([]byte, i%40)
		_, _ = random.Read(key)
		keys.WriteString(hex.EncodeToString(key) + "\n")
	}
	java.Program{Main: "testdata/PublishKeys.java", Artifacts: []string{java.KafkaClient}}.Run(t, keys.String(), b.Addr(), topic)
	placesKeysAlike(t, b, topic, 500, nil)
}

func TestKeysGoWhereLibrdkafkaPutsThem(t *testing.T) {
	b := kafka.Shared(t)
	topic := b.Topic(t, 7)
	var lines strings.Builder
	for i := range 200 {
		fmt.Fprintf(&lines, "kéy-%d:kcat\n", i*i)
	}
	kcat := exec.CommandContext(t.Context(), need.Kcat(t), "-P", "-b", b.Addr(), "-t", topic, "-K", ":")
	kcat.Stdin = strings.NewReader(lines.String())
	if output, err := kcat.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	placesKeysAlike(t, b, topic, 200, kafkacore.CRC32)
}
