package changes

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	entriesPart = "entries"
	indexPart   = "index"
	// chunkBytes weighs the cost of a statement against what one row of a diff has to unpack.
	chunkBytes = 512 << 10
	// entryBits is the room for an entry's number in a sort key.
	entryBits = 29
)

// journalWriter stores a new journal. Its chunks are packed and stored while the
// next is filled, and a failure comes from the following add or from finish.
// A journal that no change refers to is cleaned up later.
type journalWriter struct {
	ctx     context.Context
	db      *store.DB
	id      string
	storing errgroup.Group
	failure context.CancelCauseFunc

	chunk        []byte
	first, items int // of the chunk

	counts  Counts
	written int
	index   []item
	order   []uint64 // kind, inverted rank, entry
	writes  []kafkacore.Record
}

// newJournal returns a writer that must be closed.
func (s *Service) newJournal(ctx context.Context) *journalWriter {
	w := &journalWriter{db: s.db, id: rand.Text()}
	w.ctx, w.failure = context.WithCancelCause(ctx)
	w.storing.SetLimit(1)
	return w
}

func (w *journalWriter) add(e *entry) error {
	number := uint32(len(w.index))
	w.index = append(w.index, item{number, keyHash(e.key), e.kind, e.flags})
	rank := e.rank
	if e.kind != Changed {
		rank = 0
	}
	w.order = append(w.order, uint64(e.kind)<<(32+entryBits)|uint64(^rank)<<entryBits|uint64(number))

	c := &w.counts
	*[...]*int{Changed: &c.Changed, Deleted: &c.Deleted, Added: &c.Added, Skipped: &c.Skipped, Unchanged: &c.Unchanged}[e.kind]++
	countIf(&c.Repeated, e.flags&repeated != 0)
	countIf(&c.Overwrote, e.flags&overwrote != 0)
	countIf(&c.Renewed, e.kind == Unchanged && e.flags&renewed != 0)
	countIf(&c.Retyped, rank.Retyped())
	countIf(&c.LostFields, rank.LostField())
	w.writes = e.appendWrites(w.writes[:0])
	c.Records += len(w.writes)
	if e.flags&landed != 0 {
		w.written += len(w.writes)
	}

	w.chunk = appendEntry(w.chunk, e)
	return w.added(entriesPart)
}

func countIf(n *int, condition bool) {
	if condition {
		*n++
	}
}

func keyHash(key []byte) uint32 { return uint32(xxh3.Hash128(key).Lo) }

func (w *journalWriter) added(part string) error {
	if w.items++; len(w.chunk) < chunkBytes {
		return nil
	}
	w.flush(part)
	w.chunk = make([]byte, 0, chunkBytes+chunkBytes/16)
	return context.Cause(w.ctx)
}

func (w *journalWriter) flush(part string) {
	chunk, first, items := w.chunk, w.first, w.items
	w.chunk, w.first, w.items = nil, first+items, 0
	if items == 0 {
		return
	}
	w.storing.Go(func() error {
		data := s2.Encode(nil, chunk)
		_, err := w.db.ExecContext(w.ctx, `
			INSERT INTO journal_chunks (journal, part, first_item, items, created_at, data) VALUES ($1, $2, $3, $4, $5, $6)`,
			w.id, part, first, items, time.Now().UnixMilli(), binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
		if err != nil {
			w.failure(err)
		}
		return err
	})
}

// finish stores the index and makes the journal c's. Saving c is up to the caller.
func (w *journalWriter) finish(c *Change) error {
	w.flush(entriesPart)
	w.first = 0
	slices.Sort(w.order)
	for _, key := range w.order {
		w.chunk = appendItem(w.chunk, w.index[key&(1<<entryBits-1)])
		if err := w.added(indexPart); err != nil {
			return err
		}
	}
	w.flush(indexPart)
	if err := w.storing.Wait(); err != nil {
		return err
	}
	c.journal, c.ledger.Entries, c.Counts, c.Written = w.id, len(w.index), w.counts, w.written
	return nil
}

func (w *journalWriter) close() {
	w.failure(nil)
	_ = w.storing.Wait() // finish has reported it, or the journal is abandoned
}

// rewrite gives c a new journal of the entries that edit keeps, as it leaves them.
func (s *Service) rewrite(ctx context.Context, c *Change, edit func(*entry) (keep bool)) error {
	w := s.newJournal(ctx)
	defer w.close()
	for e, err := range s.entries(ctx, c) {
		if err == nil && edit(e) {
			err = w.add(e)
		}
		if err != nil {
			return err
		}
	}
	return w.finish(c)
}
