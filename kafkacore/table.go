package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Table is a topic's latest record for each key, kept current in memory. It is
// safe for concurrent use.
//
// Its content is a function of the log alone, so two tables at the same offsets
// agree. Only committed records count. Records that retention removes leave the
// table. Records without a key are counted, not kept. As in Kafka's compaction,
// a tombstone removes only its own partition's record; of a key's live copies
// in several partitions, Record.Outranks picks the state.
//
// A table is partial until Wait has returned nil, and again while it replays a
// topic that was recreated or cut back.
type Table struct {
	cluster *Cluster
	topic   string
	options TableOptions
	stop    context.CancelFunc
	stopped chan struct{}

	// gate is held for writing while records are applied, and for reading by Hold.
	gate sync.RWMutex

	mu       sync.RWMutex
	state    *state
	progress Progress
	history  history
	failed   error
	changed  chan struct{}

	refresh       coalesced[Offsets]
	tombstoneLife coalesced[time.Duration]
}

// TableOptions are the optional settings of a table.
type TableOptions struct {
	// Keys limits the table to a range of keys.
	Keys KeyRange
	// Admit is asked about the table's size in bytes whenever that changes. If
	// it refuses, the table empties and fails with ErrTooLarge.
	Admit func(size int64, replaying bool) bool
}

// TableStatus describes a table at one moment.
type TableStatus struct {
	Ready bool
	// Err is why the table is not current. It recovers by itself, except from ErrTooLarge and ErrClosed.
	Err         error
	Read, Total int64 // offsets, for a progress bar
	Keys        int
	Contested   int   // keys that live in more than one partition
	Keyless     int64 // records without a key
	Bytes       int64
	// Complete is true if neither compaction nor retention has removed any of the records up to here.
	Complete bool
}

func newTable(c *Cluster, topic string, options TableOptions) *Table {
	t := &Table{cluster: c, topic: topic, options: options, stopped: make(chan struct{}), changed: make(chan struct{})}
	t.clear()
	return t
}

// OpenTable starts to replay a topic and then follows it until Close.
func OpenTable(c *Cluster, topic string, options TableOptions) *Table {
	t := newTable(c, topic, options)
	var ctx context.Context
	ctx, t.stop = context.WithCancel(c.life)
	go func() {
		defer close(t.stopped)
		t.fail(t.follow(ctx))
	}()
	return t
}

// ReadTable returns the table that the log gives up to the offsets `to`, or up
// to LogEnd for nil. It does not change, and needs no Close.
func ReadTable(ctx context.Context, c *Cluster, topic string, to Offsets, options TableOptions) (*Table, error) {
	t := newTable(c, topic, options)
	t.stop = func() {}
	close(t.stopped)
	progress := &Progress{}
	for batch, err := range c.Scan(ctx, topic, nil, to) {
		if err != nil {
			return nil, err
		}
		for len(progress.Offsets) <= int(batch.Partition) {
			progress.Offsets = append(progress.Offsets, 0)
		}
		progress.Offsets[batch.Partition] = batch.Next
		if err := t.take(Update{Batch: batch, Progress: progress}); err != nil {
			return nil, err
		}
	}
	t.progress.Replayed = true
	return t, nil
}

// Topic returns the topic's name.
func (t *Table) Topic() string { return t.topic }

// Close stops following the topic and frees the table's memory.
func (t *Table) Close() {
	t.stop()
	<-t.stopped
}

func (t *Table) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		for u, err := range t.cluster.Follow(ctx, t.topic, Position{}) {
			if err != nil {
				return ErrClosed
			}
			// After a long outage the cleaner may have removed tombstones that we never saw.
			if u.compacted && u.Replayed && !t.keepsTombstones(ctx, u.CurrentAt, time.Now()) {
				t.write(t.clear)
				break
			}
			if err := t.take(u); err != nil {
				return err
			}
		}
	}
	return ErrClosed
}

// write runs f under the locks and wakes whoever waits for a change.
func (t *Table) write(f func()) {
	t.gate.Lock()
	defer t.gate.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
	close(t.changed)
	t.changed = make(chan struct{})
}

