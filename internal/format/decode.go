package format

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/schema"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// side is the format of a topic's keys, or of its values.
type side struct {
	format   Format
	binary   bool // stored bytes are never what the reader sees
	topic    string
	subject  string
	registry *schema.Registry
	local    *schema.Schema
}

func (f *Formats) side(topic string, format Format, subject string) side {
	s := side{format: format, topic: topic, subject: subject, registry: f.registry}
	if name, ok := strings.CutPrefix(string(format), localPrefix); ok {
		s.local, s.binary = f.messages[name], true
	}
	switch s.encoding() {
	case recordjson.Long, recordjson.Integer, recordjson.Hex, recordjson.Base64:
		s.binary = true
	}
	return s
}

func (s *side) encoding() recordjson.Encoding { return recordjson.Encoding(s.format) }

// isLiteral reports whether stored needs no more than telling JSON, text and bytes apart.
func (s *side) isLiteral(stored []byte) bool { return !s.binary && !s.isFramed(stored) }

func (s *side) converts() bool { return s.binary || isRegistered(s.encoding()) }

func (s *side) isFramed(stored []byte) bool { return s.registry != nil && schema.FrameID(stored) != 0 }

var (
	long, integer = codec.Long(), codec.Integer()
	errNoFrame    = errors.New("it does not start with a schema id")
)

func (s *side) decode(scratch *[]byte, stored []byte) Field {
	if s.binary || s.isFramed(stored) {
		f, err := s.decodeBinary((*scratch)[:0], stored)
		if err != nil {
			return undecoded(stored, err)
		}
		if !f.IsBinary() {
			*scratch = f.Data
		}
		return f
	}
	if s.encoding() == recordjson.Text {
		return recordjson.Plain(stored)
	}
	if rawjson.Valid(stored) {
		return Field{Data: stored}
	}
	if c := rawjson.At(stored, rawjson.SkipSpace(stored, 0)); c == '{' || c == '[' {
		var err error
		if *scratch, err = codec.AppendStrictJSON((*scratch)[:0], stored); err == nil {
			return Field{Data: *scratch, Encoding: recordjson.Lenient}
		}
	}
	f := recordjson.Plain(stored)
	if f.IsBinary() && isRegistered(s.encoding()) {
		f.Err = errNoFrame
	}
	return f
}

func (s *side) decodeBinary(dst, stored []byte) (Field, error) {
	switch encoding := s.encoding(); {
	case encoding == recordjson.Hex, encoding == recordjson.Base64:
		return Field{Data: stored, Encoding: encoding}, nil
	case encoding == recordjson.Long:
		n, err := long.Decode(stored)
		return Field{Data: strconv.AppendInt(dst, n, 10), Encoding: encoding}, err
	case encoding == recordjson.Integer:
		n, err := integer.Decode(stored)
		return Field{Data: strconv.AppendInt(dst, int64(n), 10), Encoding: encoding}, err
	case s.isFramed(stored): // a bare Protobuf message cannot start with a zero
		writer, err := s.registry.ByID(s.topic, schema.FrameID(stored))
		if err != nil {
			return Field{}, err
		}
		return writer.Decode(dst, stored)
	case s.local != nil:
		return s.local.Decode(dst, stored)
	}
	return Field{}, s.unusable()
}

// unusable explains a format that was chosen under another configuration.
func (s *side) unusable() error {
	return fmt.Errorf("the topic is set to %s, whose schema this console is not configured to find", s.format)
}

func undecoded(stored []byte, err error) Field {
	return Field{Data: stored, Encoding: recordjson.Base64, Err: err}
}
