package recordsfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

type options = recordsfile.Options

func readAll(file io.Reader, o options) (records []kafkacore.Record, err error) {
	reader, err := recordsfile.NewReader(file, o)
	if err != nil {
		return nil, err
	}
	err = reader.Each(func(entry *recordsfile.Entry) error {
		records = append(records, entry.Clone())
		return nil
	})
	return records, err
}

// show writes a record as key→value, and a tombstone as key✗.
func show(records []kafkacore.Record) (shown []string) {
	for _, r := range records {
		if r.Deleted() {
			shown = append(shown, string(r.Key)+"✗")
		} else {
			shown = append(shown, fmt.Sprintf("%s→%s", r.Key, r.Value))
		}
	}
	return shown
}

type readCase struct {
	name, file string
	options    options
	want       []string
	refused    []string // what the error must say
}

func (c readCase) run(t *testing.T) {
	for saved, file := range savedForms(c.file) {
		records, err := readAll(iotest.HalfReader(strings.NewReader(file)), c.options)
		if c.refused == nil && (err != nil || !slices.Equal(show(records), c.want)) {
			t.Errorf("%s, %s: got %q, %v; want %q", c.name, saved, show(records), err, c.want)
			return
		}
		for _, text := range c.refused {
			if _, listed := errors.AsType[recordsfile.Errors](err); !listed || !strings.Contains(err.Error(), text) {
				t.Errorf("%s, %s: got %q, %v; want bad lines that say %q", c.name, saved, show(records), err, text)
				return
			}
		}
	}
}

// savedForms returns a text as editors and shells save it.
func savedForms(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		return encoded
	}
	return map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"),
		"no last newline": strings.TrimSuffix(text, "\n"), "blank end": text + "\n \n",
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
	}
}

func TestKeysAndValues(t *testing.T) {
	literal, comma := options{Format: recordsfile.Records}, options{Separator: ","}
	for _, c := range []readCase{
		{name: "one line each", file: "# Rates\nEUR/USD, {rate=1.1232}\n\n  EUR/DKK ,{rate=7.4732}  \n  # Gone\nEUR/ARS,\n",
			want: []string{"EUR/USD→{rate=1.1232}", "EUR/DKK→{rate=7.4732}", "EUR/ARS✗"}},
		{name: "lines are trimmed and joined", file: "EUR/USD, {\n  rate=1.1232\n  # why\n\n}\nEUR/ARS,\n", want: []string{"EUR/USD→{rate=1.1232}", "EUR/ARS✗"}},
		{name: "nesting and strings", file: "a, {  \n b: {c: [1,\n2]}, \"d\": \"}\\\"\", e: '{',\n f: O'Brien /* } */\n}\nb, [1, 2]\nc, [\n1]\n",
			want: []string{`a→{b: {c: [1,2]}, "d": "}\"", e: '{',f: O'Brien /* } */}`, "b→[1, 2]", "c→[1]"}},
		{name: "no quoting, no inline comments", file: "\\#1, \"a\" # b, c\nk\\#2, ünï\n", want: []string{`#1→"a" # b, c`, "k#2→ünï"}},
		{name: "text that starts with a bracket", file: "a, [WARN] it's {late\n", want: []string{"a→[WARN] it's {late"}},
		{name: "semicolons", file: "EUR/USD; {bid=1, ask=2}\n", want: []string{"EUR/USD→{bid=1, ask=2}"}},
		{name: "semicolons, literally", file: "EUR/USD; {bid=1, ask=2}\n", options: literal, want: []string{"EUR/USD→{bid=1, ask=2}"}},
		{name: "semicolons over lines", file: "a;{\nx=1,\ny=2\n}\nb;\n", want: []string{"a→{x=1,y=2}", "b✗"}},
		{name: "tabs", file: "a\t{x=1, y=2}\nb\t\n", want: []string{"a→{x=1, y=2}", "b✗"}},
		{name: "tabs as padding", file: "a\t,\t1\n", want: []string{"a→1"}},
		{name: "a given separator", file: "a,b => c\n", options: options{Separator: "=>"}, want: []string{"a,b→c"}},
		{name: "the other lines settle it", file: "a;b, 1\nc, 2\nd, 3\n", want: []string{"a;b→1", "c→2", "d→3"}},
		{name: "empty rows", file: ",\na, 1\n,,,\n;\n", want: []string{"a→1"}},
		{name: "words are records", file: "key, value\ncolour, red\nlimit, 5\n", want: []string{"key→value", "colour→red", "limit→5"}},
		{name: "JSON keys", file: "{\"id\":1}, {\"a\":1}\n", want: []string{`{"id":1}→{"a":1}`}},
		{name: "open bracket, literally", file: "a, {\nb, }\n", options: literal, want: []string{"a→{", "b→}"}},
		{name: "nothing", file: "# none\n"},

		{name: "wrong separator given", file: "EUR/USD; {bid=1, ask=2}\n", options: options{Format: recordsfile.Records, Separator: ","}, refused: []string{"line 1", `separator=";"`}},
		{name: "one line differs", file: "a, 1\nb, 2\nEUR/USD; {bid=1, ask=2}\nGBP; 1,25\nc, 3\n", refused: []string{"line 3", "line 4"}},
		{name: "other separator", file: "EUR/USD = {bid=1, ask=2}\n", refused: []string{"line 1", "inside brackets"}},
		{name: "decimal commas", file: "EUR/USD;1,1232\nEUR/DKK;7,47\n", refused: []string{"line 1", `separator=","`, `separator=";"`}},
		{name: "settled", file: "EUR/USD;1,1232\n", options: comma, want: []string{"EUR/USD;1→1232"}},
		{name: "every bad line", file: "a, 1\nbad\nb, 2\nworse\n", refused: []string{"line 2: no separator", "line 4: no separator"}},
		{name: "unfinished", file: "a, 1\nb, {\nx=1\n", refused: []string{"line 2", "unfinished", "format=records"}},
		{name: "missing comma", file: "a, {\nx=1\ny=2\n}\n", refused: []string{"line 1", "ends on line 4"}},
		{name: "value on the next line", file: "a,\n{x=1, y=2}\n", refused: []string{"line 2"}},
		{name: "too deep", file: "a, " + strings.Repeat("[", 501) + strings.Repeat("]", 501), refused: []string{"line 1", "500 deep"}},
		{name: "too deep, literally", file: "a, " + strings.Repeat("[", 501), options: literal, refused: []string{"500 deep"}},
		{name: "header or record", file: "pair,rate\nEUR/USD,1.1\nEUR/DKK,7.4\n", refused: []string{"format=csv", "format=records"}},
	} {
		c.run(t)
	}
}

