package format

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/schema"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// EncodeKey returns the bytes to store for a key.
func (v *View) EncodeKey(key Field) ([]byte, error) {
	s := &v.key
	if key.Data == nil || s.takesAsItIs(&key) || key.IsBinary() {
		return key.Data, nil
	}
	if s.format == Auto && isTyped(key) && s.registry != nil {
		// Keys seldom have schemas, and an outage must not stop edits of plain topics.
		if _, err := s.registry.Latest(s.subject); err != nil {
			return key.Data, nil
		}
	}
	// As in Key, a schema's string has no quotes.
	stored, err := s.encode(key, nil, rawjson.AppendString(nil, key.Data), key.Data)
	if err != nil {
		return nil, refusal("key", err)
	}
	return stored, nil
}

// EncodeValue returns the bytes to store for a value. Base64 and hex are exact
// bytes; JSON and text are checked against the topic's format, and encoded in it.
//
// Current is the key's stored value, or nil. It is returned if the value only
// restates it, and otherwise its schema is preferred to the latest.
func (v *View) EncodeValue(value Field, current []byte) (stored []byte, err error) {
	if value.Data == nil || current != nil && bytes.Equal(value.Data, current) && !v.value.binary {
		return value.Data, nil
	}
	if v.cipher == nil && current == nil && v.value.takesAsItIs(&value) {
		return value.Data, nil
	}
	if v.cipher != nil {
		stored, err = v.seal(value, current)
	} else {
		stored, err = v.value.encode(value, current, value.Data)
	}
	if err != nil {
		return nil, refusal("value", err)
	}
	return stored, nil
}

// seal encodes and encrypts. Bytes that are already encrypted, as in an export,
// stay as they are; nothing else reaches the topic in clear.
func (v *View) seal(value Field, current []byte) ([]byte, error) {
	if _, err := v.cipher.Decode(value.Data); err == nil {
		return value.Data, nil
	}
	if !v.decrypts {
		return nil, problem.New(problem.Forbidden, "the topic is encrypted, and writing clear text to it needs the right to decrypt")
	}
	before, _ := v.cipher.Decode(current)
	plain, err := v.value.encode(value, before, value.Data)
	if err != nil {
		return nil, err
	}
	if before != nil && bytes.Equal(plain, before) {
		return current, nil
	}
	return v.cipher.Encode(plain)
}

func refusal(part string, err error) error {
	kind := problem.Of(err).Kind
	if kind == problem.Internal {
		kind = problem.Unprocessable
	}
	return problem.New(kind, "%s: %w", part, err)
}

// isTyped reports whether a field leaves its encoding to the topic.
func isTyped(f Field) bool {
	return (f.Encoding == recordjson.JSON || f.Encoding == recordjson.Text) && f.SchemaID == 0
}

// takesAsItIs reports whether there is neither a format nor a schema to check f against.
func (s *side) takesAsItIs(f *Field) bool {
	return s.format == Auto && s.registry == nil && isTyped(*f)
}

// encode returns the stored form of f. A schema gets the first of readings, the
// ways to take f as JSON, that fits it.
func (s *side) encode(f Field, current []byte, readings ...[]byte) ([]byte, error) {
	if f.IsBinary() {
		return f.Data, nil
	}
	if current != nil && (f.Encoding == recordjson.Lenient || !s.isLiteral(current)) {
		before := s.decode(new([]byte), current)
		if f.Message == "" && f.SchemaID == 0 {
			f.Message = before.Message
		}
		if before.IsJSON() && restates(f, before) {
			return current, nil
		}
	}
	schemas, err := s.schemasFor(f, current)
	if err != nil {
		return nil, err
	}
	if len(schemas) == 0 {
		return s.encodePlain(f)
	}
	for _, writer := range schemas {
		for _, json := range readings {
			var stored []byte
			if stored, err = writer.Encode(json, f.Message); err == nil {
				return stored, nil
			}
		}
	}
	return nil, err
}

func restates(f, before Field) bool {
	return (isTyped(f) || f.Encoding == before.Encoding) &&
		(f.SchemaID == 0 || f.SchemaID == before.SchemaID) && (f.Message == "" || f.Message == before.Message) &&
		rawjson.Valid(f.Data) && bytes.Equal(rawjson.AppendCompact(nil, f.Data), rawjson.AppendCompact(nil, before.Data))
}

// schemasFor returns the schemas to try in turn, and none if f is written without one.
func (s *side) schemasFor(f Field, current []byte) ([]*schema.Schema, error) {
	wanted := f.Encoding
	if isTyped(f) {
		wanted = s.encoding()
	}
	required := isRegistered(wanted) || f.SchemaID != 0
	switch {
	case f.SchemaID != 0 && s.registry != nil:
		named, err := s.registry.ByID(s.topic, f.SchemaID)
		return ofEncoding(wanted, err, named)
	case s.local != nil && f.SchemaID == 0 && (isTyped(f) || wanted == recordjson.Protobuf):
		return []*schema.Schema{s.local}, nil
	case strings.HasPrefix(string(wanted), localPrefix):
		return nil, s.unusable()
	case required && s.registry == nil:
		return nil, errors.New("writing with a schema needs a schema registry, and this cluster has none")
	case !required && (Format(wanted) != Auto || s.registry == nil || current != nil && !s.isFramed(current)):
		return nil, nil
	}
	var schemas []*schema.Schema
	if s.isFramed(current) {
		if previous, err := s.registry.ByID(s.topic, schema.FrameID(current)); err == nil {
			schemas = append(schemas, previous)
		}
	}
	switch newest, err := s.registry.Latest(s.subject); {
	case err == nil:
		schemas = append(schemas, newest)
	case len(schemas) > 0:
	case required:
		return nil, err
	case !errors.Is(err, schema.ErrNotRegistered):
		return nil, fmt.Errorf("cannot tell whether the topic has a schema; if it has none, set its format to json or text: %w", err)
	}
	return ofEncoding(wanted, nil, schemas...)
}

func ofEncoding(wanted recordjson.Encoding, err error, schemas ...*schema.Schema) ([]*schema.Schema, error) {
	if err != nil {
		return nil, err
	}
	for _, s := range schemas {
		if isRegistered(wanted) && s.Encoding != wanted {
			return nil, fmt.Errorf("it is to be written as %s, but has %s", wanted, s)
		}
	}
	return schemas, nil
}

func (s *side) encodePlain(f Field) (stored []byte, err error) {
	if !isTyped(f) {
		return f.Bytes()
	}
	switch encoding := s.encoding(); {
	case encoding == recordjson.Long, encoding == recordjson.Integer:
		return Field{Data: f.Data, Encoding: encoding}.Bytes()
	case encoding == recordjson.Hex:
		stored, err = hex.AppendDecode([]byte{}, bytes.Join(bytes.Fields(f.Data), nil))
	case encoding == recordjson.Base64:
		stored, err = base64.StdEncoding.AppendDecode([]byte{}, f.Data)
	case encoding == recordjson.Lenient:
		stored = f.Data
		_, err = codec.AppendStrictJSON(nil, f.Data)
	case s.format == JSON && !rawjson.Valid(f.Data):
		err = errors.New("this is not JSON")
	default:
		stored = f.Data
	}
	if err != nil {
		return nil, fmt.Errorf("the topic is set to %s: %w", s.format, err)
	}
	return stored, nil
}
