package transfer

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

const longestTopicName = 249

// DafkaRecord is a record as dafka-producer takes it.
type DafkaRecord struct {
	Topic     string                     `json:"topic"`
	Key       json.RawMessage            `json:"key"`
	Value     json.RawMessage            `json:"value"`
	Partition *int32                     `json:"partition"`
	Headers   map[string]json.RawMessage `json:"headers"`
}

// carried are the headers of a request, for tracing and CloudEvents, that go on to its records.
var carried = strings.Fields(`traceparent tracestate x-request-id x-ot-span-context
	x-b3-traceid x-b3-spanid x-b3-parentspanid x-b3-sampled x-b3-flags ce-specversion ce-source ce-time ce-id ce-type`)

// DafkaWrites converts the records of one request.
func DafkaWrites(records []DafkaRecord, request http.Header) ([]Write, error) {
	writes := make([]Write, len(records))
	for i, r := range records {
		if r.Topic == "" || len(r.Topic) > longestTopicName || r.Value == nil || r.Partition != nil && *r.Partition < 0 {
			return nil, problem.New(problem.Invalid, `record %d needs a "topic" and a "value", and its "partition" cannot be negative`, i+1)
		}
		w := Write{Topic: r.Topic, Write: recordjson.Write{Partition: kafkacore.AnyPartition, Value: dafkaField(r.Value)}}
		if r.Key != nil && string(r.Key) != "null" {
			w.Key = recordjson.Field{Data: dafkaField(r.Key).Data, Encoding: recordjson.Text}
		}
		if r.Partition != nil {
			w.Partition = *r.Partition
		}
		for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
			w.Headers = append(w.Headers, kafkacore.Header{Key: name, Value: dafkaField(r.Headers[name]).Data})
		}
		for _, name := range carried {
			if value, name := request.Get(name), strings.Replace(name, "ce-", "ce_", 1); value != "" && r.Headers[name] == nil {
				w.Headers = append(w.Headers, kafkacore.Header{Key: name, Value: []byte(value)})
			}
		}
		writes[i] = w
	}
	return writes, nil
}

// dafkaField takes a string as its text, and any other JSON in compact form.
func dafkaField(raw json.RawMessage) recordjson.Field {
	if raw[0] != '"' {
		return recordjson.Field{Data: rawjson.AppendCompact(nil, raw)}
	}
	text, _ := rawjson.AppendUnescaped([]byte{}, raw[1:len(raw)-1])
	return recordjson.Field{Data: text}
}
