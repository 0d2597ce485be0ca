package kafkacore

import (
	"context"
	"iter"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

// Consumer reads every committed record of a topic, decoded, in each
// partition's order. Replay reads up to the end that the topic had at the
// start, and Stream reads on for ever. Each loop goes on where the last one
// stopped, and only one may run at a time. The other methods are safe from any
// goroutine, and from inside the loop.
//
// A message counts as handled when the next is asked for. So one that a loop
// breaks or returns on is not committed, and is not behind Position.
//
// An error is the last thing that a loop yields. After that of its ctx, another
// loop may go on; any other has stopped the consumer. Outages are waited out.
type Consumer[K, V any] struct {
	*intake
	keys   codec.Codec[K]
	values codec.Codec[V]

	// The rest belongs to the running loop.
	queue    []parcel
	polled   time.Time
	resting  bool // the last poll reached the end of the topic
	replayed bool
	failed   error
	given    receipt
}

// Message is a record with its key and value decoded. A tombstone is Deleted
// and has the zero Value. The stored bytes are in Record.Key and Record.Value.
type Message[K, V any] struct {
	Record
	Key   K
	Value V
}

// Keyless reports whether the record has no key, which leaves Key zero.
func (m *Message[K, V]) Keyless() bool { return m.Record.Key == nil }

// OpenConsumer returns once the place to start is fixed and the group, if any,
// is joined, so nothing written later is missed. ctx bounds only that. The error
// is an *Error around ErrNotFound, ErrDenied, ErrRejected, ErrClosed or that of ctx.
func OpenConsumer[K, V any](ctx context.Context, c *Cluster, topic string, keys codec.Codec[K], values codec.Codec[V], options ConsumerOptions) (*Consumer[K, V], error) {
	in, err := openIntake(ctx, c, topic, options)
	if err != nil {
		return nil, &Error{Phase: PhaseStart, Topic: topic, Err: err}
	}
	return &Consumer[K, V]{intake: in, keys: keys, values: values}, nil
}

// Replay yields messages until each partition is read to the end that it had
// at the start, perhaps a little further. The loop's end, without an error, is
// the signal that replay is done. Give ctx a timeout to bound it.
func (c *Consumer[K, V]) Replay(ctx context.Context) iter.Seq2[Message[K, V], error] {
	return singly(c.batches(ctx, 1, true))
}

// Stream yields messages without end.
func (c *Consumer[K, V]) Stream(ctx context.Context) iter.Seq2[Message[K, V], error] {
	return singly(c.batches(ctx, 1, false))
}

// ReplayBatches is Replay with all the messages at hand, up to BatchSize, in a slice that is yours.
func (c *Consumer[K, V]) ReplayBatches(ctx context.Context) iter.Seq2[[]Message[K, V], error] {
	return c.batches(ctx, c.options.BatchSize, true)
}

// StreamBatches is Stream in batches, as ReplayBatches gives them.
func (c *Consumer[K, V]) StreamBatches(ctx context.Context) iter.Seq2[[]Message[K, V], error] {
	return c.batches(ctx, c.options.BatchSize, false)
}

// Commit tells the group that these messages, and all before them in their
// partitions, are done. Without messages it commits all that is handled. A
// commit never moves an offset back. It fails with ErrRejected for a partition
// that has gone to another member, who will get the messages again.
func (c *Consumer[K, V]) Commit(ctx context.Context, messages ...Message[K, V]) error {
	t, err := c.want(records(messages))
	if err != nil {
		return err
	}
	return c.flush(ctx, t)
}

// CommitAsync is Commit without waiting. OnCommit gets the outcome, and a
// failed commit is tried again. Calls close together may share one commit.
func (c *Consumer[K, V]) CommitAsync(messages ...Message[K, V]) error {
	t, err := c.want(records(messages))
	if err == nil {
		nudge(t.due)
	}
	return err
}

func records[K, V any](messages []Message[K, V]) []Record {
	records := make([]Record, len(messages))
	for i := range messages {
		records[i] = messages[i].Record
	}
	return records
}

func singly[T any](batches iter.Seq2[[]T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for batch, err := range batches {
			var item T
			if err == nil {
				item = batch[0]
			}
			if !yield(item, err) {
				return
			}
		}
	}
}

func (c *Consumer[K, V]) batches(ctx context.Context, limit int, onlyReplay bool) iter.Seq2[[]Message[K, V], error] {
	return func(yield func([]Message[K, V], error) bool) {
		defer c.given.release()
		for {
			c.given.settle()
			if onlyReplay && c.replayed && c.failed == nil {
				return
			}
			if err := c.poll(ctx); err != nil {
				yield(nil, err)
				return
			}
			if batch := c.take(limit); len(batch) > 0 && !yield(batch, nil) {
				return
			}
		}
	}
}

// poll waits until the queue holds a parcel.
func (c *Consumer[K, V]) poll(ctx context.Context) error {
	for {
		switch {
		case c.failed != nil:
			return c.failed
		case c.life.Err() != nil:
			return c.failure(context.Cause(c.life))
		case ctx.Err() != nil:
			return c.failure(c.interruption(ctx))
		case len(c.queue) > 0:
			return nil
		}
		inbox, rested := c.inbox, (<-chan time.Time)(nil)
		if rest := c.options.PollInterval - time.Since(c.polled); c.resting && rest > 0 {
			inbox, rested = nil, time.After(rest)
		}
		select {
		case p := <-inbox:
			waiting := len(inbox)
			c.queue = append(c.queue, p)
			for range waiting {
				c.queue = append(c.queue, <-inbox)
			}
			c.polled, c.resting = time.Now(), waiting < cap(inbox)-1 && c.queue[waiting].atEnd
		case <-rested:
		case <-c.life.Done():
		case <-ctx.Done():
		}
	}
}

// take decodes from the queue. It stops short of a failure or of replay's end,
// so that the messages before either are handled first.
func (c *Consumer[K, V]) take(limit int) (batch []Message[K, V]) {
	term := c.queue[0].term
	if !c.given.begin(term) {
		c.pop()
		return nil
	}
	for len(c.queue) > 0 && c.queue[0].term == term && len(batch) < limit {
		p := &c.queue[0]
		if p.problem != nil || p.replayed {
			if len(batch) == 0 && (p.problem == nil || c.skips(c.failure(p.problem))) {
				c.replayed = c.replayed || p.replayed
				c.given.restart = p.restart
				c.pop()
			}
			break
		}
		if len(p.Records) > 0 {
			if m, failure := c.decode(&p.Records[0]); failure == nil {
				batch = append(batch, m)
			} else if len(batch) > 0 || !c.skips(failure) {
				break
			}
			c.given.add(p.Partition, p.Records[0].Offset+1)
			p.Records = p.Records[1:]
		}
		if len(p.Records) == 0 {
			c.given.add(p.Partition, p.Next)
			c.pop()
		}
	}
	return batch
}

func (c *Consumer[K, V]) pop() { c.queue[0], c.queue = parcel{}, c.queue[1:] }

func (c *Consumer[K, V]) decode(r *Record) (m Message[K, V], failure *Error) {
	var err error
	if m.Record = *r; r.Key != nil {
		if m.Key, err = c.keys.Decode(r.Key); err != nil {
			return m, decodeError(c.phase(), r, "key", err)
		}
	}
	if !r.Deleted() {
		if m.Value, err = c.values.Decode(r.Value); err != nil {
			return m, decodeError(c.phase(), r, "value", err)
		}
	}
	return m, nil
}

// skips asks OnError. A consumer that stops leaves its group, so that another member can try.
func (c *Consumer[K, V]) skips(failure *Error) bool {
	if c.failed = failure; c.options.OnError != nil {
		c.failed = c.options.OnError(failure)
	}
	if c.failed != nil {
		c.stop(c.failed)
	}
	return c.failed == nil
}

func (c *Consumer[K, V]) phase() Phase {
	if c.replayed {
		return PhaseStream
	}
	return PhaseReplay
}

func (c *Consumer[K, V]) failure(err error) *Error {
	return &Error{Phase: c.phase(), Topic: c.topic, Err: err}
}
