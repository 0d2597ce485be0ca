package kafkacore

import (
	"bytes"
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
