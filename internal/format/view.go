package format

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// Field is a key or a value in readable form.
type Field = recordjson.Field

// ErrEncrypted is the Err of a value that the reader may not decrypt.
var ErrEncrypted = errors.New("encrypted; reading it in clear needs the right to decrypt this topic")

// Options are the reader's choices.
type Options struct {
	Raw     bool // exact bytes, as base64
	Decrypt bool // the reader has the right to decrypt this topic
}

// View decodes and encodes one topic's records for one reader. It is safe for
// concurrent use, and keeps the formats that were set when it was made.
type View struct {
	key, value side
	cipher     codec.Codec[[]byte] // nil unless the topic is encrypted
	raw        bool
	decrypts   bool
}

// View returns the topic as one reader sees it. It is cheap.
func (f *Formats) View(topic string, opts Options) *View {
	if f == nil {
		return &View{key: side{format: Auto}, value: side{format: Auto}, raw: opts.Raw}
	}
	r := f.ruleFor(topic)
	choice := f.choice(topic, r)
	return &View{
		key:      f.side(topic, choice.Key, cmp.Or(r.KeySubject, topic+"-key")),
		value:    f.side(topic, choice.Value, cmp.Or(r.ValueSubject, topic+"-value")),
		cipher:   r.cipher,
		raw:      opts.Raw,
		decrypts: r.cipher != nil && opts.Decrypt && !opts.Raw,
	}
}

// ID is equal for views of a topic that give equal results, on every replica.
func (v *View) ID() string {
	return fmt.Sprintln(v.key.format, v.value.format, v.key.registry != nil, v.raw, v.cipher != nil, v.decrypts)
}

// Decrypts reports whether the view shows encrypted values in clear.
func (v *View) Decrypts() bool { return v.decrypts }

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// isStored reports whether the reader sees a record's own bytes, and its key is text.
func (v *View) isStored(r *kafkacore.Record) bool {
	return !v.raw && v.cipher == nil && v.key.isLiteral(r.Key) && v.value.isLiteral(r.Value) && recordjson.IsText(r.Key)
}

// AsTyped turns a record's key and value into what a person would type for
// them, and reports false if one of them cannot be read as text.
func (v *View) AsTyped(r *kafkacore.Record) bool {
	if v.isStored(r) {
		return recordjson.IsText(r.Value)
	}
	key, value := v.Key(r.Key), v.Editable(r.Value)
	if key.Encoding == recordjson.Base64 || value.Encoding == recordjson.Base64 {
		return false
	}
	r.Key, r.Value = textOf(key), textOf(value)
	return true
}

// AppendRecord appends the record as one line of JSON.
func (v *View) AppendRecord(dst []byte, r *kafkacore.Record) []byte {
	if v.isStored(r) && v.value.format != Format(recordjson.Text) && rawjson.Valid(r.Value) {
		var key, value Field // most records; filled in place, which is much faster than a copy
		key.Data, key.Encoding, value.Data = r.Key, recordjson.Text, r.Value
		return recordjson.Append(dst, r, &key, &value)
	}
	scratch := scratches.Get().(*[]byte)
	dst = recordjson.Append(dst, r, new(v.Key(r.Key)), new(v.ValueIn(scratch, r.Value)))
	scratches.Put(scratch)
	return dst
}

// AppendExact appends the record for a lossless export. Where typed text would
// be converted on its way back in, the bytes go as base64, whatever they look like.
func (v *View) AppendExact(dst []byte, r *kafkacore.Record) []byte {
	key, value := recordjson.Plain(r.Key), recordjson.Exact(r.Value)
	if v.raw || v.key.converts() {
		key.Encoding = recordjson.Base64
	}
	if v.raw || v.value.converts() || v.cipher != nil {
		value.Encoding = recordjson.Base64
	}
	return recordjson.Append(dst, r, &key, &value)
}

// Key decodes a key. A key that is plain JSON counts as text, and one whose
// schema makes it a string comes without quotes.
func (v *View) Key(key []byte) Field {
	switch {
	case v.raw || key == nil:
		return Field{Data: key, Encoding: recordjson.Base64}
	case v.key.isLiteral(key):
		return recordjson.Plain(key)
	}
	f := v.key.decode(new([]byte), key)
	if f.Encoding == recordjson.JSON || f.Encoding == recordjson.Lenient {
		return recordjson.Plain(key)
	}
	if f.IsJSON() && f.Data[0] == '"' && f.Data[len(f.Data)-1] == '"' {
		f.Data, _ = rawjson.AppendUnescaped([]byte{}, f.Data[1:len(f.Data)-1])
	}
	return f
}

// Value decodes a value. One that cannot be decoded comes as bytes, with an Err.
func (v *View) Value(value []byte) Field { return v.ValueIn(new([]byte), value) }

// ValueIn is Value for loops: the result is good until scratch is used again.
func (v *View) ValueIn(scratch *[]byte, value []byte) Field {
	if v.raw || value == nil {
		return Field{Data: value, Encoding: recordjson.Base64}
	}
	plain, err := v.open(value)
	if err != nil {
		return undecoded(value, err)
	}
	return v.value.decode(scratch, plain)
}

// open takes off the encryption, if there is any.
func (v *View) open(value []byte) ([]byte, error) {
	switch {
	case v.cipher == nil:
		return value, nil
	case v.decrypts:
		return v.cipher.Decode(value)
	}
	return nil, ErrEncrypted
}

// Editable is Value for an edit form: lenient JSON stays as it was typed.
func (v *View) Editable(value []byte) Field {
	f := v.Value(value)
	if f.Encoding == recordjson.Lenient {
		plain, _ := v.open(value)
		return Field{Data: plain, Encoding: recordjson.Text}
	}
	return f
}

// SearchKey returns the text of a key that a search looks through.
func (v *View) SearchKey(key []byte) []byte {
	if v.key.isLiteral(key) {
		return key
	}
	return textOf(v.Key(key))
}

// SearchValue returns the text of a value that a search looks through: the
// stored bytes themselves, unchecked, wherever they are what the reader sees.
func (v *View) SearchValue(scratch *[]byte, value []byte) []byte {
	if v.cipher == nil && v.value.isLiteral(value) {
		return value
	}
	if v.cipher != nil && !v.decrypts {
		return nil
	}
	return textOf(v.ValueIn(scratch, value))
}

func textOf(f Field) []byte {
	if f.Encoding == recordjson.Hex {
		return []byte(f.String())
	}
	return f.Data
}
