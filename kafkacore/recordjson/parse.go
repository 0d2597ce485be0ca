package recordjson

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// Write is a parsed record whose key and value are still in readable form.
type Write struct {
	Key, Value Field
	Headers    []kafkacore.Header
	Partition  int32 // -1 unless one was given
}

// Record returns the bytes to store. It fails for a form that needs a schema.
func (w *Write) Record() (r kafkacore.Record, err error) {
	r = kafkacore.Record{Partition: w.Partition, Headers: w.Headers}
	if r.Key, err = w.Key.Bytes(); err != nil {
		return r, fmt.Errorf("key: %w", err)
	}
	r.Value, err = w.Value.Bytes()
	return r, err
}

// Parser reads records. Its zero value is ready, for one goroutine.
//
// What it returns points into the text it was given, or into the parser's own
// blocks, which are never overwritten.
type Parser struct {
	block   []byte
	headers []kafkacore.Header
	names   map[string]string // header names, which repeat in most files
}

// member is the JSON text of a key or a value, and of what describes it.
type member struct{ data, encoding, schemaID, message []byte }

// Parse reads one record. Its topic, offset and timestamp are ignored. An
// unknown member is an error, since a misspelt one would change the bytes.
func (p *Parser) Parse(text []byte) (w Write, err error) {
	var key, value member
	var deleted, partition, headers []byte
	err = each(text, '{', func(name, data []byte) error {
		switch string(name) {
		case "key":
			return once(&key.data, name, data)
		case "value":
			return once(&value.data, name, data)
		case "headers":
			return once(&headers, name, data)
		case "partition":
			partition = given(data)
		case "deleted":
			deleted = given(data)
		case "keyEncoding":
			key.encoding = given(data)
		case "valueEncoding":
			value.encoding = given(data)
		case "keySchemaId":
			key.schemaID = given(data)
		case "schemaId":
			value.schemaID = given(data)
		case "keyMessage":
			key.message = given(data)
		case "message":
			value.message = given(data)
		case "topic", "offset", "timestamp", "keyBase64", "error", "exact", "copies":
		default:
			return fmt.Errorf(`unknown member %.40q; a record has "key", "value" and "headers"`, name)
		}
		return nil
	})
	switch tombstone := string(deleted) == "true"; {
	case err != nil:
		return w, err
	case deleted != nil && !tombstone && string(deleted) != "false":
		return w, errors.New(`"deleted" must be true or false`)
	case tombstone && given(value.data) != nil:
		return w, errors.New(`a record with "deleted":true has no "value"`)
	case !tombstone && value.data == nil:
		return w, errors.New(`a record needs a "value", or "deleted":true`)
	case !tombstone:
		if w.Value, err = p.field(&value, JSON); err != nil {
			return w, fmt.Errorf("value: %w", err)
		}
	}
	if w.Key, err = p.stringField(&key); err != nil {
		return w, fmt.Errorf("key: %w", err)
	}
	if w.Partition, err = number(partition, -1); err != nil {
		return w, fmt.Errorf("partition: %w", err)
	}
	if given(headers) != nil {
		if w.Headers, err = p.parseHeaders(headers); err != nil {
			return w, fmt.Errorf("headers: %w", err)
		}
	}
	return w, nil
}

// ParseArray reads a JSON array of records.
func (p *Parser) ParseArray(text []byte) (writes []Write, err error) {
	err = each(text, '[', func(_, data []byte) error {
		w, err := p.Parse(data)
		if err != nil {
			return fmt.Errorf("record %d: %w", len(writes)+1, err)
		}
		writes = append(writes, w)
		return nil
	})
	return writes, err
}

func (p *Parser) parseHeaders(text []byte) ([]kafkacore.Header, error) {
	if cap(p.headers) < 16 {
		p.headers = make([]kafkacore.Header, 0, 512)
	}
	list := p.headers
	err := each(text, '[', func(_, header []byte) error {
		var key, value member
		err := each(header, '{', func(name, data []byte) error {
			switch string(name) {
			case "key":
				return once(&key.data, name, data)
			case "value":
				return once(&value.data, name, data)
			case "keyEncoding":
				key.encoding = given(data)
			case "valueEncoding":
				value.encoding = given(data)
			default:
				return fmt.Errorf(`unknown member %.40q; a header has "key" and "value"`, name)
			}
			return nil
		})
		if err != nil {
			return err
		}
		name, err := p.stringBytes(&key)
		if err != nil || name == nil {
			return errors.New(`a header's "key" must be a string`)
		}
		data, err := p.stringBytes(&value)
		list = append(list, kafkacore.Header{Key: p.intern(name), Value: data})
		return err
	})
	p.headers = list[len(list):]
	return slices.Clip(list), err
}

func (p *Parser) intern(name []byte) string {
	known, ok := p.names[string(name)]
	if !ok {
		if p.names == nil || len(p.names) == 1000 {
			p.names = map[string]string{}
		}
		known = string(name)
		p.names[known] = known
	}
	return known
}

