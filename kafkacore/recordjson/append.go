package recordjson

import (
	"strconv"
	"unsafe"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// AppendExact appends r so that Parser.Parse gives back the same bytes.
// JSON is inlined where that is exact; the rest is text or base64.
func AppendExact(dst []byte, r *kafkacore.Record) []byte {
	return Append(dst, r, new(Plain(r.Key)), new(Exact(r.Value)))
}

// Append appends r with the given forms of its key and value; a value without
// data is a tombstone. The result holds no line break.
func Append(dst []byte, r *kafkacore.Record, key, value *Field) []byte {
	dst = rawjson.AppendString(append(dst, `{"topic":`...), borrow(r.Topic))
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(r.Partition), 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), r.Offset, 10)
	dst = strconv.AppendInt(append(dst, `,"timestamp":`...), r.Timestamp, 10)

	dst = appendString(append(dst, ','), "key", key)
	if key.Encoding != Text && key.Data != nil {
		dst = appendSchema(dst, `,"keySchemaId":`, `,"keyMessage":`, key)
		if !key.IsBinary() {
			dst = appendQuoted(append(dst, `,"keyBase64":`...), &Field{Data: r.Key, Encoding: Base64})
		}
	}
	dst = appendValue(dst, value)
	if len(r.Headers) > 0 {
		dst = appendHeaders(dst, r.Headers)
	}
	if value.Err != nil {
		dst = rawjson.AppendString(append(dst, `,"error":`...), []byte(value.Err.Error()))
	} else if key.Err != nil {
		dst = rawjson.AppendString(append(dst, `,"error":`...), []byte("key: "+key.Err.Error()))
	}
	return append(dst, '}')
}

func appendValue(dst []byte, value *Field) []byte {
	if value.Data == nil {
		return append(dst, `,"deleted":true`...)
	}
	switch dst = append(dst, `,"value":`...); {
	case !value.IsJSON():
		dst = appendQuoted(dst, value)
	case oneLine(value.Data):
		dst = append(dst, value.Data...)
	default:
		dst = rawjson.AppendCompact(dst, value.Data)
	}
	if value.Encoding == JSON {
		return dst
	}
	return appendSchema(appendEncoding(dst, "value", value), `,"schemaId":`, `,"message":`, value)
}

func appendHeaders(dst []byte, headers []kafkacore.Header) []byte {
	dst = append(dst, `,"headers":[`...)
	for _, h := range headers {
		name, value := Plain(borrow(h.Key)), Plain(h.Value)
		dst = appendString(append(dst, '{'), "key", &name)
		dst = append(appendString(append(dst, ','), "value", &value), '}', ',')
	}
	return append(dst[:len(dst)-1], ']')
}

// appendString appends a member that is a string or null, and text by default.
func appendString(dst []byte, name string, f *Field) []byte {
	dst = append(append(append(dst, '"'), name...), '"', ':')
	if f.Data == nil {
		return append(dst, "null"...)
	}
	if dst = appendQuoted(dst, f); f.Encoding == Text {
		return dst
	}
	return appendEncoding(dst, name, f)
}

func appendQuoted(dst []byte, f *Field) []byte {
	if f.IsBinary() {
		return append(f.appendBinary(append(dst, '"')), '"')
	}
	return rawjson.AppendString(dst, f.Data)
}

func appendEncoding(dst []byte, name string, f *Field) []byte {
	dst = append(append(append(dst, ',', '"'), name...), `Encoding":"`...)
	return append(append(dst, f.Encoding...), '"')
}

func appendSchema(dst []byte, idName, messageName string, f *Field) []byte {
	if f.SchemaID != 0 {
		dst = strconv.AppendInt(append(dst, idName...), int64(f.SchemaID), 10)
	}
	if f.Message != "" {
		dst = rawjson.AppendString(append(dst, messageName...), []byte(f.Message))
	}
	return dst
}

// borrow gives a string's bytes to code that only reads them. They are never nil.
func borrow(text string) []byte {
	if text == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(text), len(text))
}
