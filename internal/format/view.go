package format

import (
	"strconv"
	"sync"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// Field is a key or a value in readable form.
type Field = recordjson.Field

// View decodes and encodes one topic's records. It is safe for concurrent use.
type View struct{ raw bool }

// ID is equal for views of a topic that give equal results, on every replica.
func (v *View) ID() string { return strconv.FormatBool(v.raw) }

// Decrypts reports whether the view shows encrypted values in clear.
func (v *View) Decrypts() bool { return false }

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// AppendRecord appends the record as one line of JSON.
func (v *View) AppendRecord(dst []byte, r *kafkacore.Record) []byte {
	scratch := scratches.Get().(*[]byte)
	dst = recordjson.Append(dst, r, v.Key(r.Key), v.ValueIn(scratch, r.Value))
	scratches.Put(scratch)
	return dst
}

// Key decodes a key.
func (v *View) Key(key []byte) Field {
	if v.raw {
		return Field{Data: key, Encoding: recordjson.Base64}
	}
	return recordjson.Plain(key)
}

// Value decodes a value.
func (v *View) Value(value []byte) Field { return v.ValueIn(new([]byte), value) }

// ValueIn is Value for loops: the result is good until scratch is used again.
func (v *View) ValueIn(scratch *[]byte, value []byte) Field {
	if v.raw {
		return Field{Data: value, Encoding: recordjson.Base64}
	}
	if rawjson.Valid(value) {
		return Field{Data: value}
	}
	if c := rawjson.At(value, rawjson.SkipSpace(value, 0)); c == '{' || c == '[' {
		var err error
		if *scratch, err = codec.AppendStrictJSON((*scratch)[:0], value); err == nil {
			return Field{Data: *scratch, Encoding: recordjson.Lenient}
		}
	}
	return recordjson.Plain(value)
}

// Editable is Value for an edit form: lenient JSON stays as it was typed.
func (v *View) Editable(value []byte) Field {
	if f := v.Value(value); f.Encoding != recordjson.Lenient {
		return f
	}
	return recordjson.Plain(value)
}

// EncodeKey returns the bytes to store for a key.
func (v *View) EncodeKey(key Field) ([]byte, error) { return key.Bytes() }

// EncodeValue returns the bytes to store for a value. Current is the key's
// stored value, or nil.
func (v *View) EncodeValue(value Field, current []byte) ([]byte, error) { return value.Bytes() }

// SearchKey returns the text of a key that a search looks through.
func (v *View) SearchKey(key []byte) []byte { return key }

// SearchValue returns the text of a value that a search looks through.
func (v *View) SearchValue(scratch *[]byte, value []byte) []byte { return value }