func (p *Parser) stringBytes(m *member) ([]byte, error) {
	f, err := p.stringField(m)
	if err != nil {
		return nil, err
	}
	return f.Bytes()
}

// stringField reads a member that is a string or null whatever its encoding.
func (p *Parser) stringField(m *member) (f Field, err error) {
	if given(m.data) == nil {
		return f, nil
	}
	if f, err = p.field(m, Text); err == nil && f.IsJSON() {
		f.Data, err = p.unquote(f.Data)
	}
	return f, err
}

var encodings = []Encoding{Text, Base64, Hex, Lenient, Long, Integer, Avro, Protobuf, JSONSchema}

func (p *Parser) field(m *member, usual Encoding) (f Field, err error) {
	f = Field{Data: m.data, Encoding: usual, Message: string(bytes.Trim(m.message, `"`))}
	if m.encoding != nil {
		name := bytes.Trim(m.encoding, `"`)
		i := slices.IndexFunc(encodings, func(e Encoding) bool { return string(e) == string(name) })
		if i < 0 {
			return f, fmt.Errorf("unknown encoding %.40s; use one of %v", m.encoding, encodings)
		}
		f.Encoding = encodings[i]
	}
	if f.SchemaID, err = number(m.schemaID, 0); err != nil {
		return f, fmt.Errorf("schema id: %w", err)
	}
	if f.IsJSON() {
		return f, nil
	}
	if f.Data, err = p.unquote(f.Data); err != nil || f.Encoding == Text {
		return f, err
	}
	if room := p.room(len(f.Data)); f.Encoding == Hex {
		f.Data, err = hex.AppendDecode(room, f.Data)
	} else {
		f.Data, err = base64.StdEncoding.AppendDecode(room, f.Data)
	}
	return f, err
}

func (p *Parser) unquote(quoted []byte) ([]byte, error) {
	if quoted[0] != '"' {
		return nil, errors.New("must be a string, in double quotes")
	}
	text := slices.Clip(quoted[1 : len(quoted)-1])
	if bytes.IndexByte(text, '\\') < 0 {
		return text, nil
	}
	text, ok := rawjson.AppendUnescaped(p.room(len(text)), text)
	if !ok {
		return nil, errors.New("holds half a surrogate pair, which UTF-8 cannot store")
	}
	return text, nil
}

// room returns an empty slice with space for size bytes.
func (p *Parser) room(size int) []byte {
	if len(p.block) <= size {
		p.block = make([]byte, max(size, 16<<10))
	}
	room := p.block[:0:size]
	p.block = p.block[size:]
	return room
}

// given treats null as absent.
func given(data []byte) []byte {
	if string(data) == "null" {
		return nil
	}
	return data
}

func once(slot *[]byte, name, data []byte) error {
	if *slot != nil {
		return fmt.Errorf("%q is given twice", name)
	}
	*slot = data
	return nil
}

func number(data []byte, absent int32) (int32, error) {
	if data == nil {
		return absent, nil
	}
	n, err := strconv.ParseUint(string(data), 10, 31)
	if err != nil {
		return 0, errors.New("must be a whole number, 0 or more")
	}
	return int32(n), nil
}

// each checks that text is one object or array, and visits its members.
func each(text []byte, opener byte, visit func(name, data []byte) error) error {
	closer := opener + 2 // } or ]
	i := rawjson.SkipSpace(text, 0)
	if rawjson.At(text, i) != opener {
		return fmt.Errorf("expected JSON of the form %c…%c", opener, closer)
	}
	i = rawjson.SkipSpace(text, i+1)
	for more := rawjson.At(text, i) != closer; more; {
		var name []byte
		if opener == '{' {
			end := rawjson.SkipValue(text, i)
			if end < 0 || text[i] != '"' {
				return syntaxError(text, i)
			}
			if name, i = text[i+1:end-1], rawjson.SkipSpace(text, end); rawjson.At(text, i) != ':' {
				return syntaxError(text, i)
			}
			i = rawjson.SkipSpace(text, i+1)
		}
		end := rawjson.SkipValue(text, i)
		if end < 0 {
			return syntaxError(text, ^end)
		}
		if err := visit(name, text[i:end:end]); err != nil {
			return err
		}
		i = rawjson.SkipSpace(text, end)
		if more = rawjson.At(text, i) == ','; more {
			i = rawjson.SkipSpace(text, i+1)
		}
	}
	if rawjson.At(text, i) != closer {
		return syntaxError(text, i)
	}
	if i = rawjson.SkipSpace(text, i+1); i < len(text) {
		return syntaxError(text, i)
	}
	return nil
}

func syntaxError(text []byte, i int) error {
	if i >= len(text) {
		return errors.New("the JSON is unfinished")
	}
	if bytes.Count(text[:i], []byte("["))+bytes.Count(text[:i], []byte("{")) >= rawjson.MaxDepth {
		return fmt.Errorf("not valid JSON at byte %d, or nested more than %d deep", i+1, rawjson.MaxDepth)
	}
	return fmt.Errorf("not valid JSON at byte %d", i+1)
}
