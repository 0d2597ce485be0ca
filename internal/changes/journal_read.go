package changes

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/klauspost/compress/s2"
)

// chunk is a run of a journal's items, of which first is the next to decode.
type chunk struct {
	first, end int
	data       decoder
}

// chunkWith loads the chunk of a part that holds the item with that number.
func (s *Service) chunkWith(ctx context.Context, c *Change, part string, number int) (k chunk, err error) {
	var packed []byte
	err = s.db.QueryRowContext(ctx, `
		SELECT first_item, first_item + items, data FROM journal_chunks
		WHERE journal = $1 AND part = $2 AND first_item <= $3 ORDER BY first_item DESC LIMIT 1`,
		c.journal, part, number).Scan(&k.first, &k.end, &packed)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return k, err
	}
	size := len(packed) - crc32.Size
	if number >= k.end || size < 0 || crc32.ChecksumIEEE(packed[:size]) != binary.LittleEndian.Uint32(packed[size:]) {
		return k, errDamaged
	}
	k.data, err = s2.Decode(nil, packed[:size])
	return k, err
}

// walk yields each item of a part in the same T.
func walk[T any](ctx context.Context, s *Service, c *Change, part string, decode func(*decoder, *T)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		var k chunk
		var item T
		for ; k.first < c.ledger.Entries; k.first++ {
			if k.first == k.end {
				var err error
				if k, err = s.chunkWith(ctx, c, part, k.first); err != nil {
					yield(nil, err)
					return
				}
			}
			if decode(&k.data, &item); !yield(&item, nil) {
				return
			}
		}
	}
}

func (s *Service) entries(ctx context.Context, c *Change) iter.Seq2[*entry, error] {
	return walk(ctx, s, c, entriesPart, (*decoder).entry)
}

func (s *Service) index(ctx context.Context, c *Change) iter.Seq2[*item, error] {
	return walk(ctx, s, c, indexPart, (*decoder).item)
}

// pick calls visit with the entry of each item, reading each chunk once. The
// calls come in the journal's order; i is the place in items.
func (s *Service) pick(ctx context.Context, c *Change, items []item, visit func(i int, e *entry)) (err error) {
	places := make([]int, len(items))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(items[a].entry, items[b].entry) })
	var k chunk
	var e entry
	for _, i := range places {
		number := int(items[i].entry)
		if number >= k.end {
			if k, err = s.chunkWith(ctx, c, entriesPart, number); err != nil {
				return err
			}
		}
		for ; k.first <= number; k.first++ {
			k.data.entry(&e)
		}
		visit(i, &e)
	}
	return nil
}
