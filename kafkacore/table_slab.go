package kafkacore

import (
	"encoding/binary"
	"iter"
	"slices"
)

const (
	slabBits = 15
	slabSize = 1 << slabBits
)

// What an entry is. This first byte of an entry is the only one that ever changes.
const (
	entryCurrent   byte = iota // its key's state
	entryShadowed              // live, but outranked by a copy in another partition
	entryTombstone             // kept a while, for cursors that have not passed it
	entryDead
)

// ref locates an entry: a slab's id, then a position in the slab. No slab has
// id 0. Above refBits it may carry a tag, which is its holder's to define.
type ref uint64

func (r ref) tag() int  { return int(r >> refBits) }
func (r ref) slab() int { return int(r & (1<<refBits - 1) >> slabBits) }
func (r ref) pos() int  { return int(r & (slabSize - 1)) }

// groupBySlab tags refs with their numbers, and puts those of each slab
// together. Entries are read several times faster so than in any other order.
func groupBySlab(slabs int, refs iter.Seq2[int, ref]) []ref {
	starts := make([]int, slabs+1)
	for _, at := range refs {
		starts[at.slab()+1]++
	}
	for id := range slabs {
		starts[id+1] += starts[id]
	}
	grouped := make([]ref, starts[slabs])
	for n, at := range refs {
		grouped[starts[at.slab()]] = ref(n)<<refBits | at
		starts[at.slab()]++
	}
	return grouped
}

// slab packs consecutive entries of one partition. An entry is its kind, then
// as varints the key's length, the value's length (doubled, and odd if there
// are headers), its offset and timestamp less the slab's, and the headers'
// length if any; then the key, value and headers. An entry larger than
// slabSize has a slab to itself.
type slab struct {
	slabBytes
	id         int
	age        int64 // lower is older, across partitions
	dead       int   // bytes
	tombstones int   // bytes
}

// slabBytes is what it takes to read a slab. A copy stays valid without the table's lock.
type slabBytes struct {
	data      []byte
	offset    int64
	timestamp int64
	partition int32
}

// entry points into a slab.
type entry struct {
	offset, timestamp   int64
	key, value, headers []byte
	size                int
}

// maxEntryHead is the most that an entry takes before its key.
const maxEntryHead = 1 + 3*binary.MaxVarintLen32 + 2*binary.MaxVarintLen64

func (e *entry) maxSize() int { return maxEntryHead + len(e.key) + len(e.value) + len(e.headers) }

func (s *slab) add(kind byte, e *entry) (at ref, size int) {
	pos := len(s.data)
	valueLen := uint64(len(e.value)) << 1
	if len(e.headers) > 0 {
		valueLen |= 1
	}
	b := append(s.data, kind)
	b = binary.AppendUvarint(b, uint64(len(e.key)))
	b = binary.AppendUvarint(b, valueLen)
	b = binary.AppendUvarint(b, uint64(e.offset-s.offset))
	b = binary.AppendVarint(b, e.timestamp-s.timestamp)
	if len(e.headers) > 0 {
		b = binary.AppendUvarint(b, uint64(len(e.headers)))
	}
	s.data = append(append(append(b, e.key...), e.value...), e.headers...)
	if size = len(s.data) - pos; kind == entryTombstone {
		s.tombstones += size
	}
	return ref(s.id<<slabBits | pos), size
}

func (s *slabBytes) read(pos int, e *entry) {
	b := s.data
	keyLen, i := uvarintAt(b, pos+1)
	valueLen, i := uvarintAt(b, i)
	offset, i := uvarintAt(b, i)
	zigzag, i := uvarintAt(b, i)
	var headersLen uint64
	if valueLen&1 != 0 {
		headersLen, i = uvarintAt(b, i)
	}
	value := i + int(keyLen)
	headers := value + int(valueLen>>1)
	end := headers + int(headersLen)
	e.offset, e.timestamp = s.offset+int64(offset), s.timestamp+(int64(zigzag>>1)^-int64(zigzag&1))
	e.key, e.value, e.headers, e.size = b[i:value:value], b[value:headers:headers], b[headers:end], end-pos
}

// uvarintAt is binary.Uvarint for bytes that we wrote, and small enough to inline.
func uvarintAt(b []byte, i int) (n uint64, next int) {
	for shift := 0; ; shift += 7 {
		n |= uint64(b[i]&0x7f) << (shift & 63)
		if i++; b[i-1] < 0x80 {
			return n, i
		}
	}
}

func (s *slabBytes) record(topic string, pos int) (r Record) {
	s.fill(&r, topic, pos)
	return r
}

func (s *slabBytes) fill(r *Record, topic string, pos int) {
	var e entry
	s.read(pos, &e)
	r.Topic, r.Partition, r.Offset, r.Timestamp = topic, s.partition, e.offset, e.timestamp
	r.Key, r.Value, r.Headers = e.key, e.value, unpackHeaders(e.headers)
}

func packHeaders(b []byte, headers []Header) []byte {
	for _, h := range headers {
		b = append(binary.AppendUvarint(b, uint64(len(h.Key))), h.Key...)
		if h.Value == nil {
			b = append(b, 0)
		} else {
			b = append(binary.AppendUvarint(b, uint64(len(h.Value))+1), h.Value...)
		}
	}
	return b
}

func unpackHeaders(b []byte) (headers []Header) {
	for len(b) > 0 {
		keyLen, i := uvarintAt(b, 0)
		h := Header{Key: string(b[i : i+int(keyLen)])}
		valueLen, i := uvarintAt(b, i+int(keyLen))
		if b = b[i:]; valueLen > 0 {
			h.Value, b = slices.Clip(b[:valueLen-1]), b[valueLen-1:]
		}
		headers = append(headers, h)
	}
	return headers
}
