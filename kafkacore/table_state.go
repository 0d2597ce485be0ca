package kafkacore

import (
	"bytes"
	"slices"
)

// state is the latest value per key, as a function of the log alone.
type state struct {
	topic string
	log   entryLog
	index keyIndex
	// order is built on first use, and dropped when sorting anew would be cheaper than keeping it up.
	order  *keyOrder
	prefix []byte // of every key, which sorting can skip

	keys, contested int
	keyless         int64
	keylessSpans    int

	hashes  []uint64 // scratch
	headers []byte   // scratch
	touched uint64   // keeps the loads that warm the processor's cache
}

func newState(topic string) *state {
	s := &state{topic: topic}
	s.index.fit(0)
	return s
}

// size counts the order whether or not it is built, since any reader may ask for it.
func (s *state) size() int64 {
	return int64(s.log.reserved + 8*len(s.index.slots) + 5*s.keys + 16*s.keylessSpans)
}

// keyCopy is a key's live entry in one partition.
type keyCopy struct {
	slot      int
	slab      *slab
	pos       int
	timestamp int64
}

func (c *keyCopy) outranks(other *keyCopy) bool {
	a, b := Record{Timestamp: c.timestamp, Partition: c.slab.partition}, Record{Timestamp: other.timestamp, Partition: other.slab.partition}
	return a.Outranks(&b)
}

func (s *state) copies(found []keyCopy, key []byte, hash uint64) []keyCopy {
	var e entry
	for slot := s.index.candidate(hash, s.index.home(hash)); slot >= 0; slot = s.index.candidate(hash, s.index.after(slot)) {
		at := s.index.ref(slot)
		if slab := s.log.read(at, &e); bytes.Equal(e.key, key) {
			found = append(found, keyCopy{slot, slab, at.pos(), e.timestamp})
		}
	}
	return found
}

func (s *state) get(key []byte) (Record, bool) {
	for _, c := range s.copies(make([]keyCopy, 0, 2), key, hashKey(key)) {
		if c.slab.data[c.pos] == entryCurrent {
			return c.slab.record(s.topic, c.pos), true
		}
	}
	return Record{}, false
}

func (s *state) apply(records []Record) {
	if s.index.fit(len(records)) {
		s.order = nil
	}
	// Slots and old entries lie all over memory. Loaded in loops of their own, their misses overlap.
	s.hashes = s.hashes[:0]
	for i := range records {
		s.hashes = append(s.hashes, hashKey(records[i].Key))
	}
	for _, hash := range s.hashes {
		s.touched += s.index.slots[s.index.home(hash)]
	}
	for _, hash := range s.hashes {
		if slot := s.index.candidate(hash, s.index.home(hash)); slot >= 0 {
			s.touched += uint64(*s.log.kind(s.index.ref(slot)))
		}
	}

	var e entry
	for i := range records {
		r := &records[i]
		if r.Key == nil {
			s.addKeyless(r)
			continue
		}
		s.headers = packHeaders(s.headers[:0], r.Headers)
		e.offset, e.timestamp, e.key, e.value, e.headers = r.Offset, r.Timestamp, r.Key, r.Value, s.headers
		if r.Deleted() {
			s.log.append(r.Partition, entryTombstone, &e)
			s.replace(r.Partition, &e, s.hashes[i], 0)
		} else {
			s.replace(r.Partition, &e, s.hashes[i], s.log.append(r.Partition, entryCurrent, &e))
		}
	}
	s.log.dropOldTombstones()
	s.log.dropEmptied()
}

// replace makes the entry at `with` its key's copy in a partition, or removes that copy if `with` is 0.
func (s *state) replace(partition int32, e *entry, hash uint64, with ref) {
	copies := s.copies(make([]keyCopy, 0, 4), e.key, hash)
	had, own, before := len(copies), -1, -1
	for i := len(copies) - 1; i >= 0; i-- {
		c := copies[i]
		if c.slab.data[c.pos] == entryCurrent {
			before = c.slot
		}
		if c.slab.partition == partition {
			own = c.slot
			var old entry
			c.slab.read(c.pos, &old)
			s.log.kill(c.slab, c.pos, old.size)
			copies[i], copies = copies[len(copies)-1], copies[:len(copies)-1]
		}
	}
	if with != 0 {
		if own < 0 {
			own = s.index.insert(hash, with)
			s.notePrefix(e.key)
		}
		s.index.set(own, hash, with)
		copies = append(copies, keyCopy{slot: own, slab: s.log.slabs[with.slab()], pos: with.pos(), timestamp: e.timestamp})
	}
	if after := elect(copies); after != before && s.order != nil {
		if s.order.update(e.key, before, after); s.order.edits.Add(1) > int64(s.keys/8+orderChunk) {
			s.order = nil
		}
	}
	if with == 0 && own >= 0 {
		s.index.remove(own) // only now: the order finds the key through its slot
	}
	s.keys += min(len(copies), 1) - min(had, 1)
	s.contested += min(len(copies)/2, 1) - min(had/2, 1)
}

func (s *state) notePrefix(key []byte) {
	if s.prefix == nil {
		s.prefix = append([]byte{}, key[:min(len(key), 256)]...)
	}
	for !bytes.HasPrefix(key, s.prefix) {
		s.prefix = s.prefix[:len(s.prefix)-1]
	}
}

// elect marks the copy that is the key's state and returns its slot, or -1.
func elect(copies []keyCopy) int {
	if len(copies) == 0 {
		return -1
	}
	winner := &copies[0]
	for i := range copies {
		c := &copies[i]
		if c.slab.data[c.pos] = entryShadowed; i > 0 && c.outranks(winner) {
			winner = c
		}
	}
	winner.slab.data[winner.pos] = entryCurrent
	return winner.slot
}

func (s *state) addKeyless(r *Record) {
	s.keyless++
	spans := &s.log.partitions[r.Partition].keyless
	if n := len(*spans); n > 0 && (*spans)[n-1].To == r.Offset {
		(*spans)[n-1].To++
		return
	}
	*spans = append(*spans, Span{r.Offset, r.Offset + 1})
	s.keylessSpans++
}

// trim removes what lies before a partition's new log start, and passes on each live entry as it goes.
func (s *state) trim(partition int32, start int64, expired func(Record)) {
	p := &s.log.partitions[partition]
	p.start = start
	p.walk(0, func(slab *slab, pos int, e *entry) bool {
		switch {
		case e.offset >= start:
			return false
		case slab.data[pos] == entryTombstone:
			s.log.dropTombstone(slab, pos, e)
		default:
			expired(Record{Topic: s.topic, Partition: partition, Offset: e.offset, Timestamp: e.timestamp, Key: e.key})
			s.replace(partition, e, hashKey(e.key), 0)
		}
		return true
	})
	s.keylessSpans -= len(p.keyless)
	for i, span := range p.keyless {
		p.keyless[i].From = max(span.From, min(span.To, start))
		s.keyless -= p.keyless[i].From - span.From
	}
	p.keyless = slices.DeleteFunc(p.keyless, Span.Empty)
	s.keylessSpans += len(p.keyless)
	if s.index.fit(0) {
		s.order = nil
	}
}

func (s *state) keyOf(slot uint32) []byte { return s.log.key(s.index.ref(int(slot))) }

func (s *state) buildOrder() {
	entries := groupBySlab(len(s.log.slabs), s.index.all)
	if s.contested > 0 {
		entries = slices.DeleteFunc(entries, func(at ref) bool { return *s.log.kind(at) != entryCurrent })
	}
	s.log.sortByKey(entries, len(s.prefix))
	s.order = newKeyOrder(entries, s.keyOf)
}
