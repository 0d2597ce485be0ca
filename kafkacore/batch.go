package kafkacore

import (
	"cmp"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

// batchRecords keeps a Batch small enough to stay in the processor's cache.
const batchRecords = 512

// Batch is the next stretch of one partition's log. It may hold no records,
// as when only a transaction marker was read.
type Batch struct {
	Partition int32
	// Records are committed and in offset order. The slice is reused for the
	// next batch; the bytes are not.
	Records []Record
	Next    int64 // the offset to read after this batch
	Start   int64 // the partition's first stored offset
	Lost    Span  // offsets that retention removed before they could be read

	compacted bool // the cleaner has removed records from this stretch
}

// Compacted reports whether the cleaner has removed records from this stretch.
func (b *Batch) Compacted() bool { return b.compacted }

// Span is the offsets from From up to, but not including, To.
type Span struct{ From, To int64 }

// Empty reports whether the span holds no offset.
func (s Span) Empty() bool { return s.From >= s.To }

// stretch is a Batch, or several, as sarama decoded it.
type stretch struct {
	cursor          // as it stands after this stretch
	from      int64 // block may begin earlier
	lost      Span
	block     *sarama.FetchResponseBlock
	currentAt time.Time // set if the stretch reaches what was the log's end then
}

// unpacker turns stretches into batches.
type unpacker struct {
	topic   string
	records []Record
}

func (u *unpacker) unpack(s *stretch, yield func(Batch) bool) bool {
	batch := Batch{Partition: s.ID, Start: s.start, Lost: s.lost}
	u.records = u.records[:0]
	unread := s.from
	// add takes each stored record, visible or not, so that the holes between them show.
	add := func(offset int64, visible bool) *Record {
		if offset < unread || offset >= s.next {
			return nil
		}
		batch.compacted = batch.compacted || offset > unread
		unread = offset + 1
		if !visible {
			return nil
		}
		u.records = append(u.records, Record{})
		r := &u.records[len(u.records)-1] // filled in place, which is much faster than a copy
		r.Topic, r.Partition, r.Offset = u.topic, s.ID, offset
		return r
	}
	flush := func(next int64) bool {
		batch.Records, batch.Next = u.records, next
		more := yield(batch)
		clear(u.records) // or an idle reader would keep a whole response alive
		u.records, batch.Lost = u.records[:0], Span{}
		return more
	}

	aborts := newAborts(s.block.AbortedTransactions)
	for _, set := range s.block.RecordsSet {
		if set.MsgSet != nil {
			unpackMessages(set.MsgSet, add)
			continue
		}
		b := set.RecordBatch
		visible := aborts.admit(b)
		for _, stored := range b.Records {
			if r := add(b.FirstOffset+stored.OffsetDelta, visible); r != nil {
				fillRecord(r, b, stored)
			}
			if len(u.records) >= batchRecords && !flush(unread) {
				return false
			}
		}
	}
	batch.compacted = batch.compacted || s.next > unread
	return flush(s.next)
}

func fillRecord(r *Record, b *sarama.RecordBatch, stored *sarama.Record) {
	r.Key, r.Value = slices.Clip(stored.Key), slices.Clip(stored.Value)
	if b.LogAppendTime {
		r.Timestamp = millis(b.MaxTimestamp)
	} else {
		r.Timestamp = millis(b.FirstTimestamp) + stored.TimestampDelta.Milliseconds()
	}
	if len(stored.Headers) > 0 {
		r.Headers = make([]Header, len(stored.Headers))
		for i, h := range stored.Headers {
			r.Headers[i] = Header{string(h.Key), slices.Clip(h.Value)}
		}
	}
}

// unpackMessages reads the formats from before Kafka 0.11.
func unpackMessages(set *sarama.MessageSet, add func(offset int64, visible bool) *Record) {
	for _, wrapper := range set.Messages {
		inner := wrapper.Messages()
		for _, m := range inner {
			offset, stamp := m.Offset, m.Msg.Timestamp
			if m.Msg.Version >= 1 { // inner offsets are relative, and the wrapper has the last one's
				offset += wrapper.Offset - inner[len(inner)-1].Offset
			}
			if wrapper.Msg.LogAppendTime {
				stamp = wrapper.Msg.Timestamp
			}
			if r := add(offset, true); r != nil {
				r.Key, r.Value, r.Timestamp = slices.Clip(m.Msg.Key), slices.Clip(m.Msg.Value), millis(stamp)
			}
		}
	}
}

// millis gives Kafka's -1 for a record without a timestamp.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return -1
	}
	return t.UnixMilli()
}

// aborts follows which producers are inside an aborted transaction.
type aborts struct {
	ahead  []*sarama.AbortedTransaction
	inside map[int64]bool
}

func newAborts(transactions []*sarama.AbortedTransaction) aborts {
	if len(transactions) == 0 {
		return aborts{}
	}
	byOffset := func(a, b *sarama.AbortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) }
	return aborts{slices.SortedFunc(slices.Values(transactions), byOffset), map[int64]bool{}}
}

// admit reports whether the next batch holds committed records.
func (a *aborts) admit(b *sarama.RecordBatch) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset <= b.LastOffset() {
		a.inside[a.ahead[0].ProducerID] = true
		a.ahead = a.ahead[1:]
	}
	if !b.Control {
		return !b.IsTransactional || !a.inside[b.ProducerID]
	}
	// A marker's type is in bytes 2 and 3 of its key, and 0 is an abort.
	if len(b.Records) > 0 && len(b.Records[0].Key) >= 4 && b.Records[0].Key[2]|b.Records[0].Key[3] == 0 {
		delete(a.inside, b.ProducerID)
	}
	return false
}
