package kafkacore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/goleak"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func producingCluster(t *testing.T, config kafkacore.Config) *kafkacore.Cluster {
	cluster, err := kafkacore.Connect(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

func newProducer(t *testing.T, config kafkacore.Config, options kafkacore.ProducerOptions) *kafkacore.Producer {
	producer, err := producingCluster(t, config).NewProducer(options)
	if err != nil {
		t.Fatal(err)
	}
	return producer
}

func outgoing(topic, key, value string) kafkacore.Record {
	return kafkacore.Record{Topic: topic, Partition: kafkacore.AnyPartition, Key: []byte(key), Value: []byte(value)}
}

func storedValues(t *testing.T, b *kafka.Broker, topic string) (values []string) {
	for _, r := range b.Read(t, topic) {
		values = append(values, string(r.Value))
	}
	return values
}

func TestProducerStoresExactRecords(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic, then := b.Topic(t, 2), time.Now().Add(-time.Hour).UnixMilli()
		var want []string
		for _, compression := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
			records := []kafkacore.Record{
				{Topic: topic, Partition: 1, Timestamp: then, Key: []byte{}, Value: []byte{}},
				{Topic: topic, Partition: 1, Timestamp: then - 5, Key: []byte("\xff"), Headers: []kafkacore.Header{{Key: ""}, {Key: "a", Value: []byte{}}}},
				{Topic: topic, Partition: 1, Timestamp: then + 5, Value: []byte(compression)},
			}
			acks, err := newProducer(t, kafkacore.Config{Brokers: b.Addrs}, kafkacore.ProducerOptions{Compression: compression}).Send(t.Context(), records...)
			if err != nil {
				t.Fatal(err)
			}
			for i, r := range records {
				want = append(want, fmt.Sprintf("%v %d %#v %#v %q", acks[i], r.Timestamp, r.Key, r.Value, r.Headers))
			}
		}
		var got []string
		for _, r := range b.Read(t, topic) {
			ack := kafkacore.Ack{Partition: r.Partition, Offset: r.Offset}
			got = append(got, fmt.Sprintf("%v %d %#v %#v %q", ack, r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	})
}

func TestProducerFailsOnlyTheRecordAtFault(t *testing.T) {
	b := kafka.Shared(t)
	topic := b.Topic(t, 1, "cleanup.policy=compact", "max.message.bytes=2000")
	p := newProducer(t, kafkacore.Config{Brokers: b.Addrs}, kafkacore.ProducerOptions{Compression: "none"})
	var want []string
	outcomes := make([]error, 300)
	for i := range outcomes {
		record := outgoing(topic, "k", strconv.Itoa(i))
		switch i {
		case 100:
			record.Value = make([]byte, 3000)
		case 200:
			record.Key = nil
		default:
			want = append(want, string(record.Value))
		}
		if err := p.Enqueue(t.Context(), record, func(_ kafkacore.Ack, err error) { outcomes[i] = err }); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.Flush(t.Context()); err != nil || !errors.Is(outcomes[100], kafkacore.ErrTooLarge) || !errors.Is(outcomes[200], kafkacore.ErrRejected) {
		t.Errorf("flush: %v; large: %v; keyless: %v", err, outcomes[100], outcomes[200])
	}
	if got := storedValues(t, b, topic); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}

	if _, err := p.Send(t.Context(), outgoing(topic+"-missing", "k", "v")); !errors.Is(err, kafkacore.ErrNotFound) {
		t.Errorf("missing topic: %v", err)
	}
	if _, err := p.Send(t.Context(), kafkacore.Record{Topic: topic, Partition: 1}); !errors.Is(err, kafkacore.ErrRejected) {
		t.Errorf("missing partition: %v", err)
	}
	if err := p.Enqueue(t.Context(), kafkacore.Record{Topic: topic}, nil); err != nil {
		t.Fatal(err)
	}
	if err := p.Close(t.Context()); !errors.Is(err, kafkacore.ErrRejected) {
		t.Errorf("a failure without a callback: %v", err)
	}
	if _, err := p.Send(t.Context(), outgoing(topic, "k", "v")); !errors.Is(err, kafkacore.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

// answerLoser makes connections that lose the answer to a write whenever it says so.
type answerLoser func() bool

func (lose answerLoser) config(b *kafka.Broker) kafkacore.Config {
	conf := sarama.NewConfig()
	conf.Net.Proxy.Enable, conf.Net.Proxy.Dialer = true, lose
	return kafkacore.Config{Brokers: b.Addrs, Sarama: conf}
}

func (lose answerLoser) Dial(network, addr string) (net.Conn, error) {
	conn, err := net.Dial(network, addr)
	return &answerLosingConn{Conn: conn, lose: lose}, err
}

type answerLosingConn struct {
	net.Conn
	lose   answerLoser
	doomed atomic.Bool
}

func (c *answerLosingConn) Write(request []byte) (int, error) {
	if isProduce := request[4] == 0 && request[5] == 0; isProduce && c.lose() {
		c.doomed.Store(true)
	}
	return c.Conn.Write(request)
}

func (c *answerLosingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.doomed.Load() {
		return 0, io.EOF
	}
	return n, err
}

func TestProducerWritesOnceAndInOrderWhenAnswersAreLost(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic := b.Topic(t, 3)
		var requests atomic.Int32
		p := newProducer(t, answerLoser(func() bool { return requests.Add(1)%5 < 2 }).config(b), kafkacore.ProducerOptions{MaxUnsent: 300})
		writeInOrder(t, b, p, topic, func(int) {})
	})
}

func TestProducerFollowsLeaders(t *testing.T) {
	b := kafka.Fake(t, kfake.NumBrokers(3))
	topic := b.Topic(t, 5)
	p := newProducer(t, kafkacore.Config{Brokers: b.Addrs}, kafkacore.ProducerOptions{MaxUnsent: 300})
	writeInOrder(t, b, p, topic, func(i int) {
		if i%200 == 0 {
			b.Fake.ShufflePartitionLeaders()
		}
	})
}

// writeInOrder has several writers count under a key each, and expects every count once and in order.
func writeInOrder(t *testing.T, b *kafka.Broker, p *kafkacore.Producer, topic string, disturb func(int)) {
	const writers, count = 6, 500
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for i := range count {
				if err := p.Enqueue(t.Context(), outgoing(topic, strconv.Itoa(writer), strconv.Itoa(i)), nil); err != nil {
					t.Error(err)
					return
				}
				disturb(i)
			}
		})
	}
	group.Wait()
	if err := p.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	stored, next := b.Read(t, topic), map[string]int{}
	for _, r := range stored {
		if string(r.Value) != strconv.Itoa(next[string(r.Key)]) {
			t.Fatalf("key %s has %s where %d is due", r.Key, r.Value, next[string(r.Key)])
		}
		next[string(r.Key)]++
	}
	if len(stored) != writers*count {
		t.Errorf("%d records are stored", len(stored))
	}
}

