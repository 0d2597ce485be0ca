package recordsfile

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// target is the topic that a file is published to.
type target struct {
	topic      string
	partitions int // fixed for the file, so that a repeated key stays in one partition
	limits     kafkacore.RecordLimits
	producer   *kafkacore.Producer
	hash       kafkacore.Partitioner

	state       func() (*kafkacore.Table, error) // read at most once, and only if needed
	awaitPlaces func() error                     // sets places
	places      *kafkacore.Table                 // nil if every key lives where its hash says, without headers
	valuesErr   error                            // why CSV did not get the topic's values
}

// findTarget starts to look for the keys' places, which goes on while the file is checked.
func findTarget(ctx context.Context, cluster *kafkacore.Cluster, producer *kafkacore.Producer, topic string, options *PublishOptions) (*target, error) {
	layout, err := cluster.Topic(ctx, topic)
	if err != nil {
		return nil, err
	}
	if layout.Internal {
		return nil, fmt.Errorf("%w: topic %q is Kafka's own", kafkacore.ErrRejected, topic)
	}
	t := &target{topic: topic, partitions: len(layout.Partitions), producer: producer, hash: options.Producer.PartitionerFor(topic)}
	if t.limits, err = cluster.RecordLimits(ctx, topic); err != nil {
		return nil, err
	}
	t.state = sync.OnceValues(func() (*kafkacore.Table, error) {
		table, err := kafkacore.ReadTable(ctx, cluster, topic, nil, kafkacore.TableOptions{})
		return table, whileReading(err)
	})
	t.awaitPlaces = func() error { return nil }
	if compacted := t.limits.NeedsKey; !compacted || options.ByHash {
		return t, nil
	}
	t.offerValues(options)
	if !options.DryRun {
		found := make(chan error, 1)
		go func() { found <- t.findPlaces(ctx, cluster) }()
		t.awaitPlaces = func() error { return <-found }
	}
	return t, nil
}

// findPlaces keeps nothing of a topic whose keys all live where their hash says, without headers, as most do.
func (t *target) findPlaces(ctx context.Context, cluster *kafkacore.Cluster) error {
	for batch, err := range cluster.Scan(ctx, t.topic, nil, nil) {
		if err != nil {
			return whileReading(err)
		}
		for i := range batch.Records {
			if r := &batch.Records[i]; r.Key != nil && !r.Deleted() && (len(r.Headers) > 0 || t.hash(r.Key, t.partitions) != batch.Partition) {
				t.places, err = t.state()
				return err
			}
		}
	}
	return nil
}

func whileReading(err error) error {
	if errors.Is(err, kafkacore.ErrDenied) {
		return fmt.Errorf("cannot read the topic to learn its keys' partitions and headers (publishing by hash does without): %w", err)
	}
	return err
}

// offerValues lets CSV see the topic's values. No other format asks for them.
func (t *target) offerValues(options *PublishOptions) {
	decode, encode := options.Decode, options.encoder()
	if decode == nil {
		decode = func(stored []byte) []byte { return stored }
	}
	var table *kafkacore.Table
	options.Sample = func(yield func([]byte) bool) {
		if table, t.valuesErr = t.state(); t.valuesErr != nil {
			return
		}
		for _, record := range table.Page(kafkacore.KeyRange{}, nil, sampleValueCount).Records {
			if !yield(decode(record.Value)) {
				return
			}
		}
	}
	options.Current = func(key []byte) []byte {
		if table == nil {
			return nil
		}
		typed, err := encode(&recordjson.Write{Key: recordjson.Field{Data: key, Encoding: recordjson.Text}})
		if record, found := table.Get(typed.Key); found && err == nil {
			return decode(record.Value)
		}
		return nil
	}
}

// write returns how many copies of the key it removed from other partitions.
func (t *target) write(ctx context.Context, record kafkacore.Record, keepHeaders bool) (removed int, err error) {
	if record.Topic = t.topic; record.Key != nil {
		record.Partition = t.hash(record.Key, t.partitions)
	}
	if t.places != nil {
		if keepHeaders && !record.Deleted() {
			current, _ := t.places.Get(record.Key)
			record.Headers = current.Headers
		}
		for _, tombstone := range t.places.Place(&record) {
			if err := t.producer.Enqueue(ctx, tombstone, nil); err != nil {
				return removed, err
			}
			removed++
		}
	}
	return removed, t.producer.Enqueue(ctx, record, nil)
}
