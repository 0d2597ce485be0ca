package recordsfile_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// onTopic returns the options for CSV on a topic with these values.
func onTopic(state map[string]string) options {
	o := options{Format: recordsfile.CSV}
	o.Sample = func(yield func([]byte) bool) {
		for _, value := range state {
			if !yield([]byte(value)) {
				return
			}
		}
	}
	o.Current = func(key []byte) []byte { return []byte(state[string(key)]) }
	return o
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	want := []string{`EUR/USD→{"rate":1.1230,"desk":"FX, spot"}`, `EUR/DKK→{"rate":-7.5}`}
	for name, file := range map[string]string{
		"clean":               "pair,rate,desk\nEUR/USD,1.1230,\"FX, spot\"\nEUR/DKK,-7.5,\n",
		"spaces":              "pair , rate , desk\n EUR/USD , 1.1230 , \"FX, spot\" \nEUR/DKK, -7.5, \n",
		"all quoted":          "\"pair\",\"rate\",\"desk\"\n\"EUR/USD\",\"1.1230\",\"FX, spot\"\n\"EUR/DKK\",\"-7.5\",\"\"\n",
		"tabs":                "pair\trate\tdesk\nEUR/USD\t1.1230\tFX, spot\nEUR/DKK\t-7.5\t\n",
		"decimal comma":       "pair;rate;desk\nEUR/USD;1,1230;FX, spot\nEUR/DKK;−7,5;\n",
		"Excel's hint":        "sep=;\npair;rate;desk\nEUR/USD;1.1230;FX, spot\nEUR/DKK;-7.5;\n",
		"title":               "Rates for May\npair,rate,desk\nEUR/USD,1.1230,\"FX, spot\"\nEUR/DKK,-7.5,\n",
		"titles with cells":   "Rates,,\nExported:,today,\n,,\npair,rate,desk\nEUR/USD,1.1230,\"FX, spot\"\nEUR/DKK,-7.5,\n",
		"title with a comma":  "Rates, May\n\npair;rate;desk\nEUR/USD;1.1230;FX, spot\nEUR/DKK;-7.5;\n",
		"empty rows, columns": "\n,pair,rate,desk,\n,,,,\n,EUR/USD,1.1230,\"FX, spot\",\n\n,EUR/DKK,-7.5,,\n",
		"comments":            "# by ops, today\npair,rate,desk\nEUR/USD,1.1230,\"FX, spot\"\n# next, DKK\nEUR/DKK,-7.5,\n",
		"two files joined":    "pair,rate,desk\nEUR/USD,1.1230,\"FX, spot\"\n\ufeffpair,rate,desk\nEUR/DKK,-7.5,\n",
	} {
		readCase{name: name, file: file, options: options{Name: "rates.CSV"}, want: want}.run(t)
	}
}

