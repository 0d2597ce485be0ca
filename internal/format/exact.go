package format

import (
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// AppendExact appends the record's stored bytes as one line of JSON. Where the
// topic's format would encode text that is written back, they go as base64.
func (v *View) AppendExact(dst []byte, r *kafkacore.Record) []byte {
	if !v.raw && !v.key.binary && !v.value.binary {
		return recordjson.AppendExact(dst, r)
	}
	key := recordjson.Plain(r.Key)
	if v.raw || v.key.binary {
		key.Encoding = recordjson.Base64
	}
	return recordjson.Append(dst, r, key, Field{Data: r.Value, Encoding: recordjson.Base64})
}
