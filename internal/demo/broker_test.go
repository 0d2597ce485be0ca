package demo

import (
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

func TestTheBrokersFolderShrinksAtStart(t *testing.T) {
	dir, random := filepath.Join(t.TempDir(), "kafka"), rand.NewChaCha8([32]byte{})
	start := func() *Broker {
		broker, err := StartBroker("127.0.0.1:0", dir)
		if err != nil {
			t.Fatal(err)
		}
		return broker
	}
	first := start()
	b := &kafka.Broker{Addrs: first.ListenAddrs()}
	for topic, policy := range map[string]map[string]string{"table": tablePolicy, "log": logPolicy} {
		var configs []string
		for name, value := range policy {
			configs = append(configs, name+"="+value)
		}
		b.CreateTopic(t, topic, 1, configs...)
		records := make([]*kgo.Record, 100)
		for i := range records {
			records[i] = &kgo.Record{Key: []byte("k"), Value: make([]byte, 200_000)}
			_, _ = random.Read(records[i].Value)
		}
		b.Produce(t, topic, records...)
	}
	first.Close()
	before := folderSize(dir)
	start().Close()
	if after := folderSize(dir); before < cleanAbove || after > 10<<20 {
		t.Errorf("the folder went from %d to %d bytes", before, after)
	}
}
