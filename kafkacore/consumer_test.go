package kafkacore_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

type numberMessage = kafkacore.Message[string, int]

func (c *typedCase) consumer(options kafkacore.ConsumerOptions) *kafkacore.Consumer[string, int] {
	c.Helper()
	consumer, err := kafkacore.OpenConsumer(c.ctx, c.cluster, c.topic, codec.String(), codec.JSON[int](), options)
	c.ok(err)
	c.Cleanup(func() { _ = consumer.Close() })
	return consumer
}

// writeNumbers writes each number under itself as the key.
func (c *typedCase) writeNumbers(from, to int) {
	var records []*kgo.Record
	for n := from; n < to; n++ {
		records = append(records, kafka.Put(strconv.Itoa(n), strconv.Itoa(n)))
	}
	c.write(records...)
}

func numbers(messages iter.Seq2[numberMessage, error]) (values []int, err error) {
	for m, err := range messages {
		if err != nil {
			return values, err
		}
		values = append(values, m.Value)
	}
	return values, nil
}

func (c *typedCase) expectReplay(consumer *kafkacore.Consumer[string, int], want string) {
	c.Helper()
	values, err := numbers(consumer.Replay(c.ctx))
	c.ok(err)
	c.equal(values, want)
}

// committed reads the first partition's offset in the group that is named as the topic.
func (c *typedCase) committed() int64 {
	admin := c.broker.Admin(c.T)
	defer admin.Close()
	offsets, err := admin.FetchOffsets(c.ctx, c.topic)
	c.ok(err)
	if offset, ok := offsets.Lookup(c.topic, 0); ok {
		return offset.At
	}
	return -1
}

func TestConsumerStarts(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 1)
		c.expectReplay(c.consumer(kafkacore.ConsumerOptions{}), "[]")
		start := time.Now().Add(-time.Hour)
		for n := range 4 {
			c.write(&kgo.Record{Value: []byte(strconv.Itoa(n)), Timestamp: start.Add(time.Duration(n) * time.Minute)})
		}
		interrupted := c.consumer(kafkacore.ConsumerOptions{})
		for m, err := range interrupted.Replay(c.ctx) {
			if c.ok(err); m.Value == 1 {
				break
			}
		}
		var consumers []*kafkacore.Consumer[string, int]
		for _, start := range []struct {
			from kafkacore.Start
			want string
		}{
			{nil, "[0 1 2 3]"}, {kafkacore.LogEnd, "[]"}, {kafkacore.FirstSince(start.Add(90 * time.Second)), "[2 3]"},
			{kafkacore.FirstSince(time.Now()), "[]"}, {kafkacore.Offsets{3}, "[3]"}, {interrupted.Position(), "[1 2 3]"},
		} {
			consumer := c.consumer(kafkacore.ConsumerOptions{From: start.from})
			c.expectReplay(consumer, start.want)
			consumers = append(consumers, consumer)
		}
		c.write(&kgo.Record{Key: []byte("k"), Headers: []kgo.RecordHeader{{Key: "by", Value: []byte("ops")}}})
		for _, consumer := range consumers {
			m, err := pull(c, consumer.Stream(c.ctx))()
			c.equal(fmt.Sprintf("%s %v %v %d %s %v", m.Key, m.Deleted(), m.Keyless(), m.Offset, m.Headers, err), "k true false 4 [{by ops}] <nil>")
		}
	})
}

func TestReplayInBatchesEndsAfterATransaction(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 3)
		c.writeNumbers(0, 2000)
		c.ok(c.cluster.Transact(c.ctx, c.topic, kafkacore.ProducerOptions{}, func(p *kafkacore.Producer) error {
			_, err := p.Send(c.ctx, kafkacore.Record{Topic: c.topic, Value: []byte("2000")})
			return err
		}))
		kafka.Eventually(t, "the marker", func() bool {
			ends, err := c.cluster.Offsets(c.ctx, c.topic, kafkacore.LogEnd)
			return err == nil && kafkacore.Offsets{}.Until(ends) == 2002
		})
		consumer, seen := c.consumer(kafkacore.ConsumerOptions{BatchSize: 300, PollInterval: time.Hour}), map[int]bool{}
		for batch, err := range consumer.ReplayBatches(c.ctx) {
			if c.ok(err); len(batch) == 0 || len(batch) > 300 {
				t.Fatalf("a batch of %d", len(batch))
			}
			for _, m := range batch {
				seen[m.Value] = true
			}
		}
		c.equal([]any{len(seen), kafkacore.Offsets{}.Until(consumer.Position().Offsets)}, "[2001 2002]")
	})
}

