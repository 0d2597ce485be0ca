// Package codec turns Go values into the bytes of a record's key or value, and
// back. Every codec here is safe for concurrent use.
package codec

import (
	"encoding/binary"
	"fmt"
)

// Codec converts between a Go value and its stored bytes. It must be safe for
// concurrent use: a cache decodes on every core.
type Codec[T any] interface {
	// Encode returns the bytes to store. Nil stands for no key, or a tombstone.
	Encode(value T) ([]byte, error)
	// Decode must not change data, but may keep it.
	Decode(data []byte) (T, error)
}

// Custom makes a codec of two functions.
func Custom[T any](encode func(T) ([]byte, error), decode func([]byte) (T, error)) Codec[T] {
	return &custom[T]{encode, decode}
}

type custom[T any] struct {
	encode func(T) ([]byte, error)
	decode func([]byte) (T, error)
}

func (c *custom[T]) Encode(value T) ([]byte, error) { return c.encode(value) }
func (c *custom[T]) Decode(data []byte) (T, error)  { return c.decode(data) }

// String stores a string's bytes. The empty string is a value, not a tombstone.
func String() Codec[string] {
	return Custom(
		func(value string) ([]byte, error) { return []byte(value), nil },
		func(data []byte) (string, error) { return string(data), nil })
}

// Bytes passes bytes through without copying them.
func Bytes() Codec[[]byte] {
	same := func(data []byte) ([]byte, error) { return data, nil }
	return Custom(same, same)
}

// Long matches Java's LongSerializer: 8 bytes, big-endian.
func Long() Codec[int64] {
	return Custom(
		func(value int64) ([]byte, error) { return binary.BigEndian.AppendUint64(nil, uint64(value)), nil },
		func(data []byte) (int64, error) {
			if len(data) != 8 {
				return 0, fmt.Errorf("a long has 8 bytes, not %d", len(data))
			}
			return int64(binary.BigEndian.Uint64(data)), nil
		})
}

// Integer matches Java's IntegerSerializer: 4 bytes, big-endian.
func Integer() Codec[int32] {
	return Custom(
		func(value int32) ([]byte, error) { return binary.BigEndian.AppendUint32(nil, uint32(value)), nil },
		func(data []byte) (int32, error) {
			if len(data) != 4 {
				return 0, fmt.Errorf("an integer has 4 bytes, not %d", len(data))
			}
			return int32(binary.BigEndian.Uint32(data)), nil
		})
}
