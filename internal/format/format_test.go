package format_test

import (
	"bytes"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/schema/fixed"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// open returns formats in which each topic is named after how it is set up.
func open(t *testing.T) (*format.Formats, *httptest.Server) {
	const record = `{"type":"record","name":"R","fields":[{"name":"n","type":"long"}`
	registry := httptest.NewServer(fixed.Registry(
		fixed.Version{ID: 1, Subject: "avro-value", Schema: record + `]}`},
		fixed.Version{ID: 2, Subject: "avro-value", Schema: record + `,{"name":"added","type":"int","default":0}]}`},
		fixed.Version{ID: 3, Subject: "avro-key", Schema: `"string"`}))
	t.Cleanup(registry.Close)
	config := format.Config{ProtobufPaths: []string{t.TempDir()}}
	config.Registry.URL = registry.URL
	proto := "\ufeffsyntax = \"proto3\";\r\npackage shop;\r\nmessage Tag { string name = 1; }"
	must(0, os.WriteFile(filepath.Join(config.ProtobufPaths[0], "tag.proto"), []byte(proto), 0o600))
	f := must(format.New(config))
	for _, name := range []format.Format{"json", "text", "long", "integer", "hex"} {
		must(0, f.Configure(string(name), format.TopicConfig{Choice: format.Choice{Key: name, Value: name}}))
	}
	must(0, f.Configure("local", format.TopicConfig{Choice: format.Choice{Value: "protobuf:shop.Tag"}}))
	must(0, f.Configure("s*", format.TopicConfig{Choice: format.Choice{Key: "text"}}))
	must(0, f.Configure("secret", format.TopicConfig{Password: "password", Salt: "deadbeef"}))
	return f, registry
}

func typed(text string) format.Field { return format.Field{Data: []byte(text)} }

func TestReadAndWriteBack(t *testing.T) {
	formats, _ := open(t)
	for _, c := range []struct{ topic, key, value, want string }{
		{"plain", "k", "{\n  \"a\": 1.50\n}", `"key":"k","value":{"a":1.50}}`},
		{"plain", "k", "", `"value":"","valueEncoding":"text"}`},
		{"plain", "k", "null", `"value":null}`},
		{"plain", "k", "{a=1.50}", `"value":{"a":1.50},"valueEncoding":"lenient-json"}`},
		{"plain", "k", "[INFO] up", `"value":"[INFO] up","valueEncoding":"text"}`},
		{"plain", "\xff", "\x00\x00\x00\x00\x00\x00\x00\x07", `"key":"/w==","keyEncoding":"base64","value":"AAAAAAAAAAc=","valueEncoding":"base64"}`},
		{"plain", "k", "\x00\x00\x00\x00\x09", `"valueEncoding":"base64","error":"schema 9 is not in the schema registry"}`},
		{"avro", "\x00\x00\x00\x00\x03\x041\"", "\x00\x00\x00\x00\x01\x0e",
			`"key":"1\"","keyEncoding":"avro","keySchemaId":3,"keyBase64":"AAAAAAMEMSI=","value":{"n":7},"valueEncoding":"avro","schemaId":1}`},
		{"plain", "k", "\x00\x00\x00\x00\x01", `"error":"cannot be read with avro schema 1: the value is cut short"}`},
		{"text", "k", "5", `"value":"5","valueEncoding":"text"}`},
		{"long", "\x00\x00\x00\x00\x00\x00\x01\x00", "12345678", `"key":"256","keyEncoding":"long","keyBase64":"AAAAAAAAAQA=","value":3544952156018063160,"valueEncoding":"long"}`},
		{"integer", "\xff\xff\xff\xfe", "7", `"value":"Nw==","valueEncoding":"base64","error":"an integer has 4 bytes, not 1"}`},
		{"hex", "k", "cafe", `"key":"6b","keyEncoding":"hex","value":"63616665","valueEncoding":"hex"}`},
		{"local", "k", "\x0a\x01a", `"value":{"name":"a"},"valueEncoding":"protobuf","message":"shop.Tag"}`},
	} {
		view := formats.View(c.topic, format.Options{})
		line := view.AppendRecord(nil, &kafkacore.Record{Key: []byte(c.key), Value: []byte(c.value)})
		if !strings.HasSuffix(string(line), c.want) {
			t.Errorf("%q reads as %s, want %s", c.value, line, c.want)
		}
		var current []byte
		if strings.HasPrefix(c.value, "{a=") {
			current = []byte(c.value)
		}
		w := must(new(recordjson.Parser).Parse(line))
		key, value := must(view.EncodeKey(w.Key)), must(view.EncodeValue(w.Value, current))
		if string(key) != c.key || string(value) != c.value && !strings.HasPrefix(c.value, "{\n") {
			t.Errorf("%s is written back as %q, %q", line, key, value)
		}
	}
}

func TestTypedValuesTakeTheTopicsFormat(t *testing.T) {
	formats, _ := open(t)
	const old = "\x00\x00\x00\x00\x01\x0e"
	for _, c := range []struct{ topic, current, text, want string }{
		{"plain", "", "{a=1}", "{a=1}"},
		{"plain", "{a=1}", `{"a":1}`, `{"a":1}`},
		{"avro", "", `{"n":7}`, "\x00\x00\x00\x00\x02\x0e\x00"},
		{"avro", old, `{ "n": 7 }`, old},
		{"avro", old, `{"n":8}`, "\x00\x00\x00\x00\x01\x10"},
		{"avro", old, `{"n":8,"added":1}`, "\x00\x00\x00\x00\x02\x10\x02"},
		{"avro", "", `{"n":1.5}`, "value: does not fit avro schema 2: n: expected a whole number in the range of long"},
		{"avro", "", `seven`, "value: must be JSON to be written with avro schema 2"},
		{"json", "", `{a=1}`, "value: the topic is set to json: this is not JSON"},
		{"integer", "", " -2", "\xff\xff\xff\xfe"},
		{"hex", "", "CA fe", "\xca\xfe"},
		{"local", "", `{"name":"a"}`, "\x0a\x01a"},
	} {
		var current []byte
		if c.current != "" {
			current = []byte(c.current)
		}
		got, err := formats.View(c.topic, format.Options{}).EncodeValue(typed(c.text), current)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != c.want {
			t.Errorf("%s: %s gives %q, want %q", c.topic, c.text, got, c.want)
		}
	}
}

func TestExportsImportUnchangedInEveryFormat(t *testing.T) {
	formats, _ := open(t)
	data := rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 1, 9), rapid.SliceOfN(rapid.SampledFrom([]byte("12ab\n")), 1, 9))
	rapid.Check(t, func(t *rapid.T) {
		r := kafkacore.Record{Key: data.Draw(t, "key"), Value: data.Draw(t, "value")}
		for _, topic := range []string{"plain", "text", "long", "integer", "hex", "local"} {
			view := formats.View(topic, format.Options{})
			w := must(new(recordjson.Parser).Parse(view.AppendExact(nil, &r)))
			if !bytes.Equal(must(view.EncodeKey(w.Key)), r.Key) || !bytes.Equal(must(view.EncodeValue(w.Value, nil)), r.Value) {
				t.Fatalf("changed in %s", topic)
			}
		}
	})
}

