package recordsfile_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// The properties meet the same cases each time, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func each(records []kafkacore.Record) iter.Seq2[kafkacore.Record, error] {
	return func(yield func(kafkacore.Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func put(key, value string) kafkacore.Record {
	return kafkacore.Record{Key: []byte(key), Value: []byte(value)}
}

func sameRecords(a, b []kafkacore.Record) bool {
	return slices.EqualFunc(a, b, func(a, b kafkacore.Record) bool {
		return reflect.DeepEqual([]any{a.Key, a.Value, a.Headers}, []any{b.Key, b.Value, b.Headers})
	})
}

func writeAndRead(t rapid.TB, records []kafkacore.Record, format recordsfile.Format, o options) []kafkacore.Record {
	var file bytes.Buffer
	if err := recordsfile.Write(&file, each(records), recordsfile.WriteOptions{Format: format, Separator: o.Separator}); err != nil {
		t.Fatal(err)
	}
	back, err := readAll(bytes.NewReader(file.Bytes()), o)
	if err != nil {
		t.Fatalf("%v in\n%s", err, &file)
	}
	return back
}

// awkward is text made of what the formats give a meaning to.
var awkward = rapid.Map(rapid.SliceOfN(rapid.SampledFrom(strings.Split("a~key~1~0~.~,~;~ ~\t~\n~\r~#~\\~\"~'~{~}~[~]~=~-~@~é~\u00a0~\ufeff~null~true", "~")), 0, 5),
	func(parts []string) string { return strings.Join(parts, "") })

func TestJSONLinesHoldAnyRecord(t *testing.T) {
	data := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOf(rapid.Byte()), rapid.Map(awkward, func(s string) []byte { return []byte(s) }),
		rapid.SampledFrom([][]byte{[]byte(`{"a": 1.0}`), []byte(" 1"), []byte("{\n}"), []byte(`"\ud800"`)}))
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOf(rapid.Custom(func(t *rapid.T) kafkacore.Record {
			r := kafkacore.Record{Key: data.Draw(t, "key"), Value: data.Draw(t, "value")}
			for range rapid.IntRange(0, 2).Draw(t, "headers") {
				r.Headers = append(r.Headers, kafkacore.Header{Key: awkward.Draw(t, "name"), Value: data.Draw(t, "header")})
			}
			return r
		})).Draw(t, "records")
		if back := writeAndRead(t, records, recordsfile.JSONL, options{}); !sameRecords(back, records) {
			t.Fatalf("got %q", show(back))
		}
	})
}

func TestRecordsAreHeldOrRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		separator := rapid.SampledFrom([]string{",", ";", "\t", "=>"}).Draw(t, "separator")
		var fit []kafkacore.Record
		for range 20 {
			record := put(awkward.Draw(t, "key"), awkward.Draw(t, "value"))
			var file bytes.Buffer
			err := recordsfile.Write(&file, each(append(fit, record)), recordsfile.WriteOptions{Format: recordsfile.Records, Separator: separator})
			if err == nil {
				fit = append(fit, record)
			} else if !errors.Is(err, recordsfile.ErrUnfit) || file.Len() > 0 {
				t.Fatalf("%v after %q", err, &file)
			}
		}
		for _, format := range []recordsfile.Format{recordsfile.Records, recordsfile.Multiline} {
			if back := writeAndRead(t, fit, format, options{Format: format, Separator: separator}); !sameRecords(back, fit) {
				t.Fatalf("%q became %q", show(fit), show(back))
			}
		}
	})
}

func TestUntouchedCSVChangesNothing(t *testing.T) {
	quoted := rapid.Map(awkward, func(s string) string { text, _ := json.Marshal(s); return string(text) })
	field := rapid.OneOf(quoted, rapid.SampledFrom([]string{"-1.50", "73314510714175489", "1.234", "1E+2", "null", "true", `"007"`, `"1,5"`, `[1, {"a":"=b"}]`}))
	usable := awkward.Filter(func(s string) bool { return s != "" && !strings.Contains(s, "\r") })
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(usable, 1, 4, rapid.ID).Draw(t, "names")
		state := map[string]string{}
		var records []kafkacore.Record
		for _, key := range rapid.SliceOfDistinct(usable, rapid.ID).Draw(t, "keys") {
			var members []string
			for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom(names), rapid.ID).Draw(t, "fields") {
				text, _ := json.Marshal(name)
				members = append(members, string(text)+": "+field.Draw(t, "field"))
			}
			state[key] = "{" + strings.Join(members, ", ") + "}"
			records = append(records, put(key, state[key]))
		}
		if back := writeAndRead(t, records, recordsfile.CSV, onTopic(state)); !sameRecords(back, records) {
			t.Fatalf("%q became %q", show(records), show(back))
		}
	})
}

func TestCSVCellsCannotRun(t *testing.T) {
	var file bytes.Buffer
	records := []kafkacore.Record{put("=k", `{"@a":"=1+1","key":-5,"c":" +x"}`), put("b", `{"c":"-5","@a":"\t=x"}`)}
	if err := recordsfile.Write(&file, each(records), recordsfile.WriteOptions{Format: recordsfile.CSV}); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(&file).ReadAll()
	want := [][]string{{"_key", "'@a", "key", "c"}, {"'=k", "'=1+1", "-5", "' +x"}, {"b", "'\t=x", "", "'-5"}}
	if err != nil || !reflect.DeepEqual(rows, want) {
		t.Errorf("got %q, %v", rows, err)
	}
	err = recordsfile.Write(&file, each([]kafkacore.Record{put("a", "{}"), put("b", "5")}), recordsfile.WriteOptions{Format: recordsfile.CSV})
	if !errors.Is(err, recordsfile.ErrUnfit) || !strings.Contains(err.Error(), `"b"`) || file.Len() > 0 {
		t.Errorf("got %v after %q", err, &file)
	}
}
