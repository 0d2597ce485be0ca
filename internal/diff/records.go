package diff

import (
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// JSON gives a decoded value as Fields takes it: text and binary data become
// strings, and a tombstone is nil.
func JSON(value recordjson.Field) []byte {
	if value.Data == nil || value.IsJSON() {
		return value.Data
	}
	return rawjson.AppendString(nil, []byte(value.String()))
}

// Headers lists how two records' headers differ.
func Headers(before, after []kafkacore.Header) []Field {
	return Fields(headersJSON(before), headersJSON(after))
}

func headersJSON(headers []kafkacore.Header) []byte {
	text := []byte{'{'}
	for i, h := range headers {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(rawjson.AppendString(text, []byte(h.Key)), ':')
		if h.Value == nil {
			text = append(text, "null"...)
		} else {
			text = append(text, JSON(recordjson.Plain(h.Value))...)
		}
	}
	return append(text, '}')
}
