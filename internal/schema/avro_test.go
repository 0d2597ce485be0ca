package schema_test

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/internal/schema"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

const frame = "\x00\x00\x00\x00\x07"

func compile(t testing.TB, kind, text string, references ...schema.Source) *schema.Schema {
	t.Helper()
	s, err := schema.Compile(7, kind, text, references)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// rewrite returns JSON as it reads after being stored, or why it was refused.
func rewrite(s *schema.Schema, json string) string {
	stored, err := s.Encode([]byte(json), "")
	if err != nil {
		return err.Error()
	}
	f, err := s.Decode(nil, stored)
	if err != nil {
		return err.Error()
	}
	return f.String()
}

const (
	money = `{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`
	tree  = `{"type":"record","name":"Tree","namespace":"n","fields":[{"name":"left","type":["null","Tree"]},
		{"name":"leaf","type":{"type":"record","name":"Leaf","fields":[{"name":"n","type":"long"}]},"default":{"n":1}},
		{"name":"other","type":"Leaf","default":{"n":2}}]}`
	twins = `["null",{"type":"record","name":"A","fields":[{"name":"x","type":"int"}]},{"type":"record","name":"B","fields":[{"name":"x","type":"int"}]}]`
)

func TestAvroTypes(t *testing.T) {
	logical := func(base, name string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name) }
	day := time.Date(1969, 12, 30, 0, 0, 0, 0, time.UTC)
	// Each native value is encoded by the Avro library, and must be those same bytes from the JSON.
	for _, c := range []struct {
		schema, json string
		native       any
	}{
		{`"long"`, "73314510714175489", int64(73314510714175489)},
		{`"boolean"`, "true", true},
		{`"float"`, "0.1", float32(0.1)},
		{`"double"`, "1e+300", 1e300},
		{`"string"`, `"a\"é\n"`, "a\"é\n"},
		{`"bytes"`, `"AP8="`, []byte{0, 255}},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, `"B"`, "B"},
		{`{"type":"map","values":{"type":"array","items":"int"}}`, `{"k":[1,-2]}`, map[string][]int32{"k": {1, -2}}},
		{`{"type":"array","items":"int"}`, `[]`, []int32{}},
		{money, "-0.05", big.NewRat(-5, 100)},
		{money, "733145107141754.80", big.NewRat(73314510714175480, 100)},
		{`{"type":"fixed","name":"F","size":8,"logicalType":"decimal","precision":9,"scale":3}`, "-1.280", big.NewRat(-128, 100)},
		{logical("bytes", "big-decimal"), "12.345", big.NewRat(12345, 1000)},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, `"01000000-0000-0000-0000-0000000000ff"`, [16]byte{0: 1, 15: 255}},
		{logical("int", "date"), `"1969-12-30"`, day},
		{logical("int", "time-millis"), `"01:00:00.250"`, time.Hour + 250*time.Millisecond},
		{logical("long", "timestamp-micros"), `"1969-12-30T00:00:00.000001Z"`, day.Add(time.Microsecond)},
		{logical("long", "local-timestamp-millis"), `"1969-12-30T00:00:00.000"`, day},
		{logical("long", "timestamp-millis"), "9223372036854775807", int64(1<<63 - 1)},
		{`["null","string","long"]`, "5", int64(5)},
		{`["int","long"]`, `{"long":5}`, int64(5)},
		{twins, `{"B":{"x":1}}`, map[string]any{"B": map[string]any{"x": 1}}},
		{twins, `null`, nil},
		{tree, `{"left":{"left":null,"leaf":{"n":1},"other":{"n":2}},"leaf":{"n":1},"other":{"n":2}}`, map[string]any{"left": map[string]any{"left": nil}}},
	} {
		want, err := avro.MustParse(c.schema).AppendEncode([]byte(frame), c.native)
		if err != nil {
			t.Fatalf("%s: %v", c.json, err)
		}
		s := compile(t, "", c.schema)
		if got, err := s.Encode([]byte(c.json), ""); string(got) != string(want) {
			t.Errorf("%s is stored as %x, not %x: %v", c.json, got, want, err)
		}
		if got, err := s.Decode(nil, want); got.String() != c.json {
			t.Errorf("%s reads as %s: %v", c.json, got, err)
		}
	}
}