func TestProducerKeepsTheRecordAfterOneThatTimedOut(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic := b.Topic(t, 1)
		var deaf atomic.Bool
		p := newProducer(t, answerLoser(deaf.Load).config(b), kafkacore.ProducerOptions{Timeout: time.Second})
		send := func(value string) error { _, err := p.Send(t.Context(), outgoing(topic, "k", value)); return err }
		deaf.Store(true)
		kafka.Eventually(t, "a write that fails but is stored", func() bool {
			return errors.Is(send("unsure"), kafkacore.ErrUnavailable) && len(storedValues(t, b, topic)) > 0
		})
		deaf.Store(false)
		kafka.Eventually(t, "a write that succeeds", func() bool { return send("sure") == nil })
		if got := storedValues(t, b, topic); got[len(got)-1] != "sure" {
			t.Errorf("the acknowledged record is missing from %v", got)
		}
	})
}

func TestProducerWhileKafkaIsDown(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), saramaMeter)
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "rates"))
	if err != nil {
		t.Fatal(err)
	}
	cluster := producingCluster(t, kafkacore.Config{Brokers: fake.ListenAddrs()})
	defer cluster.Close()
	p, _ := cluster.NewProducer(kafkacore.ProducerOptions{Timeout: time.Hour})
	if _, err := p.Send(t.Context(), outgoing("rates", "k", "v")); err != nil {
		t.Fatal(err)
	}
	fake.Close()

	hasty, _ := cluster.NewProducer(kafkacore.ProducerOptions{Timeout: 50 * time.Millisecond})
	if _, err := hasty.Send(t.Context(), outgoing("rates", "k", "v")); !errors.Is(err, kafkacore.ErrUnavailable) {
		t.Errorf("a new producer: %v", err)
	}

	ended, cancel := context.WithCancel(t.Context())
	var failed atomic.Int32
	count := func(_ kafkacore.Ack, err error) {
		if errors.Is(err, kafkacore.ErrClosed) {
			failed.Add(1)
		}
	}
	large, taken := outgoing("rates", "k", strings.Repeat("x", 1<<20)), int32(0)
	for ; taken < 100 && p.Enqueue(ended, large, count) == nil; taken++ {
		cancel() // from here on, Enqueue takes only what it need not wait for
	}
	cancel()
	if err := p.Close(ended); err == nil || taken != 31 || failed.Load() != taken {
		t.Errorf("took %d MiB, of which %d were reported; Close: %v", taken, failed.Load(), err)
	}
}

func TestTransactIsAllOrNothing(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic := b.Topic(t, 1, "max.message.bytes=2000")
		cluster := producingCluster(t, kafkacore.Config{Brokers: b.Addrs})
		transact := func(value string, then func(*kafkacore.Producer) error) error {
			return cluster.Transact(t.Context(), topic, kafkacore.ProducerOptions{Compression: "none", Timeout: time.Minute}, func(p *kafkacore.Producer) error {
				if _, err := p.Send(t.Context(), outgoing(topic, "k", value)); err != nil {
					return err
				}
				return then(p)
			})
		}
		changedMind := errors.New("changed my mind")
		if err := transact("aborted", func(*kafkacore.Producer) error { return changedMind }); err != changedMind {
			t.Errorf("abort: %v", err)
		}
		err := transact("with a failure", func(p *kafkacore.Producer) error {
			return p.Enqueue(t.Context(), outgoing(topic, "k", strings.Repeat("x", 3000)), func(kafkacore.Ack, error) {})
		})
		if !errors.Is(err, kafkacore.ErrTooLarge) {
			t.Errorf("failed record: %v", err)
		}
		err = transact("fenced", func(*kafkacore.Producer) error {
			return cluster.Transact(t.Context(), topic, kafkacore.ProducerOptions{}, func(*kafkacore.Producer) error { return nil })
		})
		if !errors.Is(err, kafkacore.ErrRejected) {
			t.Errorf("fenced: %v", err)
		}
		if err := transact("first", func(p *kafkacore.Producer) error { return p.Enqueue(t.Context(), outgoing(topic, "k", "second"), nil) }); err != nil {
			t.Fatal(err)
		}
		kafka.Eventually(t, "the commit to show", func() bool { return len(storedValues(t, b, topic)) > 0 })
		if got := storedValues(t, b, topic); !slices.Equal(got, []string{"first", "second"}) {
			t.Errorf("got %q", got)
		}
	})
}