func TestPollIntervalHoldsRecordsBack(t *testing.T) {
	c := newTypedCase(t, kafka.Fake(t), 1)
	resting, prompt := c.consumer(kafkacore.ConsumerOptions{PollInterval: time.Hour}), c.consumer(kafkacore.ConsumerOptions{})
	c.expectReplay(resting, "[]")
	c.writeNumbers(0, 1)
	_, err := pull(c, prompt.Stream(c.ctx))()
	c.ok(err)
	ctx, cancel := context.WithTimeout(c.ctx, 50*time.Millisecond)
	defer cancel()
	_, err = pull(c, resting.StreamBatches(ctx))()
	c.fails(err, kafkacore.PhaseStream, context.DeadlineExceeded)
}

func TestReplayGoesOnAfterItsTimeout(t *testing.T) {
	c := newTypedCase(t, kafka.Fake(t), 1)
	c.writeNumbers(0, 2)
	consumer := c.consumer(kafkacore.ConsumerOptions{})
	ctx, cancel := context.WithTimeout(c.ctx, 0)
	defer cancel()
	_, err := numbers(consumer.Replay(ctx))
	c.fails(err, kafkacore.PhaseReplay, context.DeadlineExceeded)
	c.expectReplay(consumer, "[0 1]")
}

func TestConsumerStopsOrSkips(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 1)
		_, err := kafkacore.OpenConsumer(c.ctx, c.cluster, c.topic+"-missing", codec.String(), codec.String(), kafkacore.ConsumerOptions{})
		c.fails(err, kafkacore.PhaseStart, kafkacore.ErrNotFound)

		c.write(kafka.Put("a", "0"), kafka.Put("a", "1"), kafka.Put("a", "two"), kafka.Put("a", "3"))
		stopping := c.consumer(kafkacore.ConsumerOptions{Group: c.topic})
		values, err := numbers(stopping.Replay(c.ctx))
		c.equal([]any{values, c.fails(err, kafkacore.PhaseReplay, kafkacore.ErrDecode).Offset}, "[[0 1] 2]")
		_, err = numbers(stopping.Stream(c.ctx))
		c.fails(err, kafkacore.PhaseReplay, kafkacore.ErrDecode)
		c.ok(stopping.Close())
		c.equal(c.committed(), "2")

		var first kadm.Offsets
		first.AddOffset(c.topic, 0, 1, -1)
		_, err = b.Admin(t).DeleteRecords(c.ctx, first)
		c.ok(err)
		_, err = numbers(c.consumer(kafkacore.ConsumerOptions{From: kafkacore.Offsets{0}}).Replay(c.ctx))
		c.fails(err, kafkacore.PhaseReplay, kafkacore.ErrLost)
		_, err = numbers(c.consumer(kafkacore.ConsumerOptions{From: kafkacore.Offsets{99}}).Stream(c.ctx))
		if !errors.Is(err, kafkacore.ErrTruncated) {
			t.Fatalf("a start past the end gave %v", err)
		}

		var skipped []error
		skipping := c.consumer(kafkacore.ConsumerOptions{From: kafkacore.Offsets{0}, OnError: func(err *kafkacore.Error) error {
			skipped = append(skipped, err)
			return nil
		}})
		c.expectReplay(skipping, "[1 3]")
		c.recreate()
		c.writeNumbers(7, 8)
		m, err := pull(c, skipping.Stream(c.ctx))()
		c.equal([]any{m.Value, err}, "[7 <nil>]")
		c.fails(skipped[0], kafkacore.PhaseReplay, kafkacore.ErrLost)
		c.fails(skipped[1], kafkacore.PhaseReplay, kafkacore.ErrDecode)
		c.fails(skipped[len(skipped)-1], kafkacore.PhaseStream, kafkacore.ErrRecreated)
	})
}

func TestAutomaticCommits(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 1)
		c.writeNumbers(0, 2)
		options := kafkacore.ConsumerOptions{Group: c.topic, From: kafkacore.LogEnd}
		c.ok(c.consumer(options).Close())
		c.writeNumbers(2, 6)

		consumer := c.consumer(options)
		for m, err := range consumer.Stream(c.ctx) {
			if c.ok(err); m.Value == 4 {
				break
			}
		}
		c.ok(consumer.Close())

		options.CommitInterval = 10 * time.Millisecond
		c.expectReplay(c.consumer(options), "[4 5]")
		kafka.Eventually(t, "the commit", func() bool { return c.committed() == 6 })
	})
}

