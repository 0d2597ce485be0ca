package kafkacore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// keptExpiryBytes bounds the keys that a table remembers as removed by retention.
const keptExpiryBytes = 1 << 20

// ErrStale says that a table cannot tell exactly what changed since a cursor. Start over.
var ErrStale = errors.New("the cursor is stale")

// Cursor says how much of a table its holder has. The exported fields are all
// that it takes to Resume, on any table of the topic in any process, provided
// that Whole is true.
type Cursor struct {
	Position
	Starts    uint64    // a digest of the log start offsets
	CurrentAt time.Time // when the holder last had all that was committed

	generation int64
	began      Offsets // while the first pass lasts, where the table stood at its start
	partition  int     // where the next turn starts, so that none starves
}

// Valid reports whether a ready table issued the cursor.
func (c *Cursor) Valid() bool { return c.generation != 0 }

// Whole reports whether the holder has had every key once.
func (c *Cursor) Whole() bool { return c.Valid() && c.began == nil }

// generations numbers the replays of all tables.
var generations atomic.Int64

// history is what a table knows of its past, to judge cursors by.
type history struct {
	generation  int64
	replayedAt  time.Time
	truncatedAt time.Time
	compacted   bool
	starts      uint64
	expiries    []expiry
	expiryBytes int
}

// expiry is one move of a log start, and the entries that it removed.
type expiry struct {
	before, after uint64
	records       []Record
	bytes         int
}

// startDigest is summed over the partitions. A start of 0 adds nothing, so new partitions leave the sum alone.
func startDigest(partition int32, start int64) uint64 {
	return uint64(start) * (0x9e3779b97f4a7c15*uint64(partition+1)>>7*0xbf58476d1ce4e5b9 | 1)
}

func (t *Table) expire(b Batch) {
	h := &t.history
	x := expiry{before: h.starts, bytes: 64}
	h.starts += startDigest(b.Partition, b.Start) - startDigest(b.Partition, t.state.log.partitions[b.Partition].start)
	x.after = h.starts
	t.state.trim(b.Partition, b.Start, func(r Record) {
		if x.bytes += 112 + len(r.Key); x.bytes <= keptExpiryBytes {
			r.Key = bytes.Clone(r.Key)
			x.records = append(x.records, r)
		}
	})
	h.expiries, h.expiryBytes = append(h.expiries, x), h.expiryBytes+x.bytes
	// Records that this table never read may be in a holder's copy all the same.
	unseen := !t.progress.Replayed || !b.Lost.Empty()
	for len(h.expiries) > 0 && (unseen || h.expiryBytes > keptExpiryBytes) {
		h.expiryBytes -= h.expiries[0].bytes
		h.expiries[0], h.expiries = expiry{}, h.expiries[1:]
	}
}

func (t *Table) cursor() Cursor {
	if !t.ready() {
		return Cursor{}
	}
	at := Position{t.progress.TopicID, make(Offsets, len(t.progress.Offsets))}
	for p, next := range t.progress.Offsets {
		at.Offsets[p] = max(0, next)
	}
	return Cursor{Position: at, Starts: t.history.starts, CurrentAt: t.progress.CurrentAt, generation: t.history.generation}
}

// Cursor returns the cursor of a holder who has all that the table has now.
func (t *Table) Cursor() Cursor {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.cursor()
}

// Beginning returns the cursor of a holder who has nothing.
func (t *Table) Beginning() Cursor {
	c := t.Cursor()
	c.began, c.Offsets = c.Offsets, make(Offsets, len(c.Offsets))
	return c
}

// Resume checks a cursor that was stored or came from another process. It
// waits for replay, and for the table to reach the cursor. The error is
// ErrStale where Changes could miss something.
func (t *Table) Resume(ctx context.Context, c Cursor) (Cursor, error) {
	if err := t.Wait(ctx); err != nil {
		return Cursor{}, err
	}
	if now := t.Cursor(); now.TopicID != c.TopicID || !now.Offsets.Covers(c.Offsets) {
		if err := t.Refresh(ctx); err != nil {
			return Cursor{}, err
		}
	}
	t.mu.RLock()
	now, replayedAt, truncatedAt := t.cursor(), t.history.replayedAt, t.history.truncatedAt
	t.mu.RUnlock()
	switch {
	case now.TopicID != c.TopicID:
		return Cursor{}, fmt.Errorf("%w: %w", ErrStale, ErrRecreated)
	case !now.Offsets.Covers(c.Offsets) || c.CurrentAt.Before(truncatedAt):
		return Cursor{}, fmt.Errorf("%w: %w", ErrStale, ErrTruncated)
	case !t.keepsTombstones(ctx, c.CurrentAt, replayedAt):
		return Cursor{}, errTombstonesGone
	}
	c = Cursor{Position: c.Position, Starts: c.Starts, CurrentAt: c.CurrentAt, generation: now.generation}
	t.mu.RLock()
	defer t.mu.RUnlock()
	return c, t.judge(&c)
}

