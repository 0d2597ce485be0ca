package views

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

const (
	maxColumns = 40
	cellLength = 200
	// The row of a longer value is fetched, cut short, when it changes.
	longestLiveValue = "16384"
)

// State is one page of a topic's state, or why there is none.
type State struct {
	Topic string
	StateSearch
	After string
	Err   error

	query.StatePage
	View      *format.View
	StreamID  string
	Contested [][]byte // in order
}

// StateSearch is what narrows a state.
type StateSearch struct {
	Prefix, Text, Filter string
	At                   time.Time
}

func (s StateSearch) narrows() bool { return s.Prefix != "" || s.Text != "" || s.Filter != "" }

func (s StateSearch) query(more ...string) []string {
	return append([]string{"prefix", s.Prefix, "q", s.Text, "filter", s.Filter, "at", timeParam(s.At)}, more...)
}

func timeParam(t time.Time) string { return when(!t.IsZero(), t.UTC().Format(time.RFC3339Nano)) }

// URL returns the address of this page of the state.
func (s *State) URL(ctx context.Context) string {
	return TopicURL(ctx, s.Topic, "", s.query("after", s.After)...)
}

// beside returns the address of a page that starts after a position, if there is such a page.
func (s *State) beside(ctx context.Context, exists bool, after string) string {
	return when(exists, TopicURL(ctx, s.Topic, "", s.query("after", after)...))
}

func (s *State) position() string {
	if len(s.Records) == 0 {
		return ""
	}
	return Count(s.Before+1) + "–" + Count(s.Before+len(s.Records)) + " of " + Count(s.Count)
}

// KeyCount says how many keys a state has, or how many of them match.
func KeyCount(page query.StatePage, narrowed bool) string {
	return when(narrowed, Count(page.Count)+" of ") + Plural(page.Status.Keys, "key")
}

// streamURL follows only the keys of this page, so that its traffic does not grow with the topic.
func (s *State) streamURL(ctx context.Context) string {
	from, _ := query.From(s.After) // the page was read with it
	address := APIURL(ctx, "/stream", s.query("topic", s.Topic, "maxValue", longestLiveValue, "keyFromBase64", KeyBase64(from))...)
	if s.Next != "" {
		address += "&keyToBase64=" + url.QueryEscape(KeyBase64(s.Records[len(s.Records)-1].Key))
	}
	return address
}

type snippet struct{ title, code string }

// snippets read the state, under the same search, from outside the console.
func (s *State) snippets(ctx context.Context) []snippet {
	origin, live := FrameOf(ctx).Origin, s.StateSearch
	live.At = time.Time{}
	stream := origin + APIURL(ctx, "/stream", live.query("topic", s.Topic)...)
	const curl = `curl %s-H "Authorization: Bearer $TOKEN" '%s'`
	return []snippet{
		{"A live Map, with tidemark.js", fmt.Sprintf("import { connect } from %q;\n\nconnect(%q, {\n  token: TOKEN,\n  onChange: ({ state }) => console.log(state),\n});",
			origin+URL(ctx, "/static/tidemark.js"), stream)},
		{"A plain EventSource", fmt.Sprintf("const events = new EventSource(%q + TOKEN);\nevents.addEventListener(\"put\", (event) => console.log(JSON.parse(event.data)));", stream+"&token=")},
		{"The stream, with curl", fmt.Sprintf(curl, "-N ", stream)},
		{"The state, with curl", fmt.Sprintf(curl, "", origin+APIURL(ctx, "/topics/"+s.Topic+"/state", s.query()...))},
	}
}

// stateTable is a page of records with their JSON fields as columns.
type stateTable struct {
	columns []stateColumn
	rows    []stateRow
}

type stateColumn struct {
	name    string
	numeric bool // it holds nothing but numbers and nulls
}

type stateRow struct {
	*kafkacore.Record
	key       format.Field
	contested bool
	fields    map[string]stateCell // nil unless the value is an object with members
	whole     stateCell
	problem   error
}

type stateCell struct{ text, kind string }

func (s *State) table() (t stateTable) {
	for i := range s.Records {
		r := &s.Records[i]
		value := s.View.Value(r.Value)
		row := stateRow{Record: r, key: s.View.Key(r.Key), problem: value.Err}
		_, row.contested = slices.BinarySearchFunc(s.Contested, r.Key, slices.Compare)
		if !value.IsJSON() {
			row.whole = stateCell{Excerpt(value, cellLength), "text"}
		} else if parsed := gjson.ParseBytes(value.Data); !parsed.IsObject() || !t.addFields(&row, parsed) {
			row.whole = cellOf(parsed)
		}
		t.rows = append(t.rows, row)
	}
	return t
}

// addFields reports whether any of the object's members has a column.
func (t *stateTable) addFields(row *stateRow, object gjson.Result) bool {
	for name, member := range object.ForEach {
		i := slices.IndexFunc(t.columns, func(c stateColumn) bool { return c.name == name.Str })
		if i < 0 && len(t.columns) == maxColumns {
			continue
		} else if i < 0 {
			i, t.columns = len(t.columns), append(t.columns, stateColumn{name.Str, true})
		}
		if row.fields == nil {
			row.fields = map[string]stateCell{}
		}
		row.fields[name.Str] = cellOf(member)
		t.columns[i].numeric = t.columns[i].numeric && (member.Type == gjson.Number || member.Type == gjson.Null)
	}
	return row.fields != nil
}

func cellOf(value gjson.Result) stateCell {
	if value.Type == gjson.String {
		return stateCell{cut([]byte(value.Str), cellLength), "text"}
	}
	kind := "literal"
	if value.Type == gjson.JSON {
		kind = "nested"
	}
	return stateCell{cut(rawjson.AppendCompact(nil, []byte(strings.TrimSpace(value.Raw))), cellLength), kind}
}

// rowID names a key as a stream does, in a form that an attribute keeps unchanged.
func rowID(key format.Field) string { return url.PathEscape(string(key.Encoding) + ":" + key.String()) }

func rowVersion(r *kafkacore.Record) string { return fmt.Sprint(r.Partition, "@", r.Offset) }
