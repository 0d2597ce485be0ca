package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// Limits on one request of an application.
const (
	MaxWriteBytes   = 16 << 20
	maxWriteRecords = 10_000
	maxWriteTopics  = 100
)

// Write is one record from an application.
type Write struct {
	Topic string
	recordjson.Write
}

var errTooMany = problem.New(problem.TooLarge, "one request takes at most %d records, for %d topics", maxWriteRecords, maxWriteTopics)

// ReadBody reads an array of records and counts them before they are parsed:
// a small one takes a hundred times the memory then.
func ReadBody(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	records := 0
	gjson.ParseBytes(body).ForEach(func(_, _ gjson.Result) bool {
		records++
		return records <= maxWriteRecords
	})
	if records > maxWriteRecords {
		return nil, errTooMany
	}
	return body, nil
}

// ParseWrites reads an array of records for one topic.
func ParseWrites(topic string, body []byte) ([]Write, error) {
	var parser recordjson.Parser
	parsed, err := parser.ParseArray(body)
	if err != nil {
		return nil, problem.New(problem.Invalid, "the body must be an array of records: %w", err)
	}
	writes := make([]Write, len(parsed))
	for i, w := range parsed {
		writes[i] = Write{topic, w}
	}
	return writes, nil
}

// Send writes records for the caller in ctx, and audits that for each topic.
// Nothing is written unless the caller may write them all and all pass their
// topics' checks. If Kafka then fails, the error lists what it took.
func Send(ctx context.Context, cluster *clusters.Cluster, log *audit.Log, writes []Write) (acks []kafkacore.Ack, err error) {
	byTopic := map[string][]int{}
	for i, w := range writes {
		byTopic[w.Topic] = append(byTopic[w.Topic], i)
	}
	if len(byTopic) > maxWriteTopics {
		return nil, errTooMany
	}
	defer func() {
		for topic, places := range byTopic {
			log.Record(ctx, audit.Entry{Action: "records.write", Cluster: cluster.Name, Topic: topic, Detail: count(len(places), "record"), Err: err})
		}
	}()
	for topic := range byTopic {
		if err := auth.From(ctx).Check(auth.Write, cluster.Name, topic); err != nil {
			return nil, err
		}
	}
	records := make([]kafkacore.Record, len(writes))
	var tombstones []kafkacore.Record
	for topic, places := range byTopic {
		more, err := prepare(ctx, cluster, topic, writes, places, records)
		if err != nil {
			return nil, err
		}
		tombstones = append(tombstones, more...)
	}
	acks, err = cluster.Producer.Send(ctx, slices.Concat(tombstones, records)...)
	if acks = acks[len(tombstones):]; err != nil {
		return nil, problem.Of(err).With("records", acks)
	}
	return acks, nil
}

// prepare fills in the records at those places, which are one topic's, and
// returns the tombstones for their keys' copies in other partitions.
func prepare(ctx context.Context, cluster *clusters.Cluster, topic string, writes []Write, places []int, records []kafkacore.Record) (tombstones []kafkacore.Record, err error) {
	layout, err := cluster.Kafka.Topic(ctx, topic)
	if err != nil {
		return nil, err
	}
	limits, err := cluster.Kafka.RecordLimits(ctx, topic)
	if err != nil {
		return nil, err
	}
	encode := encoder(cluster.Formats.View(topic, format.Options{Decrypt: auth.From(ctx).Can(auth.Decrypt, cluster.Name, topic)}))
	for _, i := range places {
		records[i], err = encode(&writes[i].Write)
		if records[i].Topic = topic; err == nil {
			err = limits.Check(&records[i])
		}
		if err == nil && int(records[i].Partition) >= len(layout.Partitions) {
			err = fmt.Errorf("topic %q has no partition %d", topic, records[i].Partition)
		}
		if err != nil {
			kind := problem.Of(err).Kind
			if kind == problem.Internal || kind == problem.Invalid {
				kind = problem.Unprocessable
			}
			return nil, problem.New(kind, "nothing was written: record %d: %w", i+1, err)
		}
	}
	if compacted := limits.NeedsKey; !compacted || len(layout.Partitions) == 1 {
		return nil, nil
	}
	state, release, err := query.Open(ctx, cluster, query.Selection{Topic: topic})
	if errors.Is(err, kafkacore.ErrTooLarge) || errors.Is(err, kafkacore.ErrDenied) {
		return nil, nil // by hash, as any other producer would
	} else if err != nil {
		return nil, err
	}
	defer release()
	for _, i := range places {
		if records[i].Partition == kafkacore.AnyPartition {
			tombstones = append(tombstones, state.Place(&records[i])...)
		}
	}
	return tombstones, nil
}

// encoder applies a topic's format, schema and encryption.
func encoder(view *format.View) func(*recordjson.Write) (kafkacore.Record, error) {
	return func(w *recordjson.Write) (r kafkacore.Record, err error) {
		r.Partition, r.Headers = w.Partition, w.Headers
		if r.Key, err = view.EncodeKey(w.Key); err != nil {
			return r, err
		}
		r.Value, err = view.EncodeValue(w.Value, nil)
		return r, err
	}
}