func TestAvroWritesAreCheckedAndNeverRounded(t *testing.T) {
	const stamp = `{"type":"long","logicalType":"timestamp-millis"}`
	for _, c := range [][3]string{
		{tree, `{}`, `{"left":null,"leaf":{"n":1},"other":{"n":2}}`},
		{tree, `{"lfet":null}`, `n.Tree has no field "lfet"`},
		{tree, `{"left":{"leaf":{}}}`, "left: leaf: n: is missing"},
		{tree, `{"leaf":{"n":"5"}}`, "leaf: n: expected a whole number"},
		{tree, `{"left":null,"left":{}}`, "given twice"},
		{`"int"`, "2147483648", "range of int"},
		{`"float"`, "1e39", "range of float"},
		{`"double"`, `"NaN"`, `"NaN"`},
		{money, "1.5e1", "15.00"},
		{money, "1.005", "at most 2 decimal places"},
		{money, "1e28", "at most 30 digits"},
		{money, "1e999999999", "digits"},
		{stamp, `"2026-01-31T10:30:00+01:00"`, `"2026-01-31T09:30:00.000Z"`},
		{stamp, `"2026-01-31T09:30:00.0001Z"`, "expected a value such as"},
		{`["null","string"]`, `{"string":"Avro's own JSON"}`, `"Avro's own JSON"`},
		{`["null","string"]`, `5`, "expected null or string"},
		{twins, `{"x":1}`, `as in {"A": …}`},
		{`"string"`, `plain`, "must be JSON"},
	} {
		if got := rewrite(compile(t, "", c[0]), c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s gives %s, want %s", c[1], got, c[2])
		}
	}
}

func TestAvroDecimalsKeepTheirDigits(t *testing.T) {
	s := compile(t, "", money)
	rapid.Check(t, func(t *rapid.T) {
		if text := rapid.StringMatching(`-?[1-9][0-9]{0,27}\.[0-9]{2}`).Draw(t, "decimal"); rewrite(s, text) != text {
			t.Fatal(rewrite(s, text))
		}
	})
}

func TestAvroRefusesRunawayValues(t *testing.T) {
	for text, payload := range map[string][]byte{
		`{"type":"array","items":"null"}`: binary.AppendVarint(nil, 1<<60),
		`"string"`:                        binary.AppendVarint(nil, 1<<60),
		`"int"`:                           {2, 2},
		tree:                              []byte(strings.Repeat("\x02", 1<<20)),
	} {
		if _, err := compile(t, "", text).Decode(nil, append([]byte(frame), payload...)); err == nil {
			t.Errorf("%.40s was decoded", text)
		}
	}
}

func FuzzDecode(f *testing.F) {
	schemas := []*schema.Schema{
		compile(f, "", tree), compile(f, "", twins), compile(f, "PROTOBUF", orderProto, moneyProto),
		compile(f, "", `{"type":"map","values":["double","string",{"type":"bytes","logicalType":"big-decimal"},{"type":"int","logicalType":"date"}]}`),
	}
	f.Add([]byte{2, 0, 2, 4, 2, 4})
	f.Add([]byte(`{"left":{},"id":5}`))
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, s := range schemas {
			if field, err := s.Decode(nil, append([]byte(frame), payload...)); err == nil && !rawjson.Valid(field.Data) {
				t.Fatalf("%x reads as %s", payload, field)
			}
			rewrite(s, string(payload))
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(tree, []byte(`{"left":{}}`))
	f.Add(money, []byte("1.25"))
	f.Add(`{"type":"array","items":{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":3}}`, []byte{2, 0, 1, 0})
	f.Add(moneyProto.Text, []byte{0, 8, 1})
	f.Add(`{"properties":{"id":{"$ref":"#"}},"maximum":5}`, []byte(`{"id":6}`))
	f.Fuzz(func(t *testing.T, text string, payload []byte) {
		for _, kind := range []string{"AVRO", "PROTOBUF", "JSON"} {
			s, err := schema.Compile(7, kind, text, nil)
			if err != nil {
				continue
			}
			if field, err := s.Decode(nil, append([]byte(frame), payload...)); err == nil && !rawjson.Valid(field.Data) {
				t.Fatalf("%x reads as %s", payload, field)
			}
			rewrite(s, string(payload))
		}
	})
}
