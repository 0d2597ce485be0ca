package codec_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// lenientTexts maps each text to its strict form, or to "" if it is refused.
var lenientTexts = map[string]string{
	`{rate=1.1232}`:                        `{"rate":1.1232}`,
	`{a:1.10; 'b'=>'it\'s "so"', "c"=x-y}`: `{"a":1.10,"b":"it's \"so\"","c":"x-y"}`,
	`[73314510714175489123, -0.0, 1E+400]`: `[73314510714175489123,-0.0,1E+400]`,
	`[007, 1., .5, +1, 1e, 0x1F, NaN]`:     `["007","1.",".5","+1","1e","0x1F","NaN"]`,
	`[TRUE, False, nUll, nulls]`:           `[true,false,null,"nulls"]`,
	`[,1,,]`:                               `[null,1,null,null]`,
	"{a=1 # one\n, /* two */ b=[] // 3\n}": `{"a":1,"b":[]}`,
	"{city=Zürich, say=a\"b, 5={}}":        `{"city":"Zürich","say":"a\"b","5":{}}`,
	"['two\nlines', \"\\u00e9\\\n\"]":      `["two\nlines","\u00e9\n"]`,
	"\ufeff)]}'\n[1]":                      `[1]`,
	`{a=1,}`:                               "",
	`{a=}`:                                 "",
	`{a}`:                                  "",
	`{a=two words}`:                        "",
	`{pair=EUR/USD}`:                       "",
	`{at=12:30}`:                           "",
	`['\q']`:                               "",
	`['open]`:                              "",
	`[1 /* open]`:                          "",
	`[1] # one`:                            "",
	`[1] [2]`:                              "",
	`{a={b=1}`:                             "",
}

func TestLenientJSON(t *testing.T) {
	for text, want := range lenientTexts {
		if got, err := codec.AppendStrictJSON(nil, []byte(text)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %s, %v; want %s", text, got, err, want)
		}
	}
	_, err := codec.AppendStrictJSON(nil, bytes.Repeat([]byte("["), 10_000_000))
	if fault, ok := errors.AsType[*codec.SyntaxError](err); !ok || fault.Offset != rawjson.MaxDepth {
		t.Errorf("endless nesting gives %v", err)
	}
}

func TestEmptyIsNotATombstone(t *testing.T) {
	encrypted, _ := codec.Encrypted(codec.Bytes(), "password", "deadbeef")
	empty, _ := codec.String().Encode("")
	stored, _ := encrypted.Encode(empty)
	if back, err := encrypted.Decode(stored); err != nil || back == nil {
		t.Errorf("an empty value comes back as %#v, %v", back, err)
	}
	if stored, _ := encrypted.Encode(nil); stored != nil {
		t.Error("a tombstone was encrypted")
	}
}

func TestDeckardValues(t *testing.T) {
	for _, c := range [][3]string{
		{"password", "deadbeef", "4b0febebd439db7ca77153cb254520c3e4d61ae38207b4e42b820d311dc3d4e0e2f37ed5ee"},
		{"päss", "12ab", "4b0febebd439db7ca77153cb254520c37bc8579ae665984f1464e9a88e90c2c012480fce57"},
	} {
		encrypted, _ := codec.Encrypted(codec.String(), c[0], c[1])
		stored, _ := hex.DecodeString(c[2])
		if got, err := encrypted.Decode(stored); got != "value" {
			t.Errorf("%s: got %q, %v", c[0], got, err)
		}
		stored[20]++
		for _, damaged := range [][]byte{stored, stored[:20], {}} {
			if _, err := encrypted.Decode(damaged); !errors.Is(err, codec.ErrDecrypt) {
				t.Errorf("%x gives %v", damaged, err)
			}
		}
	}
	if _, err := codec.Encrypted(codec.String(), "password", "pepper"); err == nil || strings.Contains(err.Error(), "pepper") {
		t.Errorf("a salt that is not hex gives %v", err)
	}
}

type sample struct {
	Name  string `json:"name"`
	ID    int64
	Small int8
	Count uint64
	Rate  float64
	Exact json.Number
	Tags  []string
	Next  *sample
	Sizes map[string]int32
	At    time.Time
	Blob  []byte
}

var sampleCodec = codec.JSON[sample]()

func agreesWithEncodingJSON(t *testing.T, text []byte) {
	var want sample
	wantErr := json.Unmarshal(text, &want)
	got, err := sampleCodec.Decode(text)
	if rawjson.Valid(text) && ((err != nil) != (wantErr != nil) || err == nil && !reflect.DeepEqual(got, want)) {
		t.Errorf("%s gives %+v, %v; want %+v, %v", text, got, err, want, wantErr)
	}
}

var jsonTexts = []string{
	`{"name":"M\u00fcller \ud83d\ude00","ID":73314510714175489,"rate":1.5e3,"Exact":1.10,"Tags":["a"],"Next":{"Sizes":{"a":1}},"other":[{}]}`,
	`{"At":"2026-01-31T09:30:00Z","Blob":"AAE=","Tags":null}`, `null`, `[]`, `{"name":5}`, `{"n\u0061me":"x"}`,
	`{"ID":9223372036854775807}`, `{"ID":9223372036854775808}`, `{"ID":-9223372036854775809}`, `{"ID":1.5}`, `{"ID":1e2}`,
	`{"Small":128}`, `{"Count":18446744073709551616}`, `{"Count":-1}`, `{"Rate":1e999}`,
}

func TestJSON(t *testing.T) {
	for _, text := range jsonTexts {
		agreesWithEncodingJSON(t, []byte(text))
	}
	if _, err := sampleCodec.Decode([]byte(`{"name":"a",}`)); err == nil {
		t.Error("broken JSON was decoded")
	}
	if loose, _ := codec.JSON[map[string]any]().Decode([]byte(`{"id":73314510714175489}`)); loose["id"] != json.Number("73314510714175489") {
		t.Errorf("an integer became %#v", loose["id"])
	}
}

func FuzzJSON(f *testing.F) {
	for _, text := range jsonTexts {
		f.Add([]byte(text))
	}
	f.Fuzz(agreesWithEncodingJSON)
}

func FuzzLenientJSON(f *testing.F) {
	for text := range lenientTexts {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		strict, err := codec.AppendStrictJSON(nil, text)
		if err == nil && !rawjson.Valid(strict) || rawjson.Valid(text) && !bytes.Equal(strict, rawjson.AppendCompact(nil, text)) {
			t.Fatalf("%q gives %q, %v", text, strict, err)
		}
	})
}
