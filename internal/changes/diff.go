package changes

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/diff"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// maxDiffBytes ends a page of large values early.
const maxDiffBytes = 16 << 20

// DiffQuery selects a page of a diff.
type DiffQuery struct {
	// Show is a kind, "repeated", "overwrote" or "all". Empty is all but the unchanged keys.
	Show  string
	After int // the number of rows before the page
	Limit int
	Raw   bool
}

// Diff is a page of keys. Changed keys come first, the likeliest mistakes at
// the top, then the deleted, added, skipped and unchanged ones in their source's order.
type Diff struct {
	Rows []Row `json:"diff"`
	Next int   `json:"next,omitempty,string"`
}

// Row is what a change does to one key.
type Row struct {
	Kind Kind
	Key  format.Field
	// Before and After are the key's copies, the winner first; none where it has no value.
	Before, After []kafkacore.Record
	Fields        []diff.Field // of the winning values
	Headers       []diff.Field
	Repeated      bool
	Overwrote     bool

	view *format.View
}

// Diff returns a page of what the change does, as the caller may see it.
func (s *Service) Diff(ctx context.Context, cluster *clusters.Cluster, c *Change, q DiffQuery) (Diff, error) {
	page := Diff{Rows: []Row{}}
	shown, err := selector(q.Show)
	if err == nil {
		err = c.checkJournal()
	}
	if err != nil {
		return page, err
	}
	var items []item
	passed := 0
	for it, err := range s.index(ctx, c) {
		if err != nil {
			return page, err
		}
		if !shown(it) {
			continue
		}
		if len(items) == q.Limit {
			page.Next = q.After + q.Limit
			break
		}
		if passed++; passed > q.After {
			items = append(items, *it)
		}
	}

	l := newLens(ctx, cluster, c.Topic)
	if q.Raw {
		l.View = cluster.Formats.View(c.Topic, format.Options{Raw: true})
	}
	rows, sizes := make([]Row, len(items)), make([]int, len(items))
	end, size := len(items), 0
	err = s.pick(ctx, c, items, func(i int, e *entry) {
		if i >= end {
			return
		}
		rows[i], sizes[i] = l.row(c, e), len(winningValue(e.before))+len(e.after[0].Value)
		for size += sizes[i]; size > maxDiffBytes && end > 1; {
			end--
			size, rows[end], page.Next = size-sizes[end], Row{}, q.After+end
		}
	})
	page.Rows = rows[:end]
	return page, err
}

func selector(show string) (func(*item) bool, error) {
	for kind := range Unchanged + 1 {
		if show == kind.String() {
			return func(it *item) bool { return it.kind == kind }, nil
		}
	}
	switch show {
	case "":
		return func(it *item) bool { return it.kind != Unchanged }, nil
	case "all":
		return func(*item) bool { return true }, nil
	case "repeated":
		return func(it *item) bool { return it.flags&repeated != 0 }, nil
	case "overwrote":
		return func(it *item) bool { return it.flags&overwrote != 0 }, nil
	}
	return nil, problem.New(problem.Invalid, "show is changed, deleted, added, skipped, unchanged, repeated, overwrote or all, not %q", show)
}

func (l *lens) row(c *Change, e *entry) Row {
	key := bytes.Clone(e.key)
	live := func(copies []kafkacore.Record) (records []kafkacore.Record) {
		for _, r := range copies {
			if !r.Deleted() {
				r = r.Clone()
				r.Topic, r.Key, r.Offset = c.Topic, key, -1
				records = append(records, r)
			}
		}
		return records
	}
	row := Row{
		Kind: e.kind, Key: l.Key(key), Before: live(e.before), After: live(e.after),
		Repeated: e.flags&repeated != 0, Overwrote: e.flags&overwrote != 0, view: l.View,
	}
	row.Fields = diff.Fields(l.json(0, winningValue(row.Before)), l.json(1, winningValue(row.After)))
	if row.Before != nil && row.After != nil {
		row.Headers = diff.Headers(row.Before[0].Headers, row.After[0].Headers)
	} else if row.After != nil {
		row.Headers = diff.Headers(nil, row.After[0].Headers)
	}
	return row
}

// Text returns the winning value of Before or After as a person would type it.
func (r Row) Text(copies []kafkacore.Record) string {
	return r.view.Editable(winningValue(copies)).String()
}

// MarshalJSON gives the winning copies in the shape of records.
func (r Row) MarshalJSON() ([]byte, error) {
	shape := struct {
		Kind        string              `json:"kind"`
		Key         *string             `json:"key"`
		KeyEncoding recordjson.Encoding `json:"keyEncoding,omitempty"`
		Before      json.RawMessage     `json:"before,omitempty"`
		After       json.RawMessage     `json:"after,omitempty"`
		Fields      []diff.Field        `json:"fields,omitempty"`
		Repeated    bool                `json:"repeated,omitempty"`
		Overwrote   bool                `json:"overwrote,omitempty"`
	}{Kind: r.Kind.String(), Repeated: r.Repeated, Overwrote: r.Overwrote}
	if r.Key.Data != nil {
		if shape.Key = new(r.Key.String()); r.Key.Encoding != recordjson.Text {
			shape.KeyEncoding = r.Key.Encoding
		}
	}
	if r.Before != nil {
		shape.Before = r.view.AppendRecord(nil, &r.Before[0])
	}
	if r.After != nil {
		shape.After = r.view.AppendRecord(nil, &r.After[0])
	}
	if r.Before != nil && r.After != nil {
		shape.Fields = r.Fields
	}
	return json.Marshal(shape)
}