var errTombstonesGone = fmt.Errorf("%w: tombstones may have expired", ErrStale)

// keepsTombstones reports whether a tombstone written at one time was sure to
// be in the log at another. The margin allows for clocks that disagree.
func (t *Table) keepsTombstones(ctx context.Context, written, read time.Time) bool {
	if read.Before(written) {
		return true
	}
	life, err := t.tombstoneLife.get(ctx, time.Now().Add(-checkInterval), func() (time.Duration, error) {
		policy, err := t.cluster.Policy(ctx, t.topic)
		return time.Duration(min(policy.Int("delete.retention.ms"), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond, err
	})
	return err == nil && read.Sub(written) < life/10*9
}

func (t *Table) judge(c *Cursor) error {
	if c.generation != t.history.generation || !t.ready() {
		return cmp.Or(t.refusal(), fmt.Errorf("%w: the topic is being read again", ErrStale))
	}
	if c.Starts != t.history.starts && !slices.ContainsFunc(t.history.expiries, func(x expiry) bool { return x.before == c.Starts }) {
		return fmt.Errorf("%w: records have expired", ErrStale)
	}
	for p := range t.state.log.partitions {
		if max(c.Offsets.At(p), c.began.At(p)) < t.state.log.partitions[p].horizon {
			return errTombstonesGone
		}
	}
	return nil
}

// Change is a key's new state. A tombstone stands for any removal.
type Change struct {
	Record
	// Initial marks what the table held at Beginning and the holder has not had yet.
	Initial bool
}

// Changes appends to dst what a holder of the cursor lacks, about maxBytes of
// it, and moves the cursor. Applied in order to a map, the changes bring it to
// the table's state. A key's intermediate values may be skipped, and a key
// never goes back.
//
// From Beginning this is a snapshot, and from a later cursor a catch-up, so no
// holder needs a queue. The error is ErrStale, or one that Wait would return.
func (t *Table) Changes(dst []Change, c *Cursor, maxBytes int) (changes []Change, more bool, err error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if err := t.judge(c); err != nil {
		return dst, false, err
	}
	s, ends := t.state, t.progress.Offsets
	offsets := make(Offsets, len(ends)) // a new slice: copies of the cursor keep their place
	copy(offsets, c.Offsets)
	c.Offsets = offsets

	// revisit tells the state of a key that lost a copy, unless its turn is still to come.
	revisit := func(removal Record) {
		if current, ok := s.get(removal.Key); !ok {
			dst = append(dst, Change{Record: removal})
		} else if p := int(current.Partition); current.Offset < max(offsets[p], c.began.At(p)) {
			dst = append(dst, Change{Record: current})
			maxBytes -= len(current.Value)
		}
	}
	for _, x := range t.history.expiries {
		if x.before == c.Starts {
			for _, r := range x.records {
				revisit(r)
			}
			c.Starts = x.after
		}
	}
	for range ends {
		p := c.partition % len(ends)
		c.partition = p + 1
		if offsets[p] >= ends[p] {
			continue
		}
		began := c.began.At(p)
		if !s.log.partitions[p].walk(offsets[p], func(slab *slab, pos int, e *entry) bool {
			if kind := slab.data[pos]; kind == entryCurrent {
				dst = append(dst, Change{Record{t.topic, slab.partition, e.offset, e.timestamp, e.key, e.value, unpackHeaders(e.headers)}, e.offset < began})
			} else if e.offset >= began {
				revisit(Record{t.topic, slab.partition, e.offset, e.timestamp, e.key, nil, unpackHeaders(e.headers)})
			}
			offsets[p] = e.offset + 1
			maxBytes -= e.size + 64
			return maxBytes > 0
		}) {
			return dst, true, nil
		}
		offsets[p] = ends[p]
	}
	c.began, c.CurrentAt = nil, t.progress.CurrentAt
	return dst, false, nil
}
