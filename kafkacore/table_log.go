package kafkacore

import (
	"bytes"
	"slices"
	"sort"
)

const (
	slabOverhead = 112 // the struct, and the pointers to it
	// keptTombstoneBytes, plus a sixteenth of the live bytes, bounds the tombstones that a table keeps.
	keptTombstoneBytes = 4 << 20
)

// entryLog is a compacted log in memory: each partition's entries in offset
// order. Bytes are never overwritten. Dead space is reclaimed by copying a
// slab's survivors to new memory, so records that were handed out stay whole.
type entryLog struct {
	slabs      []*slab // by id
	freeIDs    []int
	emptied    []*slab
	partitions []partitionLog
	made       int64 // slabs so far
	hand       int   // the id that reclaim looks at next

	reserved, used, dead, tombstones int // bytes
}

type partitionLog struct {
	slabs []*slab
	start int64
	// horizon is past each tombstone that was dropped. A cursor before it has missed one.
	horizon int64
	keyless []Span
}

func (l *entryLog) live() int { return l.used - l.dead - l.tombstones }

func (l *entryLog) kind(r ref) *byte { return &l.slabs[r.slab()].data[r.pos()] }

func (l *entryLog) read(r ref, e *entry) *slab {
	s := l.slabs[r.slab()]
	s.read(r.pos(), e)
	return s
}

func (l *entryLog) key(r ref) []byte {
	var e entry
	l.read(r, &e)
	return e.key
}

func (l *entryLog) append(partition int32, kind byte, e *entry) ref {
	p := &l.partitions[partition]
	need := e.maxSize()
	var s *slab
	if n := len(p.slabs); n > 0 {
		s = p.slabs[n-1]
	}
	switch {
	case s == nil:
		s = l.open(partition, e, need) // many partitions hold little, so the first slab grows by steps
	case len(s.data)+need > slabSize:
		if cap(s.data)-len(s.data) > len(s.data)/16 {
			l.resize(s, len(s.data))
		}
		s = l.open(partition, e, max(need, min(slabSize, len(p.slabs)*slabSize/8)))
	case len(s.data)+need > cap(s.data):
		l.resize(s, min(slabSize, 2*len(s.data)+need))
	}
	at, size := s.add(kind, e)
	if l.used += size; kind == entryTombstone {
		l.tombstones += size
	}
	return at
}

func (l *entryLog) open(partition int32, first *entry, size int) *slab {
	l.made++
	s := &slab{slabBytes: slabBytes{offset: first.offset, timestamp: first.timestamp, partition: partition}, age: l.made}
	if n := len(l.freeIDs); n > 0 {
		s.id, l.freeIDs = l.freeIDs[n-1], l.freeIDs[:n-1]
	} else {
		s.id = max(1, len(l.slabs))
		l.slabs = append(l.slabs, make([]*slab, s.id+1-len(l.slabs))...)
	}
	l.slabs[s.id] = s
	l.partitions[partition].slabs = append(l.partitions[partition].slabs, s)
	l.reserved += slabOverhead
	l.resize(s, size)
	return s
}

func (l *entryLog) resize(s *slab, size int) {
	l.reserved -= cap(s.data)
	s.data = append(slices.Grow([]byte(nil), size), s.data...)
	l.reserved += cap(s.data)
}

func (l *entryLog) kill(s *slab, pos, size int) {
	if s.data[pos] == entryTombstone {
		s.tombstones -= size
		l.tombstones -= size
	}
	s.data[pos] = entryDead
	l.dead += size
	if s.dead += size; s.dead == len(s.data) {
		l.emptied = append(l.emptied, s)
	}
}

// dropEmptied frees the slabs in which all is dead. That copies nothing, so it need not wait for reclaim.
func (l *entryLog) dropEmptied() {
	for _, s := range l.emptied {
		if s.data != nil && s.dead == len(s.data) {
			l.rewrite(s, nil)
		}
	}
	l.emptied = nil
}

// find returns the index of the slab that would hold offset.
func (p *partitionLog) find(offset int64) int {
	return max(0, sort.Search(len(p.slabs), func(i int) bool { return p.slabs[i].offset > offset })-1)
}

