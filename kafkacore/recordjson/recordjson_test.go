package recordjson_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

func roundTrip(t interface{ Fatalf(string, ...any) }, r kafkacore.Record) {
	line := recordjson.AppendExact(nil, &r)
	if !json.Valid(line) || bytes.ContainsAny(line, "\r\n") {
		t.Fatalf("not one line of JSON: %q", line)
	}
	w, err := new(recordjson.Parser).Parse(line)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	if got, err := w.Record(); err != nil || !reflect.DeepEqual(got, r) {
		t.Fatalf("%s reads as %#v, not %#v: %v", line, got, r, err)
	}
}

func TestExportKeepsEveryByte(t *testing.T) {
	data := rapid.OneOf(
		rapid.Just[[]byte](nil),
		rapid.SliceOf(rapid.Byte()),
		rapid.Map(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
			"null", `"quoted"`, ` {"a":1}`, "{\"a\":1}\n", "{\"a\":\r\n1}", `{"a" : 1.50}`, "{a=1}", "73314510714175489", `"\ud800"`,
		})), func(s string) []byte { return []byte(s) }))
	rapid.Check(t, func(t *rapid.T) {
		r := kafkacore.Record{Partition: 3, Key: data.Draw(t, "key"), Value: data.Draw(t, "value")}
		for range rapid.IntRange(0, 3).Draw(t, "headers") {
			r.Headers = append(r.Headers, kafkacore.Header{Key: string(data.Draw(t, "name")), Value: data.Draw(t, "header")})
		}
		roundTrip(t, r)
	})
}

func TestParseNamesTheFault(t *testing.T) {
	for line, want := range map[string]string{
		`{"key":"a"}`:                                    `needs a "value"`,
		`{"key":"a","value":1,"deleted":true}`:           `has no "value"`,
		`{"key":"a","deleted":"true"}`:                   "true or false",
		`{"key":7,"value":1}`:                            "key: must be a string",
		`{"key":"a","value":1,"value":2}`:                "given twice",
		`{"value":"AA==","valueEncodng":"base64"}`:       `unknown member "valueEncodng"`,
		`{"value":"x","valueEncoding":"rot13"}`:          "unknown encoding",
		`{"value":"*","valueEncoding":"base64"}`:         "base64",
		`{"value":"\ud800","valueEncoding":"text"}`:      "surrogate",
		`{"value":{},"valueEncoding":"avro"}`:            "needs its schema",
		`{"value":3000000000,"valueEncoding":"integer"}`: "32 bits",
		`{"value":1,"partition":-2}`:                     "partition",
		`{"value":1,"headers":{"a":"b"}}`:                "headers: expected",
		`{"value":1,"headers":[{"value":"b"}]}`:          `header's "key"`,
		`{"value":1,}`:                                   "at byte 12",
		`{"value":1}{"value":2}`:                         "at byte 12",
		`{"value":[1`:                                    "unfinished",
		`{"value":` + strings.Repeat("[", 100_000) + "}": "nested more than",
	} {
		w, err := new(recordjson.Parser).Parse([]byte(line))
		if err == nil {
			_, err = w.Record()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %q", line, err, want)
		}
	}
}

func TestNothingIsAllocatedPerRecord(t *testing.T) {
	r := kafkacore.Record{
		Topic: "a-topic-name-too-long-for-a-stack-buffer", Key: []byte("EUR\tUSD"), Value: []byte(`{"rate":1.1232}`),
		Headers: []kafkacore.Header{{Key: "a-header-name-too-long-for-a-stack-buffer", Value: []byte{0xff}}},
	}
	var line []byte
	var parser recordjson.Parser
	allocations := testing.AllocsPerRun(1000, func() {
		line = recordjson.AppendExact(line[:0], &r)
		if _, err := parser.Parse(line); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Fatalf("%v allocations a record", allocations)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"key":"7","keyEncoding":"long","value":"AA==","valueEncoding":"base64","headers":[{"key":"a","value":null}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		roundTrip(t, kafkacore.Record{Key: text, Value: text})
		if _, err := new(recordjson.Parser).Parse(text); err == nil && !json.Valid(text) {
			t.Fatalf("accepted %q", text)
		}
	})
}

func ExampleAppendExact() {
	r := kafkacore.Record{Topic: "rates", Offset: 7, Timestamp: 1767225600000, Key: []byte("EUR/USD"), Value: []byte(`{"rate":1.1230}`)}
	fmt.Printf("%s\n", recordjson.AppendExact(nil, &r))
	r.Value, r.Headers = nil, []kafkacore.Header{{Key: "by", Value: []byte("ops")}}
	fmt.Printf("%s\n", recordjson.AppendExact(nil, &r))
	// Output:
	// {"topic":"rates","partition":0,"offset":7,"timestamp":1767225600000,"key":"EUR/USD","value":{"rate":1.1230}}
	// {"topic":"rates","partition":0,"offset":7,"timestamp":1767225600000,"key":"EUR/USD","deleted":true,"headers":[{"key":"by","value":"ops"}]}
}
