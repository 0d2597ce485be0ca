package kafkacore

import (
	"bytes"
	"slices"
)

// KeyRange is the keys from From up to, but not including, To, in byte order.
// A nil To has no end, so the zero KeyRange holds every key.
type KeyRange struct{ From, To []byte }

// KeyPrefix is the range of the keys that start with prefix.
func KeyPrefix(prefix []byte) KeyRange {
	for n := len(prefix); n > 0; n-- {
		if prefix[n-1] != 0xff {
			to := bytes.Clone(prefix[:n])
			to[n-1]++
			return KeyRange{prefix, to}
		}
	}
	return KeyRange{From: prefix}
}

// KeyAfter is the least key that is greater than key.
func KeyAfter(key []byte) []byte { return append(slices.Clip(key), 0) }

// All reports whether the range holds every key.
func (r KeyRange) All() bool { return len(r.From) == 0 && r.To == nil }

// Contains reports whether key is in the range.
func (r KeyRange) Contains(key []byte) bool {
	return bytes.Compare(key, r.From) >= 0 && (r.To == nil || bytes.Compare(key, r.To) < 0)
}

// Intersect returns the keys that are in both ranges.
func (r KeyRange) Intersect(other KeyRange) KeyRange {
	if bytes.Compare(other.From, r.From) > 0 {
		r.From = other.From
	}
	if r.To == nil || other.To != nil && bytes.Compare(other.To, r.To) < 0 {
		r.To = other.To
	}
	return r
}
