package rawjson_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// agrees holds the package to encoding/json, which differs only in passing bad UTF-8.
func agrees(t interface{ Fatalf(string, ...any) }, text []byte) {
	valid := rawjson.Valid(text)
	if want := json.Valid(text) && utf8.Valid(text); valid != want && len(text) < 2*rawjson.MaxDepth {
		t.Fatalf("Valid(%q) = %v", text, valid)
	}
	var want bytes.Buffer
	if got := rawjson.AppendCompact(nil, text); valid && (json.Compact(&want, text) != nil || !bytes.Equal(got, want.Bytes())) {
		t.Fatalf("AppendCompact(%q) = %q", text, got)
	}
	quoted := rawjson.AppendString(nil, text)
	var read string
	if err := json.Unmarshal(quoted, &read); err != nil || read != string(bytes.Runes(text)) {
		t.Fatalf("AppendString(%q) = %s: %v", text, quoted, err)
	}
	if back, ok := rawjson.AppendUnescaped(nil, quoted[1:len(quoted)-1]); !ok || string(back) != read {
		t.Fatalf("AppendUnescaped(%s) = %q", quoted, back)
	}
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"{", "}", "[", "]", ",", ":", `"`, `"name":`, `"a longer piece of text"`, `\`, `\n`, `\u00e9`, `\ud83d`, `\u12`, "é", "\xff", "\xe2\x82",
		"0", "1", "-", ".", "e", "E", "+", "true", "false", "null", "nul", " ", "\n", "\x00", "\x1f", "\x7f", "1234567",
	})
	frames := [][2]string{{"", ""}, {`"`, `"`}, {`["eight by`, `tes and more"]`}, {`{"a":`, "}"}, {"[1", "]"}}
	rapid.Check(t, func(t *rapid.T) {
		for _, middle := range rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 4), 50, 50).Draw(t, "texts") {
			for _, frame := range frames {
				agrees(t, []byte(frame[0]+strings.Join(middle, "")+frame[1]))
			}
		}
	})
}

func TestDepthLimit(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if !rawjson.Valid(nested(rawjson.MaxDepth)) || rawjson.Valid(nested(rawjson.MaxDepth+1)) || rawjson.Valid(nested(5_000_000)) {
		t.Fatal("the limit is not at MaxDepth")
	}
}

func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add([]byte(`{"rate": [1.5e-3, true, null], "name": "M\u00fcller \ud83d\ude00 é"}`))
	f.Fuzz(func(t *testing.T, text []byte) { agrees(t, text) })
}