func TestCSVColumns(t *testing.T) {
	csv := options{Format: recordsfile.CSV}
	typed := func(list string) options {
		types, err := recordsfile.ParseTypes(list)
		if err != nil {
			t.Fatal(err)
		}
		return options{Types: types}
	}
	retyped := onTopic(map[string]string{"a": `{"n":"5"}`})
	retyped.Types = typed("n:number").Types
	for _, c := range []readCase{
		{name: "types from the cells", file: "key,id,zip,on,tags,tel\na,73314510714175489,007,TRUE,\"[1, 2]\",+4512345678\nb,1e3,12,false,,+4587654321\n",
			want: []string{`a→{"id":73314510714175489,"zip":"007","on":true,"tags":[1,2],"tel":"+4512345678"}`, `b→{"id":1e3,"zip":"12","on":false,"tel":"+4587654321"}`}},
		{name: "types from the topic", file: "key,code,n\nb,12,5\n", options: onTopic(map[string]string{"a": `{code="x", n=1}`}), want: []string{`b→{"code":"12","n":5}`}},
		{name: "given types", file: "key,\"a,b\",c\nx,1,\"2,5\"\n", options: typed("a,b:text, c:decimal-comma"), want: []string{`x→{"a,b":"1","c":2.5}`}},
		{name: "a given type converts", file: "key,n\na,5\n", options: retyped, want: []string{`a→{"n":5}`}},
		{name: "an edit keeps the other fields", file: "key,n,s,z,e\na,2,7,,\nb,1,x,,\n",
			options: onTopic(map[string]string{"a": `{"n":1,"s":"7","z":null,"e":""}`, "b": `{ s = x, n = 1 }`, "c": `{"s":7}`}),
			want:    []string{`a→{"n":2,"s":"7","z":null,"e":""}`, `b→{ s = x, n = 1 }`}},
		{name: "key column", file: "name,id\nx,7\n", options: options{KeyColumn: "ID"}, want: []string{`7→{"name":"x"}`}},
		{name: "the column named key", file: "name,key\nx,7\n", options: csv, want: []string{`7→{"name":"x"}`}},
		{name: "quotes and lines", file: "key,a\n#f00,\" x\n\"\"y\"\"\"\nb,5\" pipe\n", options: csv, want: []string{`#f00→{"a":" x\n\"y\""}`, `b→{"a":"5\" pipe"}`}},
		{name: "guarded formulas", file: "key,a\n'=k,'=1+1\nb,'tis\n", options: csv, want: []string{`=k→{"a":"=1+1"}`, `b→{"a":"'tis"}`}},
		{name: "grouped", file: "key,n\na,\"1,234.50\"\nb,+.5\nc,1 000\n", options: csv, want: []string{`a→{"n":1234.50}`, `b→{"n":0.5}`, `c→{"n":1000}`}},
		{name: "grouped, decimal comma", file: "key;n\na;1.234,5\nb;1,250\n", options: csv, want: []string{`a→{"n":1234.5}`, `b→{"n":1.250}`}},
		{name: "another cell shows the grouping", file: "key;n;m\na;1,250,000;2\nb;4,300;1\n", options: csv, want: []string{`a→{"n":1250000,"m":2}`, `b→{"n":4300,"m":1}`}},
		{name: "another cell shows the grouping by points", file: "key;n\na;1.250.000\nb;4.300\n", options: csv, want: []string{`a→{"n":1250000}`, `b→{"n":4300}`}},
		{name: "the type settles the grouping", file: "key;n;m\na;4,300;4.300\n", options: typed("n:number,m:decimal-comma"), want: []string{`a→{"n":4300,"m":4300}`}},
		{name: "addresses", file: "key;ip;n\na;192.168.100.200;1.5\n", options: csv, want: []string{`a→{"ip":"192.168.100.200","n":1.5}`}},
		{name: "one code among numbers", file: "key,n\na,1\nb,2\nc,3\nd,007\n", options: csv, want: []string{`a→{"n":"1"}`, `b→{"n":"2"}`, `c→{"n":"3"}`, `d→{"n":"007"}`}},
		{name: "years as names", file: "key,2025,2026\na,1,2\n", options: csv, want: []string{`a→{"2025":1,"2026":2}`}},

		{name: "thousands or not", file: "key;n\na;1,234\n", options: csv, refused: []string{"line 2", "1,234", "ambiguous", "decimal-comma"}},
		{name: "thousands or not, among decimal commas", file: "key;n;m\na;1,5;1.234\n", options: csv, refused: []string{"1.234", "ambiguous"}},
		{name: "quoted decimal comma", file: "key,n\na,\"1,5\"\n", options: csv, refused: []string{"line 2", "decimal-comma"}},
		{name: "bare decimal comma", file: "key,n,note\na,1,5,\n", options: csv, refused: []string{"line 2", "4 cells", "decimal comma"}},
		{name: "a gap among numbers", file: "key,n\na,1\nb,N/A\nc,$5\n", options: csv, refused: []string{"line 3", "line 4", `types="n:text"`}},
		{name: "a slip among numbers", file: "key,n\na,1.5\nb,about 2\nc,3\nd,4\n", options: csv, refused: []string{"line 3", "about 2", `types="n:text"`}},
		{name: "full-width digits", file: "key,n\na,1\nb,１２\n", options: csv, refused: []string{"line 3", "not a number"}},
		{name: "the topic has numbers", file: "key,n\nb,007\n", options: onTopic(map[string]string{"a": `{"n":1}`}), refused: []string{"007", "not a number"}},
		{name: "bad rows", file: "key,a,b\nx,1\n,1,2\ny,\"1\"2,3\nz,\"1,2\n", options: csv, refused: []string{"line 2: 2 cells", "line 3: the key", "line 4", "line 5: a cell's opening quote"}},
		{name: "no header", file: "a,1\nb,2\n", options: csv, refused: []string{"line 1", "header", "format=records"}},
		{name: "records in a .csv", file: "a, {x=1, y=2}\nb, {x=1, y=2}\n", options: options{Name: "a.csv"}, refused: []string{"format=records"}},
		{name: "one column", file: "a\nb\n", options: csv, refused: []string{"separator"}},
		{name: "twice", file: "key,a,a\nx,1,2\n", options: csv, refused: []string{"two columns"}},
		{name: "no such key column", file: "a,b\nx,1\n", options: options{KeyColumn: "c"}, refused: []string{`"c"`}},
		{name: "no such typed column", file: "a,b\nx,1\n", options: typed("c:text"), refused: []string{`"c"`}},
		{name: "too wide", file: "key" + strings.Repeat(",a", 1000) + "\n", options: csv, refused: []string{"1000 columns"}},
	} {
		c.run(t)
	}
}

