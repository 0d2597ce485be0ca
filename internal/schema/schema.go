// Package schema converts Avro, Protobuf and JSON Schema values to JSON and
// back, with schemas from a Confluent-compatible registry or from local files.
package schema

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// Schema is a compiled schema, safe for concurrent use.
type Schema struct {
	ID       int32 // in the registry; 0 for a local one, whose values have no frame
	Encoding recordjson.Encoding
	Text     string
	language language
}

// language converts what follows the frame. Only Protobuf names messages.
type language interface {
	decode(dst, payload []byte) (json []byte, message string, err error)
	encode(dst, json []byte, message string) ([]byte, error)
}

const frameSize = 5 // a zero byte and the schema's id

// FrameID returns the schema id of a value in the registry's wire format, or 0.
func FrameID(stored []byte) int32 {
	if len(stored) < frameSize || stored[0] != 0 {
		return 0
	}
	return max(int32(binary.BigEndian.Uint32(stored[1:])), 0)
}

// Decode returns a value that was written with s as JSON, built in dst.
func (s *Schema) Decode(dst, stored []byte) (f recordjson.Field, err error) {
	if s.ID != 0 {
		stored = stored[frameSize:]
	}
	f = recordjson.Field{Encoding: s.Encoding, SchemaID: s.ID}
	if f.Data, f.Message, err = s.language.decode(dst, stored); err != nil {
		return f, fmt.Errorf("cannot be read with %s: %w", s, err)
	}
	return f, nil
}

// Encode checks JSON against the schema and returns the bytes to store.
// Message may name one of a Protobuf schema's messages.
func (s *Schema) Encode(json []byte, message string) (stored []byte, err error) {
	if !rawjson.Valid(json) {
		return nil, fmt.Errorf("must be JSON to be written with %s", s)
	}
	stored = make([]byte, 0, frameSize+len(json)/2)
	if s.ID != 0 {
		stored = binary.BigEndian.AppendUint32(append(stored, 0), uint32(s.ID))
	}
	if stored, err = s.language.encode(stored, json, message); err != nil {
		return nil, fmt.Errorf("does not fit %s: %w", s, err)
	}
	return stored, nil
}

func (s *Schema) String() string {
	if s.ID == 0 {
		return "the local Protobuf message"
	}
	return fmt.Sprintf("%s schema %d", s.Encoding, s.ID)
}

// Source is a schema's text, under the name by which others refer to it.
type Source struct{ Name, Text string }

// Compile prepares a registry's schema. Kind is AVRO (or empty), PROTOBUF or
// JSON. Each of the references comes after those that it refers to.
func Compile(id int32, kind, text string, references []Source) (s *Schema, err error) {
	s = &Schema{ID: id, Text: text}
	switch cmp.Or(kind, "AVRO") {
	case "AVRO":
		s.Encoding = recordjson.Avro
		s.language, err = compileAvro(text, references)
	case "PROTOBUF":
		s.Encoding = recordjson.Protobuf
		s.language, err = compileProtobuf(text, references)
	case "JSON":
		s.Encoding, s.language = recordjson.JSONSchema, newJSONSchema(text, references)
	default:
		err = fmt.Errorf("its type %q is unknown", kind)
	}
	if err != nil {
		return nil, fmt.Errorf("schema %d cannot be used: %w", id, err)
	}
	return s, nil
}

// maxDepth leaves room below rawjson.MaxDepth for the record around a value.
const maxDepth = 400

var errTooDeep = errors.New("nested more than 400 deep")

// appendFloat writes the shortest digits that read back the same, and a string
// for the values that JSON lacks.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && size < 1e-6 || size >= 1e15:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// closeList replaces the comma after a list's last item with its closing bracket.
func closeList(dst []byte, closer byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, closer)
}