func (t *Table) clear() {
	t.state, t.progress = newState(t.topic), Progress{}
	t.history = history{generation: generations.Add(1), truncatedAt: t.history.truncatedAt}
}

func (t *Table) fail(err error) {
	t.write(func() {
		t.clear()
		t.failed = err
	})
}

func (t *Table) take(u Update) error {
	allowed := replaySlack
	if t.progress.Replayed { // from the update after, so that the first readers need not wait for the tidying
		allowed = liveSlack
	}
	t.write(func() {
		if errors.Is(u.Reset, ErrTruncated) {
			t.history.truncatedAt = time.Now()
		}
		if u.Reset != nil {
			t.clear()
		}
		t.track(u)
		if u.Partition < 0 {
			return
		}
		if u.Start > t.state.log.partitions[u.Partition].start {
			t.expire(u.Batch)
		}
		t.history.compacted = t.history.compacted || u.compacted
		if keys := t.options.Keys; !keys.All() {
			u.Records = slices.DeleteFunc(u.Records, func(r Record) bool { return r.Key != nil && !keys.Contains(r.Key) })
		}
		t.state.apply(u.Records)
	})
	t.reclaim(allowed)
	admit := func() bool { return t.options.Admit == nil || t.options.Admit(t.state.size(), !t.progress.Replayed) }
	if !admit() {
		if t.reclaim(liveSlack); !admit() {
			return fmt.Errorf("the state of topic %q is %w for the memory allowed", t.topic, ErrTooLarge)
		}
	}
	return nil
}

// track copies the reader's progress, at a cost per batch that does not grow with the partitions.
func (t *Table) track(u Update) {
	if u.Replayed && !t.progress.Replayed {
		t.history.replayedAt = time.Now()
	}
	if u.Partition >= 0 && len(t.progress.Offsets) == len(u.Offsets) {
		t.progress.Offsets[u.Partition] = u.Next
		if len(u.Ends) > 0 {
			t.progress.Ends[u.Partition] = u.Ends[u.Partition]
		}
		return
	}
	t.progress = *u.Progress
	t.progress.Offsets, t.progress.Ends = slices.Clone(u.Offsets), slices.Clone(u.Ends)
	log := &t.state.log
	log.partitions = append(log.partitions, make([]partitionLog, len(u.Offsets)-len(log.partitions))...)
}

// reclaim frees dead space in short turns, between which readers get the lock.
func (t *Table) reclaim(allowed slack) {
	for s := t.state; s.log.exceeds(allowed); {
		t.mu.Lock()
		s.log.reclaim(allowed, s.index.move)
		t.mu.Unlock()
	}
}

// Changed returns a channel that is closed at the next change of content or
// status. Take it before you look, and you miss nothing.
func (t *Table) Changed() <-chan struct{} {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.changed
}

// Hold keeps the table from changing until release is called. Reading is allowed meanwhile.
func (t *Table) Hold() (release func()) {
	t.gate.RLock()
	return t.gate.RUnlock
}

// Status describes the table.
func (t *Table) Status() TableStatus {
	t.mu.RLock()
	defer t.mu.RUnlock()
	s := t.state
	status := TableStatus{
		Ready: t.ready(), Err: cmp.Or(t.failed, t.progress.Stalled),
		Keys: s.keys, Contested: s.contested, Keyless: s.keyless, Bytes: s.size(), Complete: !t.history.compacted,
	}
	for p, next := range t.progress.Offsets {
		start := s.log.partitions[p].start
		status.Complete = status.Complete && start == 0
		status.Read += max(0, next-start)
		status.Total += max(0, max(next, t.progress.Ends.At(p))-start)
	}
	return status
}

// refusal is a reason not to wait for the table.
func (t *Table) refusal() error {
	if err := t.progress.Stalled; err != nil && !errors.Is(err, ErrUnavailable) && (!t.progress.Replayed || !errors.Is(err, errUndecodable)) {
		return err
	}
	return t.failed
}

func (t *Table) ready() bool { return t.progress.Replayed && t.refusal() == nil }

// Err is the Err of Status, for less work.
func (t *Table) Err() error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return cmp.Or(t.failed, t.progress.Stalled)
}