// walk visits a partition's entries from offset on, dead ones aside, while visit returns true.
func (p *partitionLog) walk(offset int64, visit func(s *slab, pos int, e *entry) bool) bool {
	var e entry
	for _, s := range p.slabs[p.find(offset):] {
		for pos := 0; pos < len(s.data) && s.dead < len(s.data); pos += e.size {
			if s.read(pos, &e); s.data[pos] != entryDead && e.offset >= offset && !visit(s, pos, &e) {
				return false
			}
		}
	}
	return true
}

func (l *entryLog) dropTombstone(s *slab, pos int, e *entry) {
	p := &l.partitions[s.partition]
	p.horizon = max(p.horizon, e.offset+1)
	l.kill(s, pos, e.size)
}

// dropOldTombstones frees a quarter of the allowance at a time, since finding the oldest takes a sort.
func (l *entryLog) dropOldTombstones() {
	allowed := keptTombstoneBytes + l.live()/16
	if l.tombstones <= allowed {
		return
	}
	holders := slices.DeleteFunc(slices.Clone(l.slabs), func(s *slab) bool { return s == nil || s.tombstones == 0 })
	slices.SortFunc(holders, func(a, b *slab) int { return int(a.age - b.age) })
	var e entry
	for _, s := range holders {
		for pos := 0; s.tombstones > 0 && l.tombstones > allowed/4*3; pos += e.size {
			if s.read(pos, &e); s.data[pos] == entryTombstone {
				l.dropTombstone(s, pos, &e)
			}
		}
	}
}

// slack says how much dead space a log may hold: one byte in `share`, plus `bytes`.
type slack struct{ share, bytes int }

var (
	// While replaying, most of what survives now would die before the end.
	replaySlack = slack{2, 16 << 20}
	liveSlack   = slack{12, 16 << 10}
)

func (l *entryLog) exceeds(s slack) bool { return l.dead > l.used/s.share+s.bytes }

// reclaim rewrites a few of the slabs that hold more than their share of dead space.
func (l *entryLog) reclaim(allowed slack, moved func(key []byte, from, to ref)) {
	for rewritten := 0; rewritten < 4 && l.exceeds(allowed); {
		l.hand = (l.hand + 1) % len(l.slabs)
		if s := l.slabs[l.hand]; s != nil && s.dead*allowed.share >= len(s.data) {
			l.rewrite(s, moved)
			rewritten++
		}
	}
}

// rewrite moves a slab's survivors to the slab before it if they fit, else to new memory.
func (l *entryLog) rewrite(s *slab, moved func(key []byte, from, to ref)) {
	p := &l.partitions[s.partition]
	i, old := p.find(s.offset), *s
	l.reserved, l.used, l.dead = l.reserved-cap(s.data), l.used-len(s.data), l.dead-s.dead
	s.data, s.dead, s.tombstones = nil, 0, 0

	if alive := len(old.data) - old.dead; alive > 0 {
		// An entry's head may grow in another slab, at worst from 5 bytes to 23.
		into := s
		if i > 0 && len(p.slabs[i-1].data)+5*alive <= slabSize {
			into = p.slabs[i-1]
		}
		l.resize(into, len(into.data)+alive)
		l.reserved -= cap(into.data)
		var e entry
		for pos := 0; pos < len(old.data); pos += e.size {
			if old.read(pos, &e); old.data[pos] != entryDead {
				to, size := into.add(old.data[pos], &e)
				if l.used += size; old.data[pos] == entryTombstone {
					l.tombstones += size - e.size
				} else {
					moved(e.key, ref(s.id<<slabBits|pos), to)
				}
			}
		}
		if cap(into.data) > len(into.data)+len(into.data)/4 {
			into.data = bytes.Clone(into.data)
		}
		l.reserved += cap(into.data)
	}
	if s.data == nil {
		p.slabs = slices.Delete(p.slabs, i, i+1)
		l.slabs[s.id], l.freeIDs = nil, append(l.freeIDs, s.id)
		l.reserved -= slabOverhead
	}
}
