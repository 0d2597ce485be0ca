package kafkacore_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func TestGroupAdmin(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		protocols := map[string][]kgo.Opt{"classic": nil}
		if b.Apache { // the embedded broker describes the newer groups unlike Kafka
			protocols["consumer"] = []kgo.Opt{kgo.ServerSideBalancer()}
		}
		for protocol, opts := range protocols {
			t.Run(protocol, func(t *testing.T) {
				ctx, c, topic := t.Context(), monitored(t, b.Addrs...), b.Topic(t, 3)
				name := topic + "/readers ü"
				b.ProduceTo(t, topic, 1, kafka.Put("a", "1"), kafka.Put("b", "2"))
				commits := map[string]kafkacore.Offsets{topic: {-1, 1}}
				kafka.Eventually(t, "a coordinator", func() bool {
					_, err := c.Group(ctx, name)
					return errors.Is(err, kafkacore.ErrNotFound)
				})
				if err := c.CommitOffsets(ctx, name, commits); err != nil {
					t.Fatal(err)
				}

				member := b.Client(t, append(opts, kgo.ConsumerGroup(name), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.ClientID("reader"))...)
				if read := member.PollRecords(ctx, 1).Records(); len(read) != 1 || string(read[0].Key) != "b" {
					t.Fatalf("the group did not go on at its commit: %v", read)
				}
				meta, _ := c.Metadata(ctx)
				all, err := c.Groups(ctx, meta.Brokers)
				i := slices.IndexFunc(all, func(g kafkacore.Group) bool { return g.Name == name })
				if i < 0 {
					t.Fatalf("not listed: %v, %v", all, err)
				}
				g := all[i]
				if g.Err != nil || g.State != "Stable" || !slices.Equal(g.Committed[topic], commits[topic]) ||
					len(g.Members) != 1 || g.Members[0].ClientID != "reader" || len(g.Members[0].Assigned[topic]) != 3 {
					t.Errorf("%+v", g)
				}
				if serverSide := g.Assignor == "uniform"; serverSide != (protocol == "consumer") {
					t.Errorf("assignor %q", g.Assignor)
				}
				for _, err := range []error{c.CommitOffsets(ctx, name, commits), c.DeleteGroup(ctx, name)} {
					if !errors.Is(err, kafkacore.ErrRejected) {
						t.Errorf("changing a group with members: %v", err)
					}
				}

				member.Close()
				if err := errors.Join(c.CommitOffsets(ctx, name, commits), c.DeleteGroup(ctx, name)); err != nil {
					t.Fatal(err)
				}
				if _, err := c.Group(ctx, name); !errors.Is(err, kafkacore.ErrNotFound) {
					t.Errorf("after deletion: %v", err)
				}
			})
		}
	})
}
