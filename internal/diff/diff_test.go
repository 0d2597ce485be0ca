package diff_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/internal/diff"
)

func TestFields(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a":1,"b":[1]}`, ` { "b": [ 1 ], "a": 1 }`, ``},
		{`"é"`, `"\u00e9"`, ``},
		{``, `{"a":1}`, ` added >{"a":1}`},
		{`null`, ``, ` removed null>`},
		{`{"rate":1.12}`, `{"rate":11.2}`, `rate changed 1.12>11.2+900%`},
		{`{"rate":-8}`, `{"rate":-9}`, `rate changed -8>-9-12.5%`},
		{`{"rate":1.10}`, `{"rate":1.1}`, `rate changed 1.10>1.1`},
		{`0`, `5`, ` changed 0>5`},
		{`1`, `1e999999999`, ` changed 1>1e999999999`},
		{`{"id":73314510714175489}`, `{"id":73314510714175490}`, `id changed 73314510714175489>73314510714175490+<0.01%`},
		{`{"a":1,"on":true}`, `{"a":"1","on":false}`, `a retyped 1>"1"|on changed true>false`},
		{`{"a":null}`, `{}`, `a removed null>`},
		{`{"a":{}}`, `{"a":[]}`, `a retyped {}>[]`},
		{`{"a":1,"b":2,"c":3}`, `{"d":4,"c":3,"a":1}`, `b removed 2>|d added >4`},
		{`{"a":{"b.c":["x","y"]}}`, `{"a":{"b.c":["z"]}}`, `a["b.c"][0] changed "x">"z"|a["b.c"][1] removed "y">`},
		{`[]`, `[1,2]`, `[0] added >1|[1] added >2`},
	} {
		var got []string
		for _, f := range diff.Fields([]byte(c.before), []byte(c.after)) {
			got = append(got, fmt.Sprintf("%s %s %s>%s%s", f.Path, f.Kind, string(f.Before), string(f.After), f.Move))
		}
		if got := strings.Join(got, "|"); got != c.want {
			t.Errorf("%s to %s:\n got %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}

func TestRankPutsLikelyMistakesFirst(t *testing.T) {
	before := []byte(`{"bid":2,"ask":3,"by":"ops"}`)
	descending := []string{
		`{"bid":"2","ask":3,"by":"ops"}`,
		`{"bid":2,"ask":3}`,
		`{"bid":0,"ask":3,"by":"ops"}`,
		`{"bid":0.002,"ask":3,"by":"ops"}`,
		`{"bid":2,"ask":30,"by":"ops"}`,
		`{"bid":2.1,"ask":3.1,"by":"ops"}`,
		`{"bid":2,"ask":3,"by":"feed"}`,
	}
	for i := 1; i < len(descending); i++ {
		if diff.RankOf(before, []byte(descending[i-1])) <= diff.RankOf(before, []byte(descending[i])) {
			t.Errorf("%s should come before %s", descending[i-1], descending[i])
		}
	}
	if rank := diff.RankOf(before, []byte(descending[2])); rank.Retyped() || rank.LostField() {
		t.Errorf("an endless move reads as another kind of difference: %x", rank)
	}
}

func value(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{rapid.SampledFrom([]any{nil, true, false, 1, 2, "", "x"})}
	if depth > 0 {
		kinds = append(kinds,
			rapid.SliceOfN(value(depth-1), 0, 3).AsAny(),
			rapid.MapOfN(rapid.SampledFrom([]string{"", "a", "b", "a.b"}), value(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestFieldsAreEmptyOnlyForEqualValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := value(2).Draw(t, "a"), value(2).Draw(t, "b")
		before, _ := json.Marshal(a)
		after, _ := json.MarshalIndent(b, "", " ")
		forth, back := diff.Fields(before, after), diff.Fields(after, before)
		if (len(forth) == 0) != reflect.DeepEqual(a, b) || len(forth) != len(back) {
			t.Fatalf("%s and %s: %v one way, %v the other", before, after, forth, back)
		}
	})
}

func FuzzFields(f *testing.F) {
	f.Add([]byte(`{"a":1.5,"b":[1,{"c":null}],"d e":"x"}`), []byte(`{"b":[1,{"c":2e3}],"a":-3}`))
	f.Fuzz(func(t *testing.T, before, after []byte) {
		if !json.Valid(before) || !json.Valid(after) {
			return
		}
		if same := diff.Fields(before, before); len(same) > 0 {
			t.Fatalf("it differs from itself: %+v", same)
		}
		there, back := diff.Fields(before, after), diff.Fields(after, before)
		if _, err := json.Marshal(there); err != nil || (len(there) == 0) != (len(back) == 0) {
			t.Fatalf("%+v one way and %+v the other, %v", there, back, err)
		}
	})
}
