package changes

import (
	"encoding/binary"
	"errors"

	"github.com/tidemark-kafka/tidemark/internal/diff"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// journalVersion is stored with each change, and later releases must go on
// reading every earlier one.
//
// In version 1 a journal has two parts, each a run of items cut into chunks. A
// chunk is an S2 block followed by its CRC-32 (IEEE). Fixed numbers are little-endian.
//
//	entries, in the order of the source:
//	  entry   = kind:byte flags:byte rank:varint key:bytes before:copies after:copies
//	  copies  = count:varint { partition:varint timestamp:varint value:bytes headers }
//	  headers = count:varint { name:bytes value:bytes }
//	  bytes   = length:varint (-1 for null) data
//	index, in the order of the diff:
//	  item    = entry:uint32 keyHash:uint32 (the low bits of XXH3-128) kind:byte flags:byte
const journalVersion = 1

var errDamaged = errors.New("the journal of this change is damaged or incomplete")

func appendEntry(dst []byte, e *entry) []byte {
	dst = binary.AppendVarint(append(dst, byte(e.kind), byte(e.flags)), int64(e.rank))
	return appendCopies(appendCopies(appendBytes(dst, e.key), e.before), e.after)
}

func appendCopies(dst []byte, copies []kafkacore.Record) []byte {
	dst = binary.AppendVarint(dst, int64(len(copies)))
	for i := range copies {
		dst = binary.AppendVarint(dst, int64(copies[i].Partition))
		dst = binary.AppendVarint(dst, copies[i].Timestamp)
		dst = appendContent(dst, &copies[i])
	}
	return dst
}

func appendContent(dst []byte, r *kafkacore.Record) []byte {
	dst = binary.AppendVarint(appendBytes(dst, r.Value), int64(len(r.Headers)))
	for _, h := range r.Headers {
		dst = append(binary.AppendVarint(dst, int64(len(h.Key))), h.Key...)
		dst = appendBytes(dst, h.Value)
	}
	return dst
}

func appendBytes(dst, data []byte) []byte {
	if data == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

// decoder reads the items of a chunk, which its checksum vouches for.
type decoder []byte

// entry reuses e's slices. The bytes stay in the chunk.
func (d *decoder) entry(e *entry) {
	head := d.take(2)
	e.kind, e.flags, e.rank, e.key = Kind(head[0]), flags(head[1]), diff.Rank(d.varint()), d.bytes()
	e.before, e.after = d.copies(e.before[:0]), d.copies(e.after[:0])
}

func (d *decoder) copies(copies []kafkacore.Record) []kafkacore.Record {
	for range d.varint() {
		r := kafkacore.Record{Partition: int32(d.varint()), Timestamp: d.varint(), Value: d.bytes()}
		for range d.varint() {
			r.Headers = append(r.Headers, kafkacore.Header{Key: string(d.bytes()), Value: d.bytes()})
		}
		copies = append(copies, r)
	}
	return copies
}

func (d *decoder) bytes() []byte {
	if n := d.varint(); n >= 0 {
		return d.take(int(n))
	}
	return nil
}

func (d *decoder) varint() int64 {
	n, size := binary.Varint(*d)
	*d = (*d)[size:]
	return n
}

func (d *decoder) take(n int) []byte {
	taken := (*d)[:n:n]
	*d = (*d)[n:]
	return taken
}

// item finds an entry without reading the others.
type item struct {
	entry   uint32
	keyHash uint32
	kind    Kind
	flags   flags
}

func appendItem(dst []byte, it item) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, it.entry)
	return append(binary.LittleEndian.AppendUint32(dst, it.keyHash), byte(it.kind), byte(it.flags))
}

func (d *decoder) item(it *item) {
	b := d.take(10)
	*it = item{binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), Kind(b[8]), flags(b[9])}
}
