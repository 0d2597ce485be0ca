package worker

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// The retry headers have jedi-kafka-client's names, the dead-letter headers dafka-consumer's.
const (
	headerID      = "uniqueId"
	headerCounter = "retryCounter"
	headerDue     = "nextRetryTimestamp"

	headerOrigin    = "original-topic"
	headerGroup     = "x-group-id"
	headerPosition  = "x-failed-record"
	headerCode      = "x-response-status-code"
	headerDetail    = "x-response-body"
	headerException = "x-unexpected-exception-message"
)

// maxReasonBytes keeps a dead letter close to the size of its record.
const maxReasonBytes = 4 << 10

// Origin returns the topic that a retried or dead-lettered record first came
// from, and for any other record its own.
func Origin(r kafkacore.Record) string {
	if origin, _ := r.Header(headerOrigin); len(origin) > 0 {
		return string(origin)
	}
	return r.Topic
}

// DeadLetter is what a record of a dead-letter topic says of its failure.
// Fields that it lacks are zero.
type DeadLetter struct {
	Origin   string `json:"originalTopic"`
	Group    string `json:"group"`
	Position string `json:"position,omitempty"` // where it failed, as topic/partition@offset
	Code     int    `json:"status,omitempty"`   // of a Failure
	Reason   string `json:"reason"`             // the Failure's Detail, or another error's text
}

// ReadDeadLetter reads the headers that a worker, or dafka-consumer, gave a dead letter.
func ReadDeadLetter(r kafkacore.Record) DeadLetter {
	text := func(name string) string {
		value, _ := r.Header(name)
		return string(value)
	}
	return DeadLetter{
		Origin: text(headerOrigin), Group: text(headerGroup), Position: text(headerPosition),
		Code: int(headerNumber(r, headerCode)), Reason: text(headerDetail) + text(headerException),
	}
}

// Redrive returns a dead letter as it was before it failed, addressed to its
// original topic and ready for a kafkacore.Producer. It reports false for a
// record that names no original topic.
func Redrive(r kafkacore.Record) (kafkacore.Record, bool) {
	origin := ReadDeadLetter(r).Origin
	fresh := readdress(r, origin)
	fresh.Headers = without(fresh.Headers, headerOrigin, headerCounter, headerDue)
	return fresh, origin != ""
}

// readdress copies a record for another topic, without the marks of an earlier failure.
func readdress(r kafkacore.Record, topic string) kafkacore.Record {
	headers := without(r.Headers, headerGroup, headerPosition, headerCode, headerDetail, headerException)
	return kafkacore.Record{Topic: topic, Partition: kafkacore.AnyPartition, Key: r.Key, Value: r.Value, Headers: headers}
}

func without(headers []kafkacore.Header, names ...string) []kafkacore.Header {
	return slices.DeleteFunc(slices.Clone(headers), func(h kafkacore.Header) bool { return slices.Contains(names, h.Key) })
}

func setHeader(r *kafkacore.Record, name, value string) {
	r.Headers = append(without(r.Headers, name), kafkacore.Header{Key: name, Value: []byte(value)})
}

// headerNumber reads plain digits, or the Integer or Long that jedi-kafka-client
// stores with Java's serialization. Anything else is 0.
func headerNumber(r kafkacore.Record, name string) int64 {
	value, _ := r.Header(name)
	if len(value) >= 12 && bytes.HasPrefix(value, []byte{0xac, 0xed, 0, 5}) {
		if name == headerDue {
			return int64(binary.BigEndian.Uint64(value[len(value)-8:]))
		}
		return int64(int32(binary.BigEndian.Uint32(value[len(value)-4:])))
	}
	n, _ := strconv.ParseInt(string(value), 10, 64)
	return n
}

// republishes counts how often a record has been through the retry topics.
func (d delivery) republishes(r kafkacore.Record) int {
	if !d.delayed {
		return 0
	}
	return int(headerNumber(r, headerCounter))
}

