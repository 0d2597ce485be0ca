package query

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"sort"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// StatePage is some of the selected records, in key order.
type StatePage struct {
	About
	Records []kafkacore.Record
	Count   int    // all that the selection matches
	Next    string // the `after` of the next page; empty on the last
	Before  int    // how many records precede this page
	// Previous is the `after` of the page before, if Before is not 0. It is empty for the first.
	Previous string
	Cursor   kafkacore.Cursor
}

// After returns the `after` that starts a page behind key.
func After(key []byte) string { return base64.RawURLEncoding.EncodeToString(kafkacore.KeyAfter(key)) }

// From returns the least key that the page after `after` can hold.
func From(after string) ([]byte, error) {
	from, err := base64.RawURLEncoding.DecodeString(after)
	if err != nil {
		return nil, problem.New(problem.Invalid, "after must be the next of an earlier answer")
	}
	return from, nil
}

// State returns one page of the selection, never from a partial state.
func State(ctx context.Context, c *clusters.Cluster, sel Selection, after string, limit int) (StatePage, error) {
	from, err := From(after)
	if err != nil {
		return StatePage{}, err
	}
	var page kafkacore.Page
	var result StatePage
	if sel.Filter != nil {
		matches, err := Select(ctx, c, sel)
		if err != nil {
			return StatePage{}, err
		}
		page, result.About = matches.page(from, limit), matches.About
	} else {
		table, release, err := Open(ctx, c, sel)
		if err != nil {
			return StatePage{}, err
		}
		defer release()
		if page, result.About = table.Page(sel.Keys, from, limit), about(table, sel); !page.Cursor.Valid() {
			return StatePage{}, replaying(result.Status)
		}
	}
	if result.Records, result.Count, result.Cursor = page.Records, page.Count, page.Cursor; page.More {
		result.Next = After(page.Records[len(page.Records)-1].Key)
	}
	if result.Before = page.Before; page.Before > limit {
		result.Previous = base64.RawURLEncoding.EncodeToString(page.Previous)
	}
	return result, nil
}

// Matches is all records of a selection at one moment, in key order. Any
// number of goroutines may read it.
type Matches struct {
	About
	*kafkacore.Snapshot
}

// Select returns every record that the selection matches.
func Select(ctx context.Context, c *clusters.Cluster, sel Selection) (*Matches, error) {
	snapshot, about, release, err := Freeze(ctx, c, sel)
	if err != nil {
		return nil, err
	}
	defer release()
	matches, err := Match(ctx, snapshot, sel.Filter)
	return &Matches{about, matches}, err
}

// Freeze returns the selection's keys at one moment, unfiltered. Call release when done.
func Freeze(ctx context.Context, c *clusters.Cluster, sel Selection) (snapshot *kafkacore.Snapshot, _ About, release func(), err error) {
	table, release, err := Open(ctx, c, sel)
	if err != nil {
		return nil, About{}, nil, err
	}
	if snapshot = table.Snapshot(sel.Keys); !snapshot.Cursor.Valid() {
		defer release()
		return nil, About{}, nil, replaying(table.Status())
	}
	return snapshot, about(table, sel), release, nil
}

// Match returns the part of a snapshot that passes a filter.
func Match(ctx context.Context, snapshot *kafkacore.Snapshot, f *filter.Filter) (*kafkacore.Snapshot, error) {
	if f == nil {
		return snapshot, nil
	}
	matches, err := snapshot.Filter(ctx, f.Match)
	return matches, cmp.Or(f.Err(), err)
}

func (m *Matches) page(from []byte, limit int) kafkacore.Page {
	first := sort.Search(m.Len(), func(i int) bool { return bytes.Compare(m.Append(nil, i, i+1)[0].Key, from) >= 0 })
	page := kafkacore.Page{Records: m.Append(nil, first, first+limit), Count: m.Len(), Before: first, More: first+limit < m.Len(), Cursor: m.Cursor}
	if first > limit {
		page.Previous = m.Append(nil, first-limit, first-limit+1)[0].Key
	}
	return page
}
