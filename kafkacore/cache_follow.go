package kafkacore

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// cacheTurnBytes is how much of the table is decoded at a time.
const cacheTurnBytes = 128 << 10

var errTwoSpellings = errors.New("another live key has different bytes and decodes to the same")

// follow keeps the cache in step with its table, and returns why it cannot go on.
func (c *Cache[K, V]) follow(ctx context.Context) error {
	var cursor Cursor
	var refresh chan error
	var outage outageLog
	for {
		changed := c.table.Changed()
		behind, err := c.catchUp(ctx, &cursor)
		if err != nil {
			if closed(c.filled) && ctx.Err() == nil {
				slog.Error("a cache has stopped", "error", err)
			}
			return err
		}
		if behind != nil && !errors.Is(behind, ErrStale) && !closed(c.filled) {
			return c.failure(behind)
		}
		outage.note(c.table.topic, c.table.Err())
		if refresh != nil {
			refresh <- behind
		}
		select {
		case <-changed:
			refresh = nil
		case refresh = <-c.refreshes:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// catchUp applies what the cursor lacks. behind is why the table cannot say
// just now, and err stops the cache.
func (c *Cache[K, V]) catchUp(ctx context.Context, cursor *Cursor) (behind, err error) {
	var changes []Change
	for more := true; more && err == nil; {
		changes, more, behind = c.table.Changes(changes[:0], cursor, cacheTurnBytes)
		if errors.Is(behind, ErrStale) && c.table.Status().Ready {
			more, err = true, c.fill(ctx, cursor)
		} else if len(changes) > 0 {
			err = c.apply(changes)
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	return behind, err
}

// decoded is a Change with its types, or why it has none.
type decoded[K, V any] struct {
	key K
	cached[V]
	keyErr, valueErr error
}

func (c *Cache[K, V]) decode(r *Record) (d decoded[K, V]) {
	d.offset, d.timestamp, d.partition, d.spelling = r.Offset, r.Timestamp, r.Partition, uint32(hashKey(r.Key))
	if d.key, d.keyErr = c.keys.Decode(r.Key); d.keyErr == nil && !r.Deleted() {
		d.value, d.valueErr = c.values.Decode(r.Value)
	}
	return d
}

// failure returns nil if the record can take the place of held, which may be nil.
func (d *decoded[K, V]) failure(phase Phase, r *Record, held *cached[V]) *Error {
	switch {
	case r.Deleted():
	case d.keyErr != nil:
		return decodeError(phase, r, "key", d.keyErr)
	case d.valueErr != nil:
		return decodeError(phase, r, "value", d.valueErr)
	case held != nil && held.spelling != d.spelling:
		return decodeError(phase, r, "key", errTwoSpellings)
	}
	return nil
}

// judge returns the error that stops the cache, if any. kept says that Err is to tell of the record.
func (c *Cache[K, V]) judge(failure *Error) (kept bool, stop error) {
	switch {
	case c.onError != nil:
		return false, c.onError(failure)
	case !closed(c.filled):
		return false, failure
	}
	return true, nil
}

// fill replaces the content with the table's, which it decodes on every core.
// The table holds still meanwhile, so each key comes once and order does not matter.
func (c *Cache[K, V]) fill(ctx context.Context, cursor *Cursor) error {
	release := c.table.Hold()
	*cursor = c.table.Beginning()
	entries, broken := make(map[K]*cached[V], c.table.Len()), map[string]*Error{}

	var reading, storing sync.Mutex
	var stop error
	store := func(changes []Change, turn []decoded[K, V]) error {
		storing.Lock()
		defer storing.Unlock()
		block := make([]cached[V], len(turn))
		for i := 0; i < len(turn) && stop == nil; i++ {
			d, r := &turn[i], &changes[i].Record
			if failure := d.failure(PhaseReplay, r, entries[d.key]); failure == nil {
				block[i], entries[d.key] = d.cached, &block[i]
			} else if kept, err := c.judge(failure); kept {
				broken[string(r.Key)] = failure
			} else {
				stop = err
			}
		}
		return stop
	}
	var decoders errgroup.Group
	for range runtime.GOMAXPROCS(0) {
		decoders.Go(func() (err error) {
			var changes []Change
			var turn []decoded[K, V]
			for more := true; more && err == nil && ctx.Err() == nil; {
				reading.Lock()
				changes, more, _ = c.table.Changes(changes[:0], cursor, cacheTurnBytes) // a refusal leaves the cursor short of whole
				reading.Unlock()
				turn = turn[:0]
				for i := range changes {
					turn = append(turn, c.decode(&changes[i].Record))
				}
				err = store(changes, turn)
			}
			return err
		})
	}
	err := decoders.Wait()
	release()
	if err != nil || !cursor.Whole() {
		*cursor = Cursor{}
		return err
	}
	c.write(func() { c.replace(entries, broken) })
	return nil
}

func (c *Cache[K, V]) write(f func()) {
	c.gate.Lock()
	defer c.gate.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *Cache[K, V]) replace(entries map[K]*cached[V], broken map[string]*Error) {
	old := c.entries
	c.entries, c.broken = entries, broken
	if err := c.anyBroken(); err != nil {
		c.complain(err, true)
	}
	if !closed(c.filled) {
		close(c.filled)
		return
	}
	for key := range old {
		if entries[key] == nil {
			c.announce(Event[K, V]{Kind: Delete, Key: key}, true)
		}
	}
	for key, e := range entries {
		c.announce(putEvent(key, e), old[key] != nil)
	}
}

// apply takes changes in order. Only this goroutine writes, so it reads without the lock.
func (c *Cache[K, V]) apply(changes []Change) error {
	for i := range changes {
		r := changes[i].Clone() // a codec may keep the bytes, and with them a slab that the table has freed
		d := c.decode(&r)
		held := c.entries[d.key]
		failure, kept := d.failure(PhaseStream, &r, held), false
		if failure != nil {
			var stop error
			if kept, stop = c.judge(failure); stop != nil {
				return stop
			}
		}
		c.write(func() {
			delete(c.broken, string(r.Key))
			if kept {
				c.broken[string(r.Key)] = failure
				c.complain(failure, len(c.broken)&(len(c.broken)-1) == 0) // ever fewer of a flood
			}
			if failure == nil && !r.Deleted() {
				c.put(d.key, d.cached, held)
			} else if d.keyErr == nil && held != nil && held.spelling == d.spelling {
				delete(c.entries, d.key)
				*held = cached[V]{} // its block lives on
				c.announce(Event[K, V]{Kind: Delete, Key: d.key}, true)
			}
		})
	}
	return nil
}

func (c *Cache[K, V]) put(key K, e cached[V], held *cached[V]) {
	if held == nil {
		c.entries[key] = new(e)
	} else {
		*held = e
	}
	c.announce(putEvent(key, &e), held != nil)
}

// complain ends the watchers with a broken record's error.
func (c *Cache[K, V]) complain(err error, logged bool) {
	if logged {
		slog.Error("a cache lacks a key", "keys", len(c.broken), "error", err)
	}
	c.endWatchers(err)
}

// outageLog tells when a reader starts and stops waiting for Kafka, which no call returns.
type outageLog struct{ waiting bool }

func (o *outageLog) note(topic string, err error) {
	if err != nil && !o.waiting && !errors.Is(err, ErrClosed) {
		slog.Warn("cannot read a topic; trying again", "topic", topic, "error", err)
	} else if err == nil && o.waiting {
		slog.Info("reading a topic again", "topic", topic)
	}
	o.waiting = err != nil
}