func (d delivery) republish(r kafkacore.Record, topic RetryTopic) bool {
	retry := readdress(r, topic.Topic)
	if _, ok := r.Header(headerID); !ok {
		setHeader(&retry, headerID, rand.Text())
	}
	setHeader(&retry, headerOrigin, d.origin(r))
	setHeader(&retry, headerCounter, strconv.Itoa(d.republishes(r)+1))
	setHeader(&retry, headerDue, strconv.FormatInt(time.Now().Add(topic.Delay).UnixMilli(), 10))
	if !d.send(retry) {
		return false
	}
	d.update(func(s *Status) { s.Republished++ })
	return true
}

// origin is Origin, but knows where the retries came from that jedi-kafka-client left unmarked.
func (d delivery) origin(r kafkacore.Record) string {
	if origin := Origin(r); origin != r.Topic || !d.delayed || len(d.options.Topics) != 1 {
		return origin
	}
	return d.options.Topics[0]
}

func (d delivery) deadLetter(r kafkacore.Record, cause error) bool {
	if d.options.DeadLetterTopic == "" {
		return false
	}
	letter := readdress(r, d.options.DeadLetterTopic)
	setHeader(&letter, headerOrigin, d.origin(r))
	setHeader(&letter, headerGroup, d.options.Group)
	setHeader(&letter, headerPosition, position(r))
	name, reason := headerException, cause.Error()
	if failure, ok := errors.AsType[*Failure](cause); ok {
		setHeader(&letter, headerCode, strconv.Itoa(failure.Code))
		name, reason = headerDetail, failure.Detail
	}
	setHeader(&letter, name, strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "\uFFFD"))
	if !d.send(letter) {
		return false
	}
	d.update(func(s *Status) { s.DeadLettered++ })
	d.options.Logger.Warn("a record became a dead letter", "record", position(r), "error", cause)
	return true
}

// send reports whether Kafka has the record. It waits out an outage of Kafka,
// so that the handler is not called again for nothing.
func (d delivery) send(record kafkacore.Record) bool {
	for failures := 1; ; failures++ {
		err := d.produce(d.work, record)
		if err == nil {
			return true
		}
		d.report("cannot pass a failed record on", fmt.Errorf("writing to %q: %w", record.Topic, err))
		if errors.Is(err, kafkacore.ErrNotFound) && d.createTopics(d.stop) == nil {
			err = kafkacore.ErrUnavailable
		}
		if !errors.Is(err, kafkacore.ErrUnavailable) || !sleep(d.stop, reconnect.delay(failures)) {
			return false
		}
	}
}

func (w *Worker) produce(ctx context.Context, record kafkacore.Record) error {
	record.Headers = slices.Clone(record.Headers)
	err := w.guard(func() error {
		for _, hook := range w.options.Interceptors {
			if hook.BeforeProduce != nil {
				if err := hook.BeforeProduce(ctx, &record); err != nil {
					return err
				}
			}
		}
		acks, err := w.producer.Send(ctx, record)
		record.Partition, record.Offset = acks[0].Partition, acks[0].Offset
		return err
	})
	for _, hook := range w.options.Interceptors {
		if hook.AfterProduce != nil {
			w.observe(func() { hook.AfterProduce(ctx, record, err) })
		}
	}
	return err
}

// createTopics creates the retry and dead-letter topics that are missing. Their
// settings override a cluster's defaults that would compact or expire a record
// before it is dealt with, or refuse it for the headers that it has gained.
func (w *Worker) createTopics(ctx context.Context) error {
	create := func(name, retention string) error {
		configs := map[string]string{"cleanup.policy": "delete", "retention.ms": retention, "max.message.bytes": strconv.Itoa(2 << 20)}
		return w.cluster.EnsureTopic(ctx, kafkacore.TopicSpec{Name: name, Configs: configs})
	}
	const grace = 30 * 24 * time.Hour
	for _, retry := range w.options.RetryTopics {
		if err := create(retry.Topic, strconv.FormatInt((retry.Delay+grace).Milliseconds(), 10)); err != nil {
			return fmt.Errorf("creating the retry topic: %w", err)
		}
	}
	if name := w.options.DeadLetterTopic; name != "" {
		if err := create(name, "-1"); err != nil {
			return fmt.Errorf("creating the dead-letter topic: %w", err)
		}
	}
	return nil
}
