package kafkacore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
	"sync"
)

// sortItem carries eight bytes of its key, so that sorting seldom visits the slabs.
type sortItem struct {
	digits uint64
	at     ref
}

// sortByKey orders entries whose keys agree in their first depth bytes. It is fastest if they are grouped by slab.
func (l *entryLog) sortByKey(entries []ref, depth int) {
	items := make([]sortItem, len(entries))
	for i, at := range entries {
		items[i].at = at
	}
	l.sort(items, make([]sortItem, len(items)), depth)
	for i, item := range items {
		entries[i] = item.at
	}
}

// sort takes a short key as padded with zeros, until only their lengths tell keys apart.
func (l *entryLog) sort(items, spare []sortItem, depth int) {
	var longest int
	var varying uint64
	var mu sync.Mutex
	inParts(items, func(part []sortItem) {
		length := l.loadDigits(part, depth)
		mu.Lock()
		defer mu.Unlock()
		longest = max(longest, length)
	})
	if longest <= depth {
		slices.SortFunc(items, func(a, b sortItem) int { return bytes.Compare(l.key(a.at), l.key(b.at)) })
		return
	}
	for _, item := range items {
		varying |= item.digits ^ items[0].digits
	}
	sortDigits(items, spare[:len(items)], varying)
	for len(items) > 0 {
		n := 1
		for n < len(items) && items[n].digits == items[0].digits {
			n++
		}
		if n > 1 {
			l.sort(items[:n], spare, depth+8)
		}
		items = items[n:]
	}
}

// inParts shares a long list among the processors.
func inParts(items []sortItem, work func([]sortItem)) {
	const worthIt = 1 << 16
	if len(items) < worthIt {
		work(items)
		return
	}
	var wg sync.WaitGroup
	for part := range slices.Chunk(items, len(items)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() { work(part) })
	}
	wg.Wait()
}

func (l *entryLog) loadDigits(items []sortItem, depth int) (longest int) {
	for some := range slices.Chunk(items, 64) {
		for i := range some { // in a loop of their own, the misses of the processor's cache overlap
			some[i].digits = uint64(*l.kind(some[i].at))
		}
		for i := range some {
			key := l.key(some[i].at)
			var digits [8]byte
			copy(digits[:], key[min(depth, len(key)):])
			some[i].digits, longest = binary.BigEndian.Uint64(digits[:]), max(longest, len(key))
		}
	}
	return longest
}

// sortDigits is a radix sort that skips the bits in which all items agree.
func sortDigits(items, spare []sortItem, varying uint64) {
	if len(items) < 256 {
		slices.SortFunc(items, func(a, b sortItem) int { return cmp.Compare(a.digits, b.digits) })
		return
	}
	const mask = 1<<12 - 1 // two decimal digits
	from, to := items, spare
	for varying != 0 {
		shift := bits.TrailingZeros64(varying) & 63
		var starts [mask + 1]uint32
		for _, item := range from {
			starts[item.digits>>shift&mask]++
		}
		var sum uint32
		for digit, count := range &starts {
			starts[digit], sum = sum, sum+count
		}
		for _, item := range from {
			digit := item.digits >> shift & mask
			to[starts[digit]] = item
			starts[digit]++
		}
		from, to, varying = to, from, varying&^(mask<<shift)
	}
	if &from[0] != &items[0] {
		copy(items, from)
	}
}
