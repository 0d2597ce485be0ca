package changes

import (
	"bytes"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/diff"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Kind is what a change does to one key. The numbers are stored, and are the
// order of a diff.
type Kind uint8

// The kinds.
const (
	Changed Kind = iota
	Deleted
	Added
	Skipped
	Unchanged
)

func (k Kind) String() string {
	return [...]string{"changed", "deleted", "added", "skipped", "unchanged"}[k]
}

// flags are stored.
type flags uint8

const (
	repeated  flags = 1 << iota // the source named the key before
	renewed                     // written although unchanged
	landed                      // an apply that failed had written it
	overwrote                   // before is what someone wrote after the check for conflicts
)

// entry is what the journal holds of one key, or in an append of one record.
// Its records have no topic, key or offset.
type entry struct {
	key   []byte
	kind  Kind
	flags flags
	rank  diff.Rank
	// before holds the key's live copies, one for each partition, the winner first.
	before []kafkacore.Record
	// after holds the copies to leave, likewise. To leave none, it holds a tombstone.
	after []kafkacore.Record
}

// rules say how a wish for a key becomes an entry.
type rules struct {
	KeepHeaders bool `json:"keepHeaders,omitempty"`
	Renew       bool `json:"renew,omitempty"`
	// Exact makes partitions a part of the wish, as in an undo or a repair.
	Exact bool `json:"exact,omitempty"`
}

// plan fits the wish in e.after to the key's current copies.
func (r rules) plan(e *entry, current []kafkacore.Record) {
	e.before = current
	if to := &e.after[0]; len(current) > 0 {
		if !r.Exact || to.Deleted() {
			to.Partition = current[0].Partition
		}
		if r.KeepHeaders && !to.Deleted() {
			to.Headers = current[0].Headers
		}
	}
	r.classify(e)
}

func (r rules) classify(e *entry) {
	e.flags &^= renewed
	switch to := &e.after[0]; {
	case len(e.before) == 0 && to.Deleted():
		e.kind = Unchanged
	case len(e.before) == 0:
		e.kind = Added
	case to.Deleted():
		e.kind = Deleted
	case !sameContent(&e.before[0], to) || r.Exact && !holds(e.before, e.after):
		e.kind = Changed
	default:
		e.kind = Unchanged
		if r.Renew {
			e.flags |= renewed
		}
	}
}

// appendWrites appends the records that take the key from before to after. The
// last of them decides its state; the others concern copies in other partitions.
func (e *entry) appendWrites(writes []kafkacore.Record) []kafkacore.Record {
	if e.kind == Skipped || e.kind == Unchanged && e.flags&renewed == 0 {
		return writes
	}
	for i := range e.before {
		if partition := e.before[i].Partition; copyIn(e.after, partition) == nil {
			writes = append(writes, kafkacore.Record{Partition: partition})
		}
	}
	return append(append(writes, e.after[1:]...), e.after[0])
}

// halfway reports whether our own writes can explain the current copies: each
// partition holds what it held before or what it is to hold.
func (e *entry) halfway(current []kafkacore.Record) bool {
	for _, some := range slices.Concat(current, e.before) {
		now := copyIn(current, some.Partition)
		if !sameContent(now, copyIn(e.before, some.Partition)) && !sameContent(now, copyIn(e.after, some.Partition)) {
			return false
		}
	}
	return true
}

// holds reports whether a key's current copies are the wanted ones.
func holds(current, want []kafkacore.Record) bool {
	if len(want) == 0 || want[0].Deleted() {
		return len(current) == 0
	}
	if len(current) != len(want) || !sameContent(&current[0], &want[0]) {
		return false
	}
	for i := range want {
		if !sameContent(copyIn(current, want[i].Partition), &want[i]) {
			return false
		}
	}
	return true
}

func copyIn(copies []kafkacore.Record, partition int32) *kafkacore.Record {
	for i := range copies {
		if copies[i].Partition == partition {
			return &copies[i]
		}
	}
	return nil
}

// sameContent compares value and headers. A tombstone is the same as no record.
func sameContent(a, b *kafkacore.Record) bool {
	if goneA, goneB := a == nil || a.Deleted(), b == nil || b.Deleted(); goneA || goneB {
		return goneA == goneB
	}
	return bytes.Equal(a.Value, b.Value) && sameHeaders(a.Headers, b.Headers)
}

func sameHeaders(a, b []kafkacore.Header) bool {
	return slices.EqualFunc(a, b, func(a, b kafkacore.Header) bool {
		return a.Key == b.Key && bytes.Equal(a.Value, b.Value) && (a.Value == nil) == (b.Value == nil)
	})
}
