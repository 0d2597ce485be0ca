package logs

import (
	"math"
	"slices"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	// unseen is the edge of a partition of which nothing is known: any record may come next.
	unseen = math.MinInt64
	// maxGrowth is how much wider than the last a window may be.
	maxGrowth = 32
	// leastWindowBytes keeps a window above the size of a fetch, whose excess is thrown away.
	leastWindowBytes = 4 << 20
	// recordOverhead is what a record costs beside its bytes.
	recordOverhead = 128
)

// partition is where a search stands in one partition.
type partition struct {
	id     int
	unread kafkacore.Span
	found  []kafkacore.Record // in the order of the search
	bytes  int                // of found
	edge   int64              // the rank of the farthest record that was read
	width  int64              // of the next window
}

func (p *partition) notBefore(offset int64) { p.unread.From = max(p.unread.From, offset) }
func (p *partition) before(offset int64)    { p.unread.To = min(p.unread.To, offset) }

func (p *partition) take() (r kafkacore.Record) {
	r, p.found[0], p.found = p.found[0], r, p.found[1:]
	p.bytes -= cost(&r)
	return r
}

func cost(r *kafkacore.Record) int { return r.Size() + recordOverhead }

// window is a span of one partition while it is read. Of its matches it keeps
// those that the search meets first. The partition changes only at close.
type window struct {
	kafkacore.Span
	search    *Search
	partition *partition
	room      int

	kept      []kafkacore.Record // by offset
	keptBytes int
	overflows bool
	next      int64
	readBytes int
	edge      int64
	removed   bool
}

func (s *Search) window(p *partition) *window {
	span := p.unread
	if width := min(p.width, span.To-span.From); s.OldestFirst {
		span.To = span.From + width
	} else {
		span.From = span.To - width
	}
	return &window{Span: span, search: s, partition: p, next: span.From, edge: unseen}
}

// add reports whether the window has use for further batches.
func (w *window) add(batch *kafkacore.Batch) bool {
	s, records := w.search, batch.Records
	s.inRound.Add(batch.Next - w.next)
	w.next, w.removed = batch.Next, w.removed || batch.Compacted() || !batch.Lost.Empty()
	if len(records) > 0 && s.OldestFirst {
		w.edge = s.rank(&records[len(records)-1])
	} else if len(records) > 0 && w.edge == unseen {
		w.edge = s.rank(&records[0])
	}
	for i := range records {
		r := &records[i]
		if w.readBytes += cost(r); !s.matches(r) {
			continue
		}
		for len(w.kept) == s.Limit || len(w.kept) > 0 && w.keptBytes+cost(r) > w.room {
			if w.overflows = true; s.OldestFirst {
				return false
			}
			w.keptBytes -= cost(&w.kept[0])
			w.kept[0], w.kept = kafkacore.Record{}, w.kept[1:]
		}
		w.kept, w.keptBytes = append(w.kept, r.Clone()), w.keptBytes+cost(r)
	}
	return true
}

// close moves the partition past the window, and sizes the next one to fill a
// page. Time allows it to be so many times as wide.
func (w *window) close(affordable float64) {
	s, p := w.search, w.partition
	if !s.OldestFirst {
		slices.Reverse(w.kept)
	}
	if w.overflows { // what was not kept is read again
		last := &w.kept[len(w.kept)-1]
		if w.edge = s.rank(last); s.OldestFirst {
			w.To = last.Offset + 1
		} else {
			w.From = last.Offset
		}
	}
	if s.OldestFirst {
		p.notBefore(w.To)
	} else {
		p.before(w.From)
	}
	if w.edge != unseen {
		p.edge = w.edge
	}
	p.found, p.bytes, s.Exact = append(p.found, w.kept...), p.bytes+w.keptBytes, s.Exact && !w.removed

	growth := min(maxGrowth, 2*float64(s.Limit)/float64(len(w.kept)), max(affordable, leastWindowBytes/float64(w.readBytes)))
	if w.overflows {
		growth = 1
	}
	p.width = int64(min(growth*float64(w.To-w.From), 1<<60)) + 1
}