func TestManualCommits(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 1)
		c.writeNumbers(0, 6)
		outcomes := make(chan string, 10)
		options := kafkacore.ConsumerOptions{Group: c.topic, ManualCommit: true, OnCommit: func(offsets kafkacore.Offsets, err error) {
			outcomes <- fmt.Sprint(offsets, err)
		}}
		consumer := c.consumer(options)
		var messages []numberMessage
		for batch, err := range consumer.ReplayBatches(c.ctx) {
			c.ok(err)
			messages = append(messages, batch...)
		}
		c.ok(consumer.Commit(c.ctx, messages[1], messages[0]))
		c.ok(consumer.Commit(c.ctx, messages[0]))
		c.equal([]any{<-outcomes, c.committed()}, "[[2] <nil> 2]")
		c.ok(consumer.CommitAsync(messages[2]))
		c.equal([]any{<-outcomes, c.committed()}, "[[3] <nil> 3]")
		c.ok(consumer.CommitAsync(messages[3]))
		c.ok(consumer.Close())
		c.fails(consumer.Commit(c.ctx, messages[5]), kafkacore.PhaseCommit, kafkacore.ErrClosed)

		options.OnCommit, options.ManualCommit = nil, false
		consumer = c.consumer(options)
		c.expectReplay(consumer, "[4 5]")
		c.cluster.Close()
		c.fails(consumer.Close(), kafkacore.PhaseShutdown, kafkacore.ErrClosed)
	})
}

func TestMembersShareAGrowingTopicAndRepeatNothing(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 2)
		var mu sync.Mutex
		var seen []int
		var shares [2]int
		var loops sync.WaitGroup
		defer loops.Wait()
		join := func(member int) func() {
			consumer := c.consumer(kafkacore.ConsumerOptions{Group: c.topic, CommitInterval: time.Hour})
			ctx, stop := context.WithCancel(c.ctx)
			loops.Go(func() {
				for m, err := range consumer.Stream(ctx) {
					if err != nil {
						break
					}
					mu.Lock()
					seen, shares[member] = append(seen, m.Value), shares[member]+1
					mu.Unlock()
				}
				if err := consumer.Close(); err != nil {
					t.Error(err)
				}
			})
			return stop
		}
		await := func(n int) {
			kafka.Eventually(t, fmt.Sprint(n, " records"), func() bool {
				mu.Lock()
				defer mu.Unlock()
				return len(seen) >= n
			})
		}
		c.writeNumbers(0, 1000)
		leave := join(0)
		defer leave()
		defer join(1)()
		c.writeNumbers(1000, 2000)
		await(2000)
		leave()
		_, err := b.Admin(t).UpdatePartitions(c.ctx, 3, c.topic)
		c.ok(err)
		kafka.Eventually(t, "the new partition", func() bool {
			ends, err := c.cluster.Offsets(c.ctx, c.topic, kafkacore.LogEnd)
			return err == nil && len(ends) == 3
		})
		c.writeNumbers(2000, 3000)
		await(3000)
		mu.Lock()
		defer mu.Unlock()
		slices.Sort(seen)
		c.equal([]any{len(seen), len(slices.Compact(seen)), shares[0] > 0, shares[1] > 1000}, "[3000 3000 true true]")
	})
}

func TestRebalanceWaitsForTheMessageInHand(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := newTypedCase(t, b, 2)
		options := kafkacore.ConsumerOptions{Group: c.topic, ManualCommit: true}
		b.ProduceTo(t, c.topic, 0, kafka.Put("a", "0"))
		b.ProduceTo(t, c.topic, 1, kafka.Put("b", "1"))
		first := c.consumer(options)
		var messages []numberMessage
		var second *kafkacore.Consumer[string, int]
		var joining sync.WaitGroup
		for m, err := range first.Replay(c.ctx) {
			if c.ok(err); len(messages) == 0 {
				messages = append(messages, m)
				continue
			}
			joining.Go(func() { second = c.consumer(options) })
			kafka.Eventually(t, "the rebalance", func() bool {
				group, err := c.cluster.Group(c.ctx, c.topic)
				return err == nil && group.State == "PreparingRebalance"
			})
			messages = append(messages, m)
			c.ok(first.Commit(c.ctx, messages...))
			break
		}
		joining.Wait()
		c.expectReplay(second, "[]")
		kafka.Eventually(t, "the first to lose a partition", func() bool { return slices.Contains(first.Position().Offsets, -1) })
		c.fails(first.Commit(c.ctx, messages...), kafkacore.PhaseCommit, kafkacore.ErrRejected)
	})
}
