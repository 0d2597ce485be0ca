package kafkacore_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// segment is stored bytes, and the offset after them.
type segment struct {
	next int64
	data []byte
}

// scriptedLog answers fetches with bytes that no healthy broker of today can be made to store.
type scriptedLog struct {
	mu         sync.Mutex
	partitions map[int32][]segment
	epoch      atomic.Int32
	deposed    atomic.Int32 // fetches that named an earlier leader epoch
}

func newScriptedCase(t *testing.T, partitions int) (*tableCase, *scriptedLog) {
	b, log := kafka.Fake(t), &scriptedLog{partitions: map[int32][]segment{}}
	b.Fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		time.Sleep(5 * time.Millisecond) // in place of the long poll
		return log.fetch(request.(*kmsg.FetchRequest)), nil, true
	})
	b.Fake.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		return log.listOffsets(request.(*kmsg.ListOffsetsRequest)), nil, true
	})
	return newTableCase(t, b, partitions), log
}

func (l *scriptedLog) set(partition int32, segments ...segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partitions[partition] = segments
}

// elect gives partition 0 a new leader epoch, and that leader's log.
func (l *scriptedLog) elect(c *tableCase, segments ...segment) {
	l.epoch.Add(1)
	l.set(0, segments...)
	c.ok(c.broker.Fake.MoveTopicPartition(c.topic, 0, 0))
}

func (l *scriptedLog) from(partition int32, offset int64) (data []byte, end int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.partitions[partition] {
		if end = s.next; offset < end {
			data = append(data, s.data...)
		}
	}
	return data, end
}

func (l *scriptedLog) fetch(request *kmsg.FetchRequest) kmsg.Response {
	response := request.ResponseKind().(*kmsg.FetchResponse)
	for _, asked := range request.Topics {
		topic := kmsg.FetchResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			answer := kmsg.NewFetchResponseTopicPartition()
			answer.Partition, answer.LogStartOffset = p.Partition, 0
			answer.RecordBatches, answer.HighWatermark = l.from(p.Partition, p.FetchOffset)
			if answer.LastStableOffset = answer.HighWatermark; p.FetchOffset > answer.HighWatermark {
				answer.ErrorCode = kerr.OffsetOutOfRange.Code
			}
			if p.CurrentLeaderEpoch < l.epoch.Load() {
				answer.ErrorCode, answer.RecordBatches = kerr.FencedLeaderEpoch.Code, nil
				l.deposed.Add(1)
			}
			topic.Partitions = append(topic.Partitions, answer)
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}

func (l *scriptedLog) listOffsets(request *kmsg.ListOffsetsRequest) kmsg.Response {
	response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
	for _, asked := range request.Topics {
		topic := kmsg.ListOffsetsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			answer := kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition}
			if p.Timestamp == -1 {
				_, answer.Offset = l.from(p.Partition, 0)
			}
			topic.Partitions = append(topic.Partitions, answer)
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}

// batch encodes records, given as "key=value", after edit has had its way with them.
func batch(first int64, epoch int32, edit func(*kmsg.RecordBatch), pairs ...string) segment {
	b := kmsg.RecordBatch{
		FirstOffset: first, PartitionLeaderEpoch: epoch, Magic: 2, ProducerID: -1,
		NumRecords: int32(len(pairs)), LastOffsetDelta: int32(len(pairs) - 1),
	}
	for i, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		record := kmsg.Record{OffsetDelta: int32(i), Key: []byte(key), Value: []byte(value)}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		b.Records = record.AppendTo(b.Records)
	}
	if edit != nil {
		edit(&b)
	}
	data := b.AppendTo(nil)
	binary.BigEndian.PutUint32(data[8:], uint32(len(data)-12))
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return segment{first + int64(b.LastOffsetDelta) + 1, data}
}

const gzipAttribute = 1

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return packed.Bytes()
}

// message encodes a record in the formats from before Kafka 0.11. Only magic 1 has a timestamp.
func message(magic, attributes int8, offset, timestamp int64, key, value []byte) segment {
	data := (&kmsg.MessageV0{Offset: offset, Attributes: attributes, Key: key, Value: value}).AppendTo(nil)
	if magic == 1 {
		data = (&kmsg.MessageV1{Offset: offset, Magic: 1, Attributes: attributes, Timestamp: timestamp, Key: key, Value: value}).AppendTo(nil)
	}
	binary.BigEndian.PutUint32(data[8:], uint32(len(data)-12))
	binary.BigEndian.PutUint32(data[12:], crc32.ChecksumIEEE(data[16:]))
	return segment{offset + 1, data}
}

// wrapped compresses two messages into one, which has the offset of the second.
func wrapped(magic, attributes int8, offset, timestamp int64, first, second segment) segment {
	return message(magic, attributes|gzipAttribute, offset, timestamp, nil, gzipped(slices.Concat(first.data, second.data)))
}
