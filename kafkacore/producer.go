package kafkacore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
)

// maxUnsentBytes bounds a producer's memory. One record may be larger.
const maxUnsentBytes = 32 << 20

// ProducerOptions adjusts a Producer. The zero value is ready to use.
type ProducerOptions struct {
	// Partitioner chooses how a topic's keys are placed. Where it is nil or
	// returns nil, that is Murmur2.
	Partitioner func(topic string) Partitioner
	// Compression is none, gzip, snappy, lz4 or zstd. The default is the cluster's setting.
	Compression string
	// Timeout is how long a record is tried while Kafka cannot take it.
	// The default is the property delivery.timeout.ms, or else 30 s.
	Timeout time.Duration
	// MaxUnsent bounds the number of records that wait for Kafka. Their bytes are always bounded.
	MaxUnsent int
}

// Ack says where Kafka stored a record.
type Ack struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"` // -1 if the record failed
}

var noAck = Ack{AnyPartition, -1}

// Producer writes records to any topic of a cluster, and never creates one.
// It is safe for concurrent use, and cheap: it shares the cluster's connections.
//
// A record that is acknowledged is on all in-sync replicas, once, and after the
// records that were handed over before it for the same partition. A record
// that fails with ErrUnavailable or ErrClosed may have been written all the
// same, and the failure of one record does not hold back those that follow.
//
// Of a record, the producer reads Topic, Partition (AnyPartition to place it by
// its key), Timestamp (0 for now), Key, Value and Headers, and keeps none of
// its bytes.
type Producer struct {
	cluster     *Cluster
	options     ProducerOptions
	codec       sarama.CompressionCodec
	transaction *transaction // nil outside Transact
	identity    atomic.Pointer[producerIdentity]

	life  context.Context
	stop  context.CancelFunc
	lanes sync.WaitGroup

	mu          sync.Mutex
	progress    sync.Cond // a batch has left, or a waiter's context has ended
	outboxes    map[string]*outbox
	unsent      int
	unsentBytes int
	unreported  error // the first failure of a record without a callback
	closed      bool
}

// NewProducer returns at once, also while Kafka is down.
func (c *Cluster) NewProducer(options ProducerOptions) (*Producer, error) {
	options.Timeout = cmp.Or(options.Timeout, c.sarama.Producer.Timeout)
	p := &Producer{cluster: c, options: options, codec: c.sarama.Producer.Compression, outboxes: map[string]*outbox{}}
	if options.Compression != "" && p.codec.UnmarshalText([]byte(options.Compression)) != nil {
		return nil, fmt.Errorf("compression %q is not one of none, gzip, snappy, lz4 and zstd", options.Compression)
	}
	p.progress.L = &p.mu
	p.life, p.stop = context.WithCancel(c.life)
	return p, nil
}

// PartitionerFor returns the function that places a topic's keys.
func (o ProducerOptions) PartitionerFor(topic string) Partitioner {
	if o.Partitioner != nil {
		if chosen := o.Partitioner(topic); chosen != nil {
			return chosen
		}
	}
	return Murmur2
}

// Options returns what the producer was made with, for making another like it.
func (p *Producer) Options() ProducerOptions { return p.options }

// PartitionFor returns where the producer puts a key in a topic of so many partitions.
func (p *Producer) PartitionFor(topic string, key []byte, partitions int) int32 {
	return p.options.PartitionerFor(topic)(key, partitions)
}

// Send writes records and waits for Kafka. It returns an Ack for each, in
// order, beside the first error. If ctx ends first, the records that were
// handed over may still be written.
func (p *Producer) Send(ctx context.Context, records ...Record) ([]Ack, error) {
	acks := slices.Repeat([]Ack{noAck}, len(records))
	var failure, refusal error
	handed, answered := 0, 0
	for i, record := range records {
		refusal = p.Enqueue(ctx, record, func(ack Ack, err error) {
			p.mu.Lock()
			defer p.mu.Unlock()
			acks[i], failure = ack, cmp.Or(failure, err)
			answered++
		})
		if refusal != nil {
			break
		}
		handed++
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.await(ctx, func() bool { return answered == handed })
	return slices.Clone(acks), cmp.Or(failure, refusal, err)
}

// Enqueue hands a record over and returns, unless too many are waiting already
// or the topic has to be looked up first. If it returns nil, done is called
// once with the outcome, in the order of the record's partition; it must not block.
//
// With a nil done, which is fastest, a failure is returned by the next Flush or
// Close, and until then by each Enqueue with a nil done.
func (p *Producer) Enqueue(ctx context.Context, record Record, done func(Ack, error)) error {
	size := recordSize(&record)
	if size > maxRecordBytes {
		return fmt.Errorf("%w: a record of %d bytes is past the producer's limit of %d", ErrTooLarge, size, maxRecordBytes)
	}
	if record.Partition < AnyPartition {
		return fmt.Errorf("%w: there is no partition %d", ErrRejected, record.Partition)
	}
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	box, err := p.outboxFor(ctx, &record, now)
	if err != nil {
		return err
	}
	if !p.hasRoom(size) {
		if err := p.await(ctx, func() bool { return p.hasRoom(size) }); err != nil {
			return err
		}
		now = time.Now()
	}
	switch {
	case p.closed:
		return ErrClosed
	case done == nil && p.unreported != nil:
		return p.unreported
	}
	queue := box.queueFor(&record)
	if !p.openLane(box, queue.addr) {
		return ErrClosed
	}
	queue.add(&record, size, box.batchBytes, now, done)
	p.unsent++
	p.unsentBytes += size + recordUpkeep
	return nil
}

func (p *Producer) hasRoom(size int) bool {
	return p.unsent == 0 || p.unsentBytes+size <= maxUnsentBytes && (p.options.MaxUnsent <= 0 || p.unsent < p.options.MaxUnsent)
}

// Flush waits until every record handed over before it has its outcome, and
// returns the first failure among those without a callback.
func (p *Producer) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var last []*outBatch
	for _, box := range p.outboxes {
		for _, queue := range box.queues {
			if n := len(queue.batches); n > 0 {
				last = append(last, queue.batches[n-1])
			}
		}
	}
	err := p.await(ctx, func() bool {
		last = slices.DeleteFunc(last, func(b *outBatch) bool { return b.settled })
		return len(last) == 0
	})
	err, p.unreported = cmp.Or(p.unreported, err), nil
	return err
}

// Close flushes. If ctx ends first, the records that are left fail with
// ErrClosed. No callback runs after it has returned.
func (p *Producer) Close(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	err := p.Flush(ctx)
	p.stop()
	p.lanes.Wait()
	return err
}

// await waits, with p.mu held, until ready or the end of ctx.
func (p *Producer) await(ctx context.Context, ready func() bool) error {
	defer context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.progress.Broadcast()
	})()
	for !ready() {
		if ctx.Err() != nil {
			return interrupted(ctx)
		}
		p.progress.Wait()
	}
	return nil
}

func interrupted(ctx context.Context) error {
	return classify(fmt.Errorf("waiting for records to be written: %w", ctx.Err()))
}
