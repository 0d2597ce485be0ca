package kafkacore

import (
	"bytes"
	"slices"
	"sort"
	"sync/atomic"
)

const orderChunk = 512

// keyOrder lists the index slots of the current entries by key, in chunks so
// that one insertion moves little. There is always at least one chunk, and
// only a lone chunk may be empty.
type keyOrder struct {
	chunks [][]uint32
	keyOf  func(slot uint32) []byte
	edits  atomic.Int64 // since a reader last used it
}

// place is a position in the order. Its index may be the chunk's length.
type place struct{ chunk, index int }

// seek returns the place of the first key that is not below key.
func (o *keyOrder) seek(key []byte) place {
	c := sort.Search(len(o.chunks)-1, func(i int) bool { return bytes.Compare(o.keyOf(o.chunks[i+1][0]), key) > 0 })
	chunk := o.chunks[c]
	return place{c, sort.Search(len(chunk), func(i int) bool { return bytes.Compare(o.keyOf(chunk[i]), key) >= 0 })}
}

// update notes that the key's current entry went from one slot to another; -1 is none.
func (o *keyOrder) update(key []byte, from, to int) {
	at := o.seek(key)
	chunk := o.chunks[at.chunk]
	switch {
	case from < 0:
		chunk = slices.Insert(chunk, at.index, uint32(to))
	case to < 0:
		chunk = slices.Delete(chunk, at.index, at.index+1)
	default:
		chunk[at.index] = uint32(to)
	}
	o.chunks[at.chunk] = chunk
	if len(chunk) >= 2*orderChunk {
		o.chunks = slices.Replace(o.chunks, at.chunk, at.chunk+1, slices.Clone(chunk[:orderChunk]), slices.Clone(chunk[orderChunk:]))
	} else if len(chunk) == 0 && len(o.chunks) > 1 {
		o.chunks = slices.Delete(o.chunks, at.chunk, at.chunk+1)
	}
}

// each visits, in order and a run at a time, the slots of the keys in a range.
func (o *keyOrder) each(keys KeyRange, visit func(slots []uint32) bool) {
	o.edits.Store(0)
	from, to := place{}, place{len(o.chunks) - 1, len(o.chunks[len(o.chunks)-1])}
	if len(keys.From) > 0 {
		from = o.seek(keys.From)
	}
	if keys.To != nil {
		to = o.seek(keys.To)
	}
	for c := from.chunk; c <= to.chunk; c++ {
		run := o.chunks[c]
		if c == to.chunk {
			run = run[:to.index]
		}
		if c == from.chunk {
			run = run[min(from.index, len(run)):]
		}
		if !visit(run) {
			return
		}
	}
}

// newKeyOrder takes entries in key order, tagged with their slots.
func newKeyOrder(entries []ref, keyOf func(slot uint32) []byte) *keyOrder {
	o := &keyOrder{keyOf: keyOf}
	for some := range slices.Chunk(entries, orderChunk) {
		chunk := make([]uint32, len(some))
		for i, at := range some {
			chunk[i] = uint32(at.tag())
		}
		o.chunks = append(o.chunks, chunk)
	}
	if len(entries) == 0 {
		o.chunks = [][]uint32{nil}
	}
	return o
}
