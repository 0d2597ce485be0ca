package kafkacore

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Snapshot is a range of a table at one moment, in key order. It takes 8 bytes
// a key and shares the table's memory. Any number of goroutines may read it.
type Snapshot struct {
	Cursor Cursor // that moment; the zero Cursor if the table was not ready

	topic string
	refs  []ref
	slabs []slabBytes
}

// Snapshot freezes a range of keys. The table goes on changing meanwhile.
func (t *Table) Snapshot(keys KeyRange) *Snapshot {
	snap := &Snapshot{topic: t.topic}
	t.ordered(func(s *state) {
		snap.Cursor, snap.refs, snap.slabs = t.cursor(), make([]ref, 0, s.count(keys)), make([]slabBytes, len(s.log.slabs))
		s.order.each(keys, func(slots []uint32) bool {
			for _, slot := range slots {
				snap.refs = append(snap.refs, s.index.ref(int(slot)))
			}
			return true
		})
		for id, slab := range s.log.slabs {
			if slab != nil {
				snap.slabs[id] = slab.slabBytes
			}
		}
	})
	return snap
}

// Len returns the number of records.
func (s *Snapshot) Len() int { return len(s.refs) }

// Append appends the records from one position in key order up to another, or to the last.
func (s *Snapshot) Append(dst []Record, from, to int) []Record {
	return s.read(dst, s.refs[from:min(to, len(s.refs))])
}

func (s *Snapshot) read(dst []Record, refs []ref) []Record {
	// Loaded in loops of their own, the misses of the processor's cache overlap.
	var touched byte
	for _, at := range refs {
		touched += s.slabs[at.slab()].data[at.pos()+1] // not the kind, which may be changing
	}
	dst = slices.Grow(dst, len(refs))[:len(dst)+len(refs)]
	records := dst[len(dst)-len(refs):]
	for i, at := range refs {
		s.slabs[at.slab()].fill(&records[i], s.topic, at.pos())
	}
	for i := range records {
		if value := records[i].Value; len(value) > 0 {
			touched += value[len(value)/2] + value[len(value)-1]
		}
	}
	runtime.KeepAlive(touched)
	return dst
}

// Filter returns the records that keep accepts. It calls keep on all
// processors and in no order; the pointer is good only for that call.
func (s *Snapshot) Filter(ctx context.Context, keep func(*Record) bool) (*Snapshot, error) {
	const stride = 256
	queue, kept := groupBySlab(len(s.slabs), slices.All(s.refs)), make([]bool, len(s.refs))
	var taken atomic.Int64
	var wg sync.WaitGroup
	for range min(1+len(queue)/stride, runtime.GOMAXPROCS(0)) {
		wg.Go(func() {
			var records []Record
			for from := int(taken.Add(stride) - stride); from < len(queue); from = int(taken.Add(stride) - stride) {
				refs := queue[from:min(from+stride, len(queue))]
				records = s.read(records[:0], refs)
				for i, at := range refs {
					if i%16 == 0 && ctx.Err() != nil {
						return
					}
					if keep(&records[i]) {
						kept[at.tag()] = true
					}
				}
			}
		})
	}
	wg.Wait()
	filtered := &Snapshot{Cursor: s.Cursor, topic: s.topic, slabs: s.slabs}
	for i, at := range s.refs {
		if kept[i] {
			filtered.refs = append(filtered.refs, at)
		}
	}
	return filtered, ctx.Err()
}

// All yields the records in key order.
func (s *Snapshot) All() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		var records []Record
		for from := 0; from < len(s.refs); from += batchRecords {
			records = s.Append(records[:0], from, from+batchRecords)
			for _, r := range records {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// Range yields a Snapshot's records.
func (t *Table) Range(keys KeyRange) iter.Seq[Record] { return t.Snapshot(keys).All() }
