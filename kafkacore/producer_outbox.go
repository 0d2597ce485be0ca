package kafkacore

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/IBM/sarama"
)

const (
	batchHeaderBytes  = 61
	defaultBatchBytes = 1_000_000 // fits under max.message.bytes unless that was lowered
	maxRecordBytes    = 96 << 20  // a broker takes requests of 100 MiB
	recordUpkeep      = 128       // the memory that a waiting record needs beside its bytes
	layoutLifetime    = 2 * time.Second
)

// recordSize is what a record takes as the only one of its batch, without the batch's header.
func recordSize(r *Record) int {
	varint := func(n int) int { return (bits.Len(uint(n)<<1|1) + 6) / 7 }
	field := func(n int) int { return varint(n) + n }
	size := 3 + field(len(r.Key)) + field(len(r.Value)) + varint(len(r.Headers))
	for _, h := range r.Headers {
		size += field(len(h.Key)) + field(len(h.Value))
	}
	return field(size)
}

// outbox holds a topic's records until Kafka has them. Producer.mu guards it.
type outbox struct {
	topic       string
	partitioner Partitioner
	partitions  int
	lookedUp    time.Time
	batchBytes  int
	queues      []*outQueue     // by partition; never shrinks
	lanes       map[string]bool // the brokers that a goroutine is sending to
	keyless     *outQueue       // where records without a key go until its batch leaves
}

// outQueue is one partition's batches. Only the first is ever on its way, which
// keeps them in order through retries.
type outQueue struct {
	partition int32
	addr      string // the leader's; empty while it has none
	batches   []*outBatch
	sending   bool

	// These belong to the lane that set sending.
	identity *producerIdentity
	sequence int32
}

type outBatch struct {
	records   []*sarama.Record
	callbacks []func(Ack, error) // may be shorter than records
	created   time.Time
	timestamp int64 // the records' deltas count from it
	size      int   // at most this on the wire
	memory    int
	sealed    bool // it has been tried, so it must stay as it is
	settled   bool

	// Records and their bytes are carved from chunks, since two allocations
	// for each would cost more than sending it.
	spareRecords []sarama.Record
	spareBytes   []byte
}

// outboxFor is called with p.mu held, and lets go of it while it asks Kafka.
func (p *Producer) outboxFor(ctx context.Context, r *Record, now time.Time) (*outbox, error) {
	box := p.outboxes[r.Topic]
	usable := box != nil && int(r.Partition) < box.partitions && box.partitions > 0
	if usable && (len(box.lanes) > 0 || now.Sub(box.lookedUp) < layoutLifetime) {
		return box, nil
	}
	if p.closed {
		return nil, ErrClosed
	}
	p.mu.Unlock()
	var layout Topic
	err := p.persist(ctx, func(ctx context.Context) (err error) {
		if layout, err = p.cluster.Topic(ctx, r.Topic); usable && errors.Is(err, ErrUnavailable) {
			return nil // the layout that we know lets the record wait in its queue
		}
		return err
	})
	p.mu.Lock()
	if err != nil {
		return nil, err
	}
	if box = p.outboxes[r.Topic]; box == nil {
		box = &outbox{topic: r.Topic, partitioner: p.options.PartitionerFor(r.Topic), batchBytes: defaultBatchBytes, lanes: map[string]bool{}}
		p.outboxes[r.Topic] = box
	}
	p.learn(box, layout)
	if int(r.Partition) >= box.partitions || box.partitions == 0 {
		return nil, fmt.Errorf("%w: topic %q has no partition %d", ErrRejected, r.Topic, max(0, r.Partition))
	}
	return box, nil
}

// persist calls f again while it fails with ErrUnavailable, for the producer's timeout.
func (p *Producer) persist(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, p.options.Timeout)
	defer cancel()
	for {
		if err := f(ctx); !errors.Is(err, ErrUnavailable) || !sleep(ctx, retryDelay) {
			return err
		}
	}
}

// learn takes over a topic's layout, unless that is empty, and sees to it that
// every waiting batch has a lane to its leader.
func (p *Producer) learn(box *outbox, layout Topic) {
	box.lookedUp = time.Now()
	box.partitions = cmp.Or(len(layout.Partitions), box.partitions)
	for i, partition := range layout.Partitions {
		if i == len(box.queues) {
			box.queues = append(box.queues, &outQueue{partition: partition.ID})
		}
		queue := box.queues[i]
		if len(queue.batches) == 0 || p.openLane(box, partition.addr) {
			queue.addr = partition.addr
		}
	}
}

func (box *outbox) queueFor(r *Record) *outQueue {
	switch {
	case r.Partition != AnyPartition:
		return box.queues[r.Partition]
	case r.Key != nil:
		return box.queues[box.partitioner(r.Key, box.partitions)]
	}
	if box.keyless == nil || box.keyless.open(0, box.batchBytes/2) == nil {
		first := rand.IntN(box.partitions)
		for i := range box.partitions {
			if box.keyless = box.queues[(first+i)%box.partitions]; box.keyless.addr != "" {
				break
			}
		}
	}
	return box.keyless
}

// open returns the last batch if it can take so many more bytes.
func (q *outQueue) open(size, limit int) *outBatch {
	if n := len(q.batches); n > 0 && !q.batches[n-1].sealed && q.batches[n-1].size+size <= limit {
		return q.batches[n-1]
	}
	return nil
}

func (q *outQueue) add(r *Record, size, limit int, now time.Time, done func(Ack, error)) {
	const deltas = binary.MaxVarintLen64 // what a place later in a batch can add
	timestamp := r.Timestamp
	if timestamp <= 0 {
		timestamp = now.UnixMilli()
	}
	b := q.open(size+deltas, limit)
	if b == nil {
		b = &outBatch{created: now, timestamp: timestamp, size: batchHeaderBytes}
		q.batches = append(q.batches, b)
	}
	if len(b.spareRecords) == 0 {
		b.spareRecords = make([]sarama.Record, min(len(b.records)+1, 256))
	}
	record := &b.spareRecords[0]
	b.spareRecords = b.spareRecords[1:]
	record.TimestampDelta = time.Duration(timestamp-b.timestamp) * time.Millisecond
	record.Key, record.Value = b.keep(r.Key), b.keep(r.Value)
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, &sarama.RecordHeader{Key: b.keep([]byte(h.Key)), Value: b.keep(h.Value)})
	}
	if done != nil {
		b.callbacks = append(append(b.callbacks, make([]func(Ack, error), len(b.records)-len(b.callbacks))...), done)
	}
	b.records = append(b.records, record)
	b.size += size + deltas
	b.memory += size + recordUpkeep
}

// keep copies data. Nil stays nil, and empty stays empty.
func (b *outBatch) keep(data []byte) []byte {
	if data == nil {
		return nil
	}
	if len(data) > len(b.spareBytes) || b.spareBytes == nil {
		b.spareBytes = make([]byte, max(len(data), min(b.size, 32<<10)))
	}
	kept := b.spareBytes[:copy(b.spareBytes, data)]
	b.spareBytes = b.spareBytes[len(kept):]
	return kept
}

// split takes the first half of the records out of b. The second half stays,
// because Flush may be waiting for b.
func (b *outBatch) split() *outBatch {
	half := len(b.records) / 2
	called := min(half, len(b.callbacks))
	first := &outBatch{
		records: b.records[:half], callbacks: b.callbacks[:called],
		created: b.created, timestamp: b.timestamp, size: b.size / 2, memory: b.memory / 2, sealed: true,
	}
	b.records, b.callbacks = b.records[half:], b.callbacks[called:]
	b.size -= first.size
	b.memory -= first.memory
	return first
}
