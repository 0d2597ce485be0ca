package filter_test

import (
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

var view = (*format.Formats)(nil).View("rates", format.Options{})

var records = []kafkacore.Record{
	{Key: []byte("eur"), Offset: 7, Timestamp: 1767225600000, Headers: []kafkacore.Header{{Key: "by", Value: []byte("ops")}},
		Value: []byte(`{"rate":1.25,"id":73314510714175489,"desk":{"city":"Z\u00fcrich"},"tags":["g10","spot"],"on":true,"a-b":1}`)},
	{Key: []byte("jpy"), Partition: 2, Value: []byte(` {"rate":150,"id":73314510714175488,"desk":null,"tags":[],"big":18446744073709551615}`)},
	{Key: []byte("lenient"), Value: []byte(`{rate=0.5, desk={city=Oslo}}`)},
	{Key: []byte("text"), Value: []byte(`see {"rate":9}`)},
	{Key: []byte("string"), Value: []byte(`"{\"rate\":9}"`)},
	{Key: []byte("list"), Value: []byte(`[{"rate":9}]`)},
	{Key: []byte("binary"), Value: []byte{0xff, 1}},
	{Key: []byte("gone")},
	{Value: []byte("5")},
}

func matching(f *filter.Filter) string {
	var keys []string
	for _, r := range records {
		if f.Match(&r) {
			keys = append(keys, view.Key(r.Key).String())
		}
	}
	return strings.Join(keys, ",")
}

func TestExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		`value.rate > 1.1`:                              "eur,jpy",
		`value.rate > 1 && key.startsWith("e")`:         "eur",
		`!(value.rate > 1)`:                             "lenient",
		`value.rate != 150.0`:                           "eur,lenient",
		`value.rate > 100 || key == "text"`:             "jpy,text",
		`value.id == 73314510714175489`:                 "eur",
		`value.id in [73314510714175488]`:               "jpy",
		`value.id + 1 == 73314510714175489`:             "jpy",
		`value.big == 18446744073709551615u`:            "jpy",
		`value.rate * 2 > 2`:                            "eur,jpy",
		`value.rate * 1.5 > 200`:                        "jpy",
		`value.rate / 100 > 1`:                          "jpy",
		`value.desk.city == "Zürich"`:                   "eur",
		`value.desk.city.lower().matches("^os")`:        "lenient",
		`value.desk == null`:                            "jpy",
		`has(value.on)`:                                 "eur",
		`has(value.desk.city)`:                          "eur,lenient",
		`has(value.rate) && !has(value.id)`:             "lenient",
		`value.?on.orValue(false)`:                      "eur",
		`value.on`:                                      "eur",
		`value["a-b"] == 1`:                             "eur",
		`"spot" in value.tags`:                          "eur",
		`value.tags.exists(t, t + "!" == "g10!")`:       "eur",
		`value.tags.filter(t, t != "g10") == ["spot"]`:  "eur",
		`value.exists(value, value.rate == 9)`:          "list",
		`size(value.tags) == 0`:                         "jpy",
		`value[0].rate == 9`:                            "list",
		`value.contains("see")`:                         "text",
		`value == b"\xff\x01"`:                          "binary",
		`value == 5`:                                    "",
		`key.size() < 4`:                                "eur,jpy",
		`deleted`:                                       "gone",
		`headers["by"] == "ops" && headers.by == "ops"`: "eur",
		`partition == 2 || offset == 7`:                 "eur,jpy",
		`timestamp >= 1767225600000`:                    "eur",
		`time > timestamp("2025-12-31T23:00:00Z")`:      "eur",
	} {
		f, err := filter.New(view, "", expression)
		if err != nil {
			t.Errorf("%s: %v", expression, err)
			continue
		}
		var group sync.WaitGroup
		for range 3 {
			group.Go(func() {
				if got := matching(f); got != want {
					t.Errorf("%s matches %q, want %q", expression, got, want)
				}
			})
		}
		group.Wait()
	}
}

func TestMistakes(t *testing.T) {
	for expression, want := range map[string]string{
		`value.rate > 1 && rate < 2`: "column 19: 'rate' is unknown",
		`value.rate = 1`:             "compare with ==, not =\nvalue.rate = 1\n           ^",
		`value.rate >`:               "ends too soon",
		`value.a > 1 and value.b`:    "column 13: 'and' was not expected",
		`key > 5`:                    "> does not work on (string, int)",
		`key.matches("(")`:           "column 13",
		`offset + 1`:                 "not true or false",
		`timestamp > timestamp("2026-01-01T00:00:00Z")`: "compare time with",
		strings.Repeat("(", 4000):                       "filter has a mistake",
		strings.Repeat("true||", 1000) + "true":         "longer than",
	} {
		if _, err := filter.New(view, "", expression); err == nil || problem.Of(err).Kind != problem.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %.300v, want %q", expression, err, want)
		}
	}
}

func TestCostLimit(t *testing.T) {
	r := kafkacore.Record{Value: []byte(`{"n":[` + strings.Repeat("1,", 999) + "1]}")}
	doubling := `["0123456789"]` + strings.Repeat(".map(s, s+s+s+s)", 20) + ".size() > 0"
	for _, expression := range []string{`value.n.all(a, value.n.all(b, value.n.all(c, c == 1)))`, doubling} {
		f, err := filter.New(view, "", expression)
		if err != nil || f.Match(&r) || f.Err() == nil {
			t.Errorf("%.40s was not stopped: %v", expression, err)
		}
	}
	if f, _ := filter.New(view, "", `value.n.all(a, a == 1)`); !f.Match(&r) || f.Err() != nil {
		t.Errorf("one loop was stopped: %v", f.Err())
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{"EUR": "eur", "ZÜRICH": "eur", "oslo": "lenient", "714175488": "jpy", "ops": "", "gone": "gone"} {
		if f, _ := filter.New(view, text, ""); matching(f) != want {
			t.Errorf("%s matches %q, want %q", text, matching(f), want)
		}
	}
	letters := rapid.RuneFrom([]rune("aAbB@`[{ \x00éÉ"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(letters, 1, 3, -1).Draw(t, "text")
		f, _ := filter.New(view, text, "")
		for _, value := range rapid.SliceOfN(rapid.StringOfN(letters, 0, 40, -1), 30, 30).Draw(t, "values") {
			if got := f.Match(&kafkacore.Record{Value: []byte(value)}); got != strings.Contains(strings.ToLower(value), strings.ToLower(text)) {
				t.Fatalf("%q in %q: %v", text, value, got)
			}
		}
	})
}

func FuzzExpression(f *testing.F) {
	f.Add(`value.rate * 2 > 1 && value.tags.exists(t, t.matches("g")) || has(value.desk.city)`)
	f.Fuzz(func(t *testing.T, expression string) {
		compiled, err := filter.New(view, "", expression)
		if err != nil && problem.Of(err).Kind != problem.Invalid {
			t.Fatal(err)
		}
		matching(compiled)
	})
}
