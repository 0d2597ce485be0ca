package kafkacore

import (
	"bytes"
	"iter"
	"runtime"
	"slices"
)

// Get returns a key's record.
func (t *Table) Get(key []byte) (Record, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.state.get(key)
}

// Copies returns a key's live record in each partition, the key's state first.
func (t *Table) Copies(key []byte) (records []Record) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, c := range t.state.copies(make([]keyCopy, 0, 2), key, hashKey(key)) {
		if records = append(records, c.slab.record(t.topic, c.pos)); c.slab.data[c.pos] == entryCurrent {
			records[0], records[len(records)-1] = records[len(records)-1], records[0]
		}
	}
	return records
}

// Contested returns, in order, the keys that live in more than one partition.
func (t *Table) Contested() (keys [][]byte) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.state.contested == 0 {
		return nil
	}
	for p := range t.state.log.partitions {
		t.state.log.partitions[p].walk(0, func(s *slab, pos int, e *entry) bool {
			if s.data[pos] == entryShadowed {
				keys = append(keys, e.key)
			}
			return true
		})
	}
	slices.SortFunc(keys, bytes.Compare)
	return slices.CompactFunc(keys, bytes.Equal)
}

// Len returns the number of live keys.
func (t *Table) Len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.state.keys
}

// ordered runs f under a lock, with the key order built.
func (t *Table) ordered(f func(*state)) {
	t.mu.RLock()
	if t.state.order != nil {
		defer t.mu.RUnlock()
		f(t.state)
		return
	}
	t.mu.RUnlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state.order == nil {
		t.state.buildOrder()
	}
	f(t.state)
}

func (s *state) count(keys KeyRange) (n int) {
	if keys.All() {
		return s.keys
	}
	s.order.each(keys, func(slots []uint32) bool {
		n += len(slots)
		return true
	})
	return n
}

// Page is some records of a table in key order, all from one moment.
type Page struct {
	Records []Record
	Count   int // the keys in the whole range
	Before  int // how many of them precede Records
	// Previous is the `from` of the page before, if Before is not 0.
	Previous []byte
	More     bool   // whether any follow Records
	Cursor   Cursor // that moment; the zero Cursor if the table was not ready
}

// Page returns up to limit records of a range, from the key `from` on. Its
// cost does not grow with the table.
func (t *Table) Page(keys KeyRange, from []byte, limit int) (page Page) {
	t.ordered(func(s *state) {
		page.Count, page.Cursor = s.count(keys), t.cursor()
		if len(from) > 0 {
			page.Before = s.count(keys.Intersect(KeyRange{To: from}))
			skip := max(0, page.Before-limit)
			s.order.each(keys, func(slots []uint32) bool {
				if skip < len(slots) {
					page.Previous = s.keyOf(slots[skip])
				}
				skip -= len(slots)
				return skip >= 0
			})
		}
		page.Records = make([]Record, 0, min(limit, page.Count))
		s.order.each(keys.Intersect(KeyRange{From: from}), func(slots []uint32) bool {
			room := limit - len(page.Records)
			for _, slot := range slots[:min(room, len(slots))] {
				at := s.index.ref(int(slot))
				page.Records = append(page.Records, s.log.slabs[at.slab()].record(t.topic, at.pos()))
			}
			page.More = len(slots) > room
			return !page.More
		})
	})
	return page
}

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
	refs := s.refs[from:min(to, len(s.refs))]
	// Key order is all over memory. Loaded in a loop of their own, the misses overlap.
	var touched byte
	for _, at := range refs {
		data := s.slabs[at.slab()].data
		touched += data[at.pos()+1]
	}
	runtime.KeepAlive(touched)
	for _, at := range refs {
		dst = append(dst, s.slabs[at.slab()].record(s.topic, at.pos()))
	}
	return dst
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
