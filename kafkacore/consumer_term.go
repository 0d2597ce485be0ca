package kafkacore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

var (
	errNoGroup = errors.New("commits need a Group")
	errMoved   = fmt.Errorf("%w: the group has shared out its partitions anew", ErrRejected)
)

// term is the time for which a consumer has one set of partitions. Without a group there is only one.
type term struct {
	life   context.Context
	member *generation // nil without a group

	due        chan struct{} // CommitAsync wants a commit
	idle       chan struct{} // the loop has let go
	committing chan struct{} // holds a token during a commit

	mu                sync.Mutex
	busy              bool // the loop has messages of this term in hand
	handled           Position
	wanted, committed Offsets
}

func newTerm(life context.Context, from Position, member *generation) *term {
	return &term{
		life: life, member: member, handled: from, wanted: slices.Clone(from.Offsets), committed: slices.Clone(from.Offsets),
		due: make(chan struct{}, 1), idle: make(chan struct{}, 1), committing: make(chan struct{}, 1),
	}
}

func (t *term) owns(partition int32) bool {
	return t.member == nil || slices.Contains(t.member.partitions, partition)
}

func (t *term) position() Position {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Position{t.handled.TopicID, slices.Clone(t.handled.Offsets)}
}

// want notes that the records, or without any all that is handled, are to be committed.
func (t *term) want(records []Record) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(records) == 0 {
		for p := range t.wanted {
			t.wanted[p] = max(t.wanted[p], t.handled.Offsets[p])
		}
	}
	var err error
	for _, r := range records {
		if t.owns(r.Partition) {
			t.wanted[r.Partition] = max(t.wanted[r.Partition], r.Offset+1)
		} else {
			err = fmt.Errorf("partition %d: %w", r.Partition, errMoved)
		}
	}
	return err
}

// uncommitted returns nil if there is nothing to commit.
func (t *term) uncommitted() (offsets Offsets) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for p, offset := range t.wanted {
		if offset > t.committed[p] {
			if offsets == nil {
				offsets = noOffsets(len(t.wanted))
			}
			offsets[p] = offset
		}
	}
	return offsets
}

func (t *term) noteCommitted(offsets Offsets) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for p, offset := range offsets {
		t.committed[p] = min(max(t.committed[p], offset), t.wanted[p]) // wanted is lower after a restart
	}
}

// awaitIdle waits, once the term has ended, for the loop to finish what it has in hand.
func (t *term) awaitIdle(ctx context.Context) {
	for ctx.Err() == nil {
		t.mu.Lock()
		busy := t.busy
		t.mu.Unlock()
		if !busy {
			return
		}
		select {
		case <-t.idle:
		case <-ctx.Done():
		}
	}
}

// receipt is what the loop was last given, which counts as handled once it asks for more.
type receipt struct {
	term    *term
	restart *TopicID
	places  []nextOffset
}

type nextOffset struct {
	partition int32
	offset    int64
}

// begin reports false if the term has ended, and with it the right to its records.
func (r *receipt) begin(t *term) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r.term, t.busy = t, t.life.Err() == nil
	return t.busy
}

func (r *receipt) add(partition int32, next int64) {
	if n := len(r.places); n > 0 && r.places[n-1].partition == partition {
		r.places = r.places[:n-1]
	}
	r.places = append(r.places, nextOffset{partition, next})
}

func (r *receipt) settle() {
	t := r.term
	if t == nil {
		return
	}
	t.mu.Lock()
	if n := len(t.wanted); r.restart != nil {
		t.handled, t.wanted, t.committed = Position{*r.restart, noOffsets(n)}, noOffsets(n), noOffsets(n)
	}
	for _, at := range r.places {
		t.handled.Offsets = append(t.handled.Offsets, noOffsets(max(0, int(at.partition)+1-len(t.handled.Offsets)))...)
		t.handled.Offsets[at.partition] = at.offset
	}
	t.mu.Unlock()
	r.release()
	*r = receipt{places: r.places[:0]}
}

// release lets the term end without counting anything as handled.
func (r *receipt) release() {
	if t := r.term; t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.busy = false
		nudge(t.idle)
	}
}
