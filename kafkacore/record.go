package kafkacore

import (
	"bytes"
	"time"
)

// Record is one Kafka record, as bytes.
//
// The bytes of a record that was read are shared and never overwritten: keep
// them as long as you like, but do not change them.
type Record struct {
	Topic     string
	Partition int32
	Offset    int64
	Timestamp int64  // milliseconds since the epoch
	Key       []byte // nil for a record without a key
	Value     []byte // nil for a tombstone; an empty value is not nil
	Headers   []Header
}

// Header is one record header. Names may repeat, and order is kept.
type Header struct {
	Key   string
	Value []byte
}

// Deleted reports whether the record is a tombstone.
func (r *Record) Deleted() bool { return r.Value == nil }

// Time returns the record's timestamp.
func (r *Record) Time() time.Time { return time.UnixMilli(r.Timestamp) }

// Header returns the value of the last header with that name.
func (r *Record) Header(name string) ([]byte, bool) {
	for i := len(r.Headers) - 1; i >= 0; i-- {
		if r.Headers[i].Key == name {
			return r.Headers[i].Value, true
		}
	}
	return nil, false
}

// Outranks reports whether r is the key's state rather than other, a live copy
// of the key in another partition: the later timestamp wins, then the higher
// partition.
func (r *Record) Outranks(other *Record) bool {
	if r.Timestamp != other.Timestamp {
		return r.Timestamp > other.Timestamp
	}
	return r.Partition > other.Partition
}

// Clone copies the record's bytes, so that keeping it does not keep alive the
// much larger buffer that it was read from.
func (r *Record) Clone() Record {
	clone := *r
	clone.Key, clone.Value, clone.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), nil
	for _, h := range r.Headers {
		clone.Headers = append(clone.Headers, Header{h.Key, bytes.Clone(h.Value)})
	}
	return clone
}

// Size counts the bytes of the key, the value and the headers.
func (r *Record) Size() int {
	n := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += len(h.Key) + len(h.Value)
	}
	return n
}
