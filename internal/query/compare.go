package query

import (
	"bytes"
	"context"
	"iter"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/diff"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// The kinds of Difference.
const (
	Added   = "added"
	Changed = "changed"
	Deleted = "deleted"
	// Unknown is a key that one state lacks, where that state is not exact.
	Unknown = "unknown"
)

// maxPageBytes ends a page of large values early.
const maxPageBytes = 16 << 20

// Difference is a key whose value or headers differ between two times.
type Difference struct {
	Kind          string
	Key           []byte
	Before, After *kafkacore.Record // nil where the state lacks the key
}

// Comparison is a page of the differences between two states, in key order.
type Comparison struct {
	Differences []Difference
	Counts      map[string]int // by kind, of all pages
	Next        string
	// Each is the Exact of About.
	FromExact, ToExact bool
}

// Compare returns how the selection differs from what it was at an earlier
// time. A key counts if the filter matches it at either time. Kind, unless
// empty, limits the page to one kind.
func Compare(ctx context.Context, c *clusters.Cluster, sel Selection, from time.Time, kind, after string, limit int) (result Comparison, err error) {
	first, err := From(after)
	result.Counts = map[string]int{Added: 0, Changed: 0, Deleted: 0, Unknown: 0}
	switch _, known := result.Counts[kind]; {
	case err != nil:
		return result, err
	case kind != "" && !known:
		return result, problem.New(problem.Invalid, "show is added, changed, deleted or unknown, not %q", kind)
	case from.IsZero():
		return result, problem.New(problem.Invalid, "from must name the earlier time, such as 2026-01-31T09:30:00Z")
	case !sel.At.IsZero() && sel.At.Before(from):
		return result, problem.New(problem.Invalid, "from must not be later than to")
	}
	earlier := sel
	earlier.At = from
	before, was, releaseBefore, err := Freeze(ctx, c, earlier)
	if err != nil {
		return result, err
	}
	defer releaseBefore()
	later, is, releaseLater, err := Freeze(ctx, c, sel)
	if err != nil {
		return result, err
	}
	defer releaseLater()

	result.FromExact, result.ToExact = was.Exact, is.Exact
	size := 0
	keep := func(r *kafkacore.Record) *kafkacore.Record {
		if r == nil {
			return nil
		}
		size += r.Size()
		return new(*r)
	}
	for a, b := range pairs(before, later) {
		d := result.difference(a, b)
		if d.Kind == "" {
			continue
		} else if ctx.Err() != nil {
			return result, ctx.Err()
		}
		if (a == nil || !sel.Filter.Match(a)) && (b == nil || !sel.Filter.Match(b)) {
			continue
		}
		switch result.Counts[d.Kind]++; {
		case result.Next != "", kind != "" && kind != d.Kind, bytes.Compare(d.Key, first) < 0:
		case len(result.Differences) == limit, size >= maxPageBytes:
			result.Next = After(result.Differences[len(result.Differences)-1].Key)
		default:
			d.Before, d.After = keep(a), keep(b)
			result.Differences = append(result.Differences, d)
		}
	}
	return result, sel.Filter.Err()
}

// difference has no kind if there is none.
func (c *Comparison) difference(before, after *kafkacore.Record) Difference {
	switch {
	case before == nil && c.FromExact:
		return Difference{Kind: Added, Key: after.Key}
	case before == nil:
		return Difference{Kind: Unknown, Key: after.Key}
	case after == nil && c.ToExact:
		return Difference{Kind: Deleted, Key: before.Key}
	case after == nil:
		return Difference{Kind: Unknown, Key: before.Key}
	case before.Partition == after.Partition && before.Offset == after.Offset:
	case !bytes.Equal(before.Value, after.Value), len(before.Headers)+len(after.Headers) > 0 && len(diff.Headers(before.Headers, after.Headers)) > 0:
		return Difference{Kind: Changed, Key: after.Key}
	}
	return Difference{}
}

// pairs yields each key's record in two snapshots, or nil for the one that
// lacks it. The pointers are good until the next pair.
func pairs(left, right *kafkacore.Snapshot) iter.Seq2[*kafkacore.Record, *kafkacore.Record] {
	return func(yield func(a, b *kafkacore.Record) bool) {
		nextLeft, nextRight := walk(left), walk(right)
		for a, b := nextLeft(), nextRight(); a != nil || b != nil; {
			x, y := a, b
			if a != nil && b != nil {
				if order := bytes.Compare(a.Key, b.Key); order < 0 {
					y = nil
				} else if order > 0 {
					x = nil
				}
			}
			if !yield(x, y) {
				return
			}
			if x != nil {
				a = nextLeft()
			}
			if y != nil {
				b = nextRight()
			}
		}
	}
}

// walk returns a function that gives a snapshot's next record, and then nil.
func walk(snapshot *kafkacore.Snapshot) func() *kafkacore.Record {
	const width = 1024
	var stride []kafkacore.Record
	i := -1
	return func() *kafkacore.Record {
		if i++; i >= snapshot.Len() {
			return nil
		} else if i%width == 0 {
			stride = snapshot.Append(stride[:0], i, i+width)
		}
		return &stride[i%width]
	}
}