func TestJSONLines(t *testing.T) {
	for _, c := range []readCase{
		{name: "all forms", file: `{"key":"a","value":{"id": 73314510714175489}, "partition":3}` + "\n\n" + `{"key":"b","deleted":true}` + "\n" +
			`{"key":"c","value":"","valueEncoding":"text"}` + "\n" + `{"key":"/w==","keyEncoding":"base64","value":null}` + "\n",
			want: []string{`a→{"id": 73314510714175489}`, "b✗", "c→", "\xff→null"}},
		{name: "as jq prints it", file: "{\n  \"key\": \"a\",\n  \"value\": 1\n}\n{\n  \"key\": \"b\",\n  \"value\": 2\n}\n", want: []string{"a→1", "b→2"}},
		{name: "bad lines", file: "{\"key\":\"a\"\n{\"key\":\"b\",\"value\":1}\n{\"key\":\"c\",\"vaule\":1}\n", refused: []string{"line 1", "line 3", "vaule"}},
		{name: "an array", file: `[{"key":"a","value":1},{"key":"b","value":2}]`, refused: []string{"array"}},
	} {
		c.run(t)
	}
	records, err := readAll(strings.NewReader(`{"key":null,"value":1,"partition":2,"timestamp":5,"headers":[{"key":"by","value":"ops"}]}`), options{})
	if r := records[0]; err != nil || r.Key != nil || r.Partition != kafkacore.AnyPartition || r.Timestamp != 0 || string(r.Headers[0].Value) != "ops" {
		t.Errorf("got %+v, %v", r, err)
	}
}

// endless repeats a text for ever.
type endless []byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat(e, len(p)/len(e)+1)), nil
}

func TestUnreadableFiles(t *testing.T) {
	for want, file := range map[string]io.Reader{
		"line 2: not UTF-8":            strings.NewReader("a, 1\nb, caf\xe9\n"),
		"UTF-16 with a byte order":     strings.NewReader("a\x00,\x001\x00"),
		"Markdown":                     strings.NewReader("```csv\nkey,n\na,1\n```"),
		"workbook":                     strings.NewReader("PK\x03\x04\x14\x00"),
		"line 2: the record is larger": io.MultiReader(strings.NewReader("a, 1\nb, "), endless("x")),
		"line 100: no separator":       endless("x\n"),
		"broken pipe":                  io.MultiReader(strings.NewReader("a, 1\nb, 2"), iotest.ErrReader(errors.New("broken pipe"))),
	} {
		if _, err := readAll(file, options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"a, {\n b='}'\n}\n", "a; {x=1, y=2}\n", `{"key":"a","value":[1]}`, "Title\n\nkey;rate\n\"a\"\"\";1,5\n", "\xff\xfea\x00,\x00", "sep=|\nkey|a\nb|'=1\n",
	} {
		f.Add([]byte(seed), uint8(0))
		f.Add([]byte(seed), uint8(4))
	}
	formats := []recordsfile.Format{recordsfile.Auto, recordsfile.Records, recordsfile.Multiline, recordsfile.JSONL, recordsfile.CSV}
	f.Fuzz(func(t *testing.T, file []byte, format uint8) {
		o := options{Format: formats[int(format)%len(formats)]}
		records, err := readAll(bytes.NewReader(file), o)
		if _, listed := errors.AsType[recordsfile.Errors](err); err != nil && !listed {
			t.Fatalf("an error without a line: %v", err)
		}
		if back := writeAndRead(t, records, recordsfile.JSONL, options{}); !sameRecords(back, records) {
			t.Fatalf("%q became %q", show(records), show(back))
		}
	})
}