func TestWhileTheRegistryIsDown(t *testing.T) {
	formats, registry := open(t)
	registry.Close()
	view := formats.View("avro", format.Options{})
	if f := view.Value([]byte("\x00\x00\x00\x00\x01\x0e")); f.String() != "AAAAAAEO" || f.Err == nil {
		t.Errorf("read %s, %v", f, f.Err)
	}
	if _, err := view.EncodeValue(typed(`{"n":1}`), nil); problem.Of(err).Kind != problem.Unavailable {
		t.Errorf("JSON could have gone into an Avro topic: %v", err)
	}
	must(formats.View("json", format.Options{}).EncodeValue(typed(`{"n":1}`), nil))
	must(formats.View("plain", format.Options{}).EncodeValue(typed(`{"n":1}`), []byte(`{"n":0}`)))
}

func TestOnlyTheRightToDecryptReachesClearText(t *testing.T) {
	formats, _ := open(t)
	admin, editor := formats.View("secret", format.Options{Decrypt: true}), formats.View("secret", format.Options{})
	const text = `{"pin":"4711-4711"}`
	r := kafkacore.Record{Key: []byte("k"), Value: must(admin.EncodeValue(typed(text), nil))}
	if admin.ID() == editor.ID() || admin.Value(r.Value).String() != text {
		t.Fatal("the admin has no view of its own")
	}
	raw := formats.View("secret", format.Options{Decrypt: true, Raw: true})
	for _, shown := range [][]byte{r.Value, editor.AppendRecord(nil, &r), raw.AppendRecord(nil, &r), admin.AppendExact(nil, &r), editor.Editable(r.Value).Data} {
		if bytes.Contains(shown, []byte("4711-")) {
			t.Errorf("clear text in %s", shown)
		}
	}
	for _, search := range [][2]string{{"4711-", ""}, {"", `value.pin.startsWith("4")`}} {
		if !must(filter.New(admin, search[0], search[1])).Match(&r) || must(filter.New(editor, search[0], search[1])).Match(&r) {
			t.Errorf("%q does not follow the right", search)
		}
	}
	// A right guess and a wrong one must look the same.
	for _, guess := range []format.Field{typed(text), typed("1"), {Data: []byte(text), Encoding: recordjson.Base64}} {
		if _, err := editor.EncodeValue(guess, r.Value); problem.Of(err).Kind != problem.Forbidden {
			t.Errorf("the editor's write gives %v", err)
		}
	}
	exported := format.Field{Data: r.Value, Encoding: recordjson.Base64}
	for _, same := range [][]byte{must(admin.EncodeValue(typed(text), r.Value)), must(admin.EncodeValue(exported, nil)), must(editor.EncodeValue(exported, nil))} {
		if !bytes.Equal(same, r.Value) {
			t.Error("an unchanged value was encrypted anew")
		}
	}
}

func TestChoicesReachOtherReplicas(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		one, _ := open(t)
		other, _ := open(t)
		must(0, one.Choose(t.Context(), db, "main", "plain", format.Choice{Key: "long"}))
		must(0, one.Choose(t.Context(), db, "main", "plain", format.Choice{Value: "hex"}))
		must(0, one.Choose(t.Context(), db, "second", "plain", format.Choice{Value: "text"}))
		must(0, other.Load(t.Context(), db, "main"))
		if got := other.Settings("plain").Choice; got != (format.Choice{Key: "long", Value: "hex"}) {
			t.Errorf("got %v", got)
		}
		for choice, want := range map[format.Format]problem.Kind{"xml": problem.Invalid, "protobuf:Tag": problem.Invalid, "text": problem.Conflict} {
			if err := one.Choose(t.Context(), db, "main", "long", format.Choice{Key: choice}); problem.Of(err).Kind != want {
				t.Errorf("%s gives %v", choice, err)
			}
		}
	})
}
