package kafkacore

import (
	"hash/maphash"
	"math/bits"
)

const (
	refBits  = 36
	hashBits = 64 - refBits
	minSlots = 16

	slotEmpty   = 0
	slotRemoved = 1 // never a ref, since no slab has id 0
)

var keySeed = maphash.MakeSeed()

func hashKey(key []byte) uint64 { return maphash.Bytes(keySeed, key) >> refBits }

// keyIndex is an open-addressed hash table without pointers. A slot holds part
// of a key's hash and the ref of a live entry; the copies of a key in several
// partitions have a slot each. A slot keeps its number until the next rehash.
type keyIndex struct {
	slots         []uint64
	used, removed int
}

func (x *keyIndex) home(hash uint64) int { return int(hash * uint64(len(x.slots)) >> hashBits) }
func (x *keyIndex) after(slot int) int   { return (slot + 1) & (len(x.slots) - 1) }
func (x *keyIndex) ref(slot int) ref     { return ref(x.slots[slot] & (1<<refBits - 1)) }

// all yields each used slot with its ref.
func (x *keyIndex) all(yield func(int, ref) bool) {
	for first := 0; first < len(x.slots); first += 64 {
		var used uint64 // gathered without a branch, which the processor could not predict
		for i, held := range x.slots[first:min(first+64, len(x.slots))] {
			_, borrow := bits.Sub64(slotRemoved, held, 0)
			used |= borrow << (i & 63)
		}
		for ; used != 0; used &= used - 1 {
			if slot := first + bits.TrailingZeros64(used); !yield(slot, x.ref(slot)) {
				return
			}
		}
	}
}

// candidate returns the first slot from this one on that has the hash, or -1.
func (x *keyIndex) candidate(hash uint64, slot int) int {
	for ; x.slots[slot] != slotEmpty; slot = x.after(slot) {
		if s := x.slots[slot]; s>>refBits == hash && s != slotRemoved {
			return slot
		}
	}
	return -1
}

func (x *keyIndex) set(slot int, hash uint64, r ref) { x.slots[slot] = hash<<refBits | uint64(r) }

func (x *keyIndex) insert(hash uint64, r ref) int {
	slot := x.home(hash)
	for x.slots[slot] > slotRemoved {
		slot = x.after(slot)
	}
	x.removed -= int(x.slots[slot])
	x.used++
	x.set(slot, hash, r)
	return slot
}

func (x *keyIndex) remove(slot int) {
	x.used--
	x.slots[slot] = slotEmpty
	if x.slots[x.after(slot)] != slotEmpty {
		x.slots[slot] = slotRemoved
		x.removed++
	}
}

func (x *keyIndex) move(key []byte, from, to ref) {
	hash := hashKey(key)
	slot := x.home(hash)
	for x.ref(slot) != from {
		slot = x.after(slot)
	}
	x.set(slot, hash, to)
}

// fit makes room for more keys, or gives back room long unused. It reports whether slots were renumbered.
func (x *keyIndex) fit(more int) bool {
	size := len(x.slots)
	if 4*(x.used+x.removed+more) < 3*size && (size <= 4*batchRecords || 8*x.used >= size) {
		return false
	}
	for size = minSlots; 5*(x.used+more) >= 3*size; {
		size *= 2
	}
	old := x.slots
	*x = keyIndex{slots: make([]uint64, size)}
	clear(x.slots) // a new page that is read before it is written faults twice
	for _, s := range old {
		if s > slotRemoved {
			x.insert(s>>refBits, ref(s&(1<<refBits-1)))
		}
	}
	return true
}
