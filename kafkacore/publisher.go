package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

// PublishInterceptor sees each record of a Publisher, as bytes. Either function may be nil.
type PublishInterceptor struct {
	// Before may change the record, say to add a header, or refuse it with an error.
	Before func(ctx context.Context, record *Record) error
	// After gets the outcome of every record that all Before functions let
	// through, with its partition and offset filled in. It must not block.
	After func(ctx context.Context, record *Record, err error)
}

// PublisherOptions adjusts a Publisher. The zero value is ready to use.
type PublisherOptions struct {
	ProducerOptions
	// Interceptors run in order.
	Interceptors []PublishInterceptor
}

// Publisher writes typed records to one topic, with the promises of Producer.
// It is safe for concurrent use.
//
// Send, SendValue and Delete wait for Kafka. Their Enqueue twins return once the
// record is handed over, and then call done with the outcome; it must not block.
// If done is nil, a failure is logged, and returned by the next Flush or Close.
type Publisher[K, V any] struct {
	topic        string
	keys         codec.Codec[K]
	values       codec.Codec[V]
	producer     *Producer
	interceptors []PublishInterceptor

	mu       sync.Mutex
	failures int
	failure  error // the first since the last Flush
}

// NewPublisher returns at once, also while Kafka is down. It never creates the topic.
func NewPublisher[K, V any](c *Cluster, topic string, keys codec.Codec[K], values codec.Codec[V], options PublisherOptions) (*Publisher[K, V], error) {
	p := &Publisher[K, V]{keys: keys, values: values}
	if err := p.open(c, topic, options); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Publisher[K, V]) open(c *Cluster, topic string, options PublisherOptions) (err error) {
	if !topicName.MatchString(topic) {
		return fmt.Errorf("%q cannot be the name of a topic", topic)
	}
	p.topic, p.interceptors = topic, slices.Clone(options.Interceptors)
	p.producer, err = c.NewProducer(options.ProducerOptions)
	return err
}

// Topic returns the topic's name.
func (p *Publisher[K, V]) Topic() string { return p.topic }

// Send sets a key's value.
func (p *Publisher[K, V]) Send(ctx context.Context, key K, value V, headers ...Header) (Ack, error) {
	return p.send(ctx, &key, &value, headers)
}

// SendValue writes a record without a key.
func (p *Publisher[K, V]) SendValue(ctx context.Context, value V, headers ...Header) (Ack, error) {
	return p.send(ctx, nil, &value, headers)
}

// Delete writes a key's tombstone.
func (p *Publisher[K, V]) Delete(ctx context.Context, key K, headers ...Header) (Ack, error) {
	return p.send(ctx, &key, nil, headers)
}

// Enqueue is Send without waiting.
func (p *Publisher[K, V]) Enqueue(ctx context.Context, key K, value V, done func(Ack, error), headers ...Header) error {
	return p.enqueue(ctx, &key, &value, headers, done)
}

// EnqueueValue is SendValue without waiting.
func (p *Publisher[K, V]) EnqueueValue(ctx context.Context, value V, done func(Ack, error), headers ...Header) error {
	return p.enqueue(ctx, nil, &value, headers, done)
}

// EnqueueDelete is Delete without waiting.
func (p *Publisher[K, V]) EnqueueDelete(ctx context.Context, key K, done func(Ack, error), headers ...Header) error {
	return p.enqueue(ctx, &key, nil, headers, done)
}

// Flush waits until every record handed over before it has its outcome.
func (p *Publisher[K, V]) Flush(ctx context.Context) error { return p.report(p.producer.Flush(ctx)) }

// Close flushes. If ctx ends first, the records that are left fail with ErrClosed.
func (p *Publisher[K, V]) Close(ctx context.Context) error { return p.report(p.producer.Close(ctx)) }

func (p *Publisher[K, V]) send(ctx context.Context, key *K, value *V, headers []Header) (Ack, error) {
	var ack Ack
	outcome := make(chan error, 1)
	err := p.enqueue(ctx, key, value, headers, func(a Ack, err error) { ack = a; outcome <- err })
	if err != nil {
		return noAck, err
	}
	select {
	case err := <-outcome:
		return ack, err
	case <-ctx.Done():
		return noAck, interrupted(ctx)
	}
}

func (p *Publisher[K, V]) enqueue(ctx context.Context, key *K, value *V, headers []Header, done func(Ack, error)) error {
	record, err := p.encode(key, value, headers)
	if err != nil {
		return err
	}
	if done == nil {
		done = p.note
	}
	if len(p.interceptors) > 0 {
		return p.intercept(ctx, record.Clone(), done) // After sees the bytes when the caller has moved on
	}
	return p.producer.Enqueue(ctx, record, done)
}

func (p *Publisher[K, V]) encode(key *K, value *V, headers []Header) (record Record, err error) {
	record = Record{Topic: p.topic, Partition: AnyPartition, Headers: headers}
	if key != nil {
		if record.Key, err = p.keys.Encode(*key); err != nil {
			return record, fmt.Errorf("encoding a key for %q: %w", p.topic, err)
		}
	}
	if value != nil {
		if record.Value, err = p.values.Encode(*value); err != nil {
			return record, fmt.Errorf("encoding a value for %q: %w", p.topic, err)
		}
	}
	return record, nil
}

func (p *Publisher[K, V]) intercept(ctx context.Context, record Record, done func(Ack, error)) error {
	for _, i := range p.interceptors {
		if i.Before != nil {
			if err := i.Before(ctx, &record); err != nil {
				return err
			}
		}
	}
	after := func(ack Ack, err error) {
		record.Partition, record.Offset = ack.Partition, ack.Offset
		for _, i := range p.interceptors {
			if i.After != nil {
				i.After(ctx, &record, err)
			}
		}
	}
	err := p.producer.Enqueue(ctx, record, func(ack Ack, err error) { after(ack, err); done(ack, err) })
	if err != nil {
		after(noAck, err)
	}
	return err
}

// note keeps a failure that no callback hears of. It logs the first, and ever
// fewer of a flood.
func (p *Publisher[K, V]) note(_ Ack, err error) {
	if err == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = cmp.Or(p.failure, err)
	if p.failures++; p.failures&(p.failures-1) == 0 {
		slog.Error("a record was not published", "topic", p.topic, "failures", p.failures, "error", err)
	}
}

func (p *Publisher[K, V]) report(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failures > 0 {
		err = errors.Join(err, fmt.Errorf("%d of the records for %q failed, the first with: %w", p.failures, p.topic, p.failure))
	}
	p.failures, p.failure = 0, nil
	return err
}
