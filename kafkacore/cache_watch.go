package kafkacore

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
)

// EventKind says what an Event means.
type EventKind string

// The kinds of event.
const (
	Put    EventKind = "put"    // set the key
	Delete EventKind = "delete" // remove the key
	Ready  EventKind = "ready"  // the snapshot is complete; there is no key
)

// Event is what Cache.Watch yields.
type Event[K, V any] struct {
	Kind  EventKind
	Key   K
	Value V // of a Put
	// The record behind a Put.
	Partition int32
	Offset    int64
	Timestamp int64 // milliseconds since the epoch
}

func putEvent[K, V any](key K, e *cached[V]) Event[K, V] {
	return Event[K, V]{Put, key, e.value, e.partition, e.offset, e.timestamp}
}

// Watch yields a Put for each key, then Ready, then the changes, with no gap.
// Applied in order to a map, the events give the cache's state, also when the
// topic is recreated. Get is never behind an event.
//
// Any number of loops may run, and a slow one holds up nobody: it skips a key's
// intermediate values, never its last. An error is the last thing yielded: one
// of Wait, or ErrDecode as Cache describes.
func (c *Cache[K, V]) Watch(ctx context.Context) iter.Seq2[Event[K, V], error] {
	return c.watch(ctx, true)
}

// Changes is Watch without the snapshot: Ready, then what changes after it.
func (c *Cache[K, V]) Changes(ctx context.Context) iter.Seq2[Event[K, V], error] {
	return c.watch(ctx, false)
}

func (c *Cache[K, V]) watch(ctx context.Context, withSnapshot bool) iter.Seq2[Event[K, V], error] {
	return func(yield func(Event[K, V], error) bool) {
		w := &watcher[K, V]{wake: make(chan struct{}, 1)}
		defer c.unsubscribe(w)
		events, err := c.subscribe(ctx, w, withSnapshot)
		for {
			for i := 0; i < len(events) && ctx.Err() == nil; i++ {
				if !yield(events[i], nil) {
					return
				}
			}
			if err = cmp.Or(err, c.failure(ctx.Err())); err != nil {
				yield(Event[K, V]{}, err)
				return
			}
			events, err = c.await(ctx, w)
		}
	}
}

func (c *Cache[K, V]) subscribe(ctx context.Context, w *watcher[K, V], withSnapshot bool) (events []Event[K, V], err error) {
	if err := c.Wait(ctx); err != nil {
		return nil, err
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if err := c.anyBroken(); err != nil {
		return nil, err
	}
	if withSnapshot {
		events = c.snapshot()
	}
	c.watching.Lock()
	defer c.watching.Unlock()
	c.watchers[w] = struct{}{}
	return append(events, Event[K, V]{Kind: Ready}), nil
}

func (c *Cache[K, V]) unsubscribe(w *watcher[K, V]) {
	c.watching.Lock()
	defer c.watching.Unlock()
	delete(c.watchers, w)
}

func (c *Cache[K, V]) snapshot() []Event[K, V] {
	events := make([]Event[K, V], 0, len(c.entries)+1)
	for key, e := range c.entries {
		events = append(events, putEvent(key, e))
	}
	return events
}

// await returns what the watcher has not had, in order, and any error that follows it.
func (c *Cache[K, V]) await(ctx context.Context, w *watcher[K, V]) (events []Event[K, V], err error) {
	select {
	case <-w.wake:
	case <-ctx.Done():
	case <-c.stopped:
		err = c.cause
	}
	c.watching.Lock()
	pending, err := w.pending, cmp.Or(w.err, err)
	w.pending = nil
	c.watching.Unlock()
	for _, p := range slices.SortedFunc(maps.Values(pending), func(a, b pendingEvent[K, V]) int { return cmp.Compare(a.turn, b.turn) }) {
		events = append(events, p.Event)
	}
	return events, err
}

// watcher holds the last event of each key that its loop has not taken, so it
// is bounded by the state that the loop knows and the state that there is.
type watcher[K comparable, V any] struct {
	pending map[K]pendingEvent[K, V]
	turns   int64
	err     error
	wake    chan struct{}
}

type pendingEvent[K, V any] struct {
	Event[K, V]
	turn  int64
	known bool // the loop has had a value for the key
}

// announce tells the watchers of a change to a key, which had a value before it or not.
func (c *Cache[K, V]) announce(event Event[K, V], had bool) {
	c.watching.Lock()
	defer c.watching.Unlock()
	for w := range c.watchers {
		p, waiting := w.pending[event.Key]
		if !waiting {
			p.known = had
		}
		if event.Kind == Delete && !p.known {
			delete(w.pending, event.Key)
			continue
		}
		if w.pending == nil {
			w.pending = map[K]pendingEvent[K, V]{}
		}
		w.turns++
		w.pending[event.Key] = pendingEvent[K, V]{event, w.turns, p.known}
		nudge(w.wake)
	}
}

func (c *Cache[K, V]) endWatchers(err error) {
	c.watching.Lock()
	defer c.watching.Unlock()
	for w := range c.watchers {
		w.err = err
		nudge(w.wake)
	}
	clear(c.watchers)
}

// nudge wakes the reader of a channel of one slot, and never waits.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
