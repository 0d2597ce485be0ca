// Package recordjson writes and parses a record as one line of JSON, the shape
// that the API, the streams and JSON Lines files share:
//
//	{"topic":"rates","partition":0,"offset":7,"timestamp":1767225600000,
//	 "key":"EUR/USD","value":{"rate":1.1232},"headers":[{"key":"by","value":"ops"}]}
package recordjson

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// Encoding says how a key or value stands for its stored bytes.
type Encoding string

// The encodings. Those after Hex are decoded forms, whose data is JSON.
const (
	JSON       Encoding = "" // the bytes themselves
	Text       Encoding = "text"
	Base64     Encoding = "base64"
	Hex        Encoding = "hex"
	Lenient    Encoding = "lenient-json"
	Long       Encoding = "long"
	Integer    Encoding = "integer"
	Avro       Encoding = "avro"
	Protobuf   Encoding = "protobuf"
	JSONSchema Encoding = "json-schema"
)

// Field is a key or a value in readable form.
type Field struct {
	// Data is JSON, text, or for Base64 and Hex the plain bytes.
	// It is nil for no key and for a tombstone.
	Data     []byte
	Encoding Encoding
	SchemaID int32  // in the schema registry, or 0
	Message  string // the full name of a Protobuf message
	Err      error  // why Data is the stored bytes and not their decoded form
}

// IsBinary reports whether Data is plain bytes.
func (f Field) IsBinary() bool { return f.Encoding == Base64 || f.Encoding == Hex }

// IsJSON reports whether Data is JSON.
func (f Field) IsJSON() bool { return f.Data != nil && f.Encoding != Text && !f.IsBinary() }

// String returns the field as a person reads it: JSON, text, base64 or hex.
func (f Field) String() string {
	if f.IsBinary() {
		return string(f.appendBinary(nil))
	}
	return string(f.Data)
}

// Bytes returns the bytes to store. It fails for a form that needs a schema.
func (f Field) Bytes() ([]byte, error) {
	switch f.Encoding {
	case Long:
		return encodeInt(codec.Long(), f.Data, 64)
	case Integer:
		return encodeInt(codec.Integer(), f.Data, 32)
	case Avro, Protobuf, JSONSchema:
		return nil, fmt.Errorf("writing %s needs its schema: go through a console, or give the bytes as base64", f.Encoding)
	}
	return f.Data, nil
}

func encodeInt[T int32 | int64](c codec.Codec[T], digits []byte, bits int) ([]byte, error) {
	n, err := strconv.ParseInt(string(bytes.Trim(digits, "\" \t\r\n")), 10, bits)
	if err != nil {
		return nil, fmt.Errorf("expected a whole number of at most %d bits", bits)
	}
	return c.Encode(T(n))
}

func (f *Field) appendBinary(dst []byte) []byte {
	if f.Encoding == Hex {
		return hex.AppendEncode(dst, f.Data)
	}
	return base64.StdEncoding.AppendEncode(dst, f.Data)
}

// IsText reports whether data is UTF-8 without a zero byte, which marks binary
// data even where the rest would pass for text.
func IsText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// Plain returns data as Text if it is text, else as Base64.
func Plain(data []byte) Field {
	if IsText(data) {
		return Field{Data: data, Encoding: Text}
	}
	return Field{Data: data, Encoding: Base64}
}

// Exact returns data as JSON only if a line can hold it byte for byte.
func Exact(data []byte) Field {
	if rawjson.SkipValue(data, 0) == len(data) && oneLine(data) {
		return Field{Data: data}
	}
	return Plain(data)
}

func oneLine(data []byte) bool {
	return bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(data, '\r') < 0
}