func TestWhatSpreadsheetsDoIsNotPublishedUnseen(t *testing.T) {
	csv, literal := options{Format: recordsfile.CSV}, options{Format: recordsfile.Records}
	topic := onTopic(map[string]string{"a": `{"id":73314510714175489,"zip":"007"}`, "total": `{"id":1}`})
	meant, picked := topic, topic
	meant.Types, picked.KeyColumn = map[string]recordsfile.ColumnType{"id": recordsfile.Number, "zip": recordsfile.Text}, "zip"
	for _, c := range []readCase{
		{name: "six digits", file: "key,id,zip\na,7.33145E+16,007\n", options: topic, refused: []string{"line 2", "73314510714175489", `types="id:number"`}},
		{name: "fifteen digits", file: "key,id,zip\na,73314510714175400,007\n", options: topic, refused: []string{"line 2", "spreadsheet"}},
		{name: "no zeros", file: "key,id,zip\na,73314510714175489,7\n", options: topic, refused: []string{"line 2", `"007"`}},
		{name: "edits", file: "key,id,zip\na,73314510714175488,8\n", options: topic, want: []string{`a→{"id":73314510714175488,"zip":"8"}`}},
		{name: "meant", file: "key,id,zip\na,7.33145E+16,7\n", options: meant, want: []string{`a→{"id":7.33145E+16,"zip":"7"}`}},
		{name: "rounded key", file: "key,n\n4.00638E+12,1\n", options: csv, refused: []string{"line 2", "rounded"}},

		{name: "total", file: "key;n\na;1,5\nb;2\nTotal;3,5\n;\n", options: csv, refused: []string{"line 4", "sums up"}},
		{name: "no sum", file: "key,n\na,1\nb,2\ntotal,7\n", options: csv, want: []string{`a→{"n":1}`, `b→{"n":2}`, `total→{"n":7}`}},
		{name: "the topic's total", file: "key,id\nb,1\nc,2\ntotal,3\n", options: topic, want: []string{`b→{"id":1}`, `c→{"id":2}`, `total→{"id":3}`}},

		{name: "another case", file: "key,ID\na,1\n", options: topic, refused: []string{"line 1", `"id"`, `types="ID:number"`}},
		{name: "columns moved", file: "zip,name\n8000,a\n", options: topic, refused: []string{"line 1", `"name"`, "keyColumn"}},
		{name: "columns picked", file: "zip,name\n8000,a\n", options: picked, want: []string{`8000→{"name":"a"}`}},

		{name: "JSON in a cell", file: `a,"{""rate"":1}"` + "\n", refused: []string{"line 1", "format=csv", "format=records"}},
		{name: "quoted cells", file: `"a","1"` + "\n", refused: []string{"line 1", "spreadsheet"}},
		{name: "empty cells", file: "a,1,\nb,2,\n", refused: []string{"line 1", "line 2"}},
		{name: "as they are", file: `"a","1"` + "\nb,2,\n", options: literal, want: []string{`"a"→"1"`, "b→2,"}},
		{name: "typed by hand", file: `"a", "1"` + "\nb, 2,\nc,\"x\"\n", want: []string{`"a"→"1"`, "b→2,", `c→"x"`}},
	} {
		c.run(t)
	}
}

func TestCSVSaysHowItReads(t *testing.T) {
	reader, err := recordsfile.NewReader(strings.NewReader("rate;key;zip\n1,5;a;007\n"), options{})
	if err != nil {
		t.Fatal(err)
	}
	want := []recordsfile.Column{{Name: "rate", Type: recordsfile.DecimalComma}, {Name: "key", Type: recordsfile.Text, Key: true}, {Name: "zip", Type: recordsfile.Text}}
	if reader.Format() != recordsfile.CSV || reader.Separator() != ";" || !slices.Equal(reader.Columns(), want) {
		t.Errorf("got %s, %q, %v", reader.Format(), reader.Separator(), reader.Columns())
	}
	if types, err := recordsfile.ParseTypes("a:float"); err == nil {
		t.Errorf("took %v", slices.Collect(maps.Values(types)))
	}
}
