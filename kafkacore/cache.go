package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

// Cache is a topic's latest value for each key, decoded and kept current. It
// holds what a Table of the topic holds, and is safe for concurrent use. Values
// are shared between readers: do not change what they point to.
//
// The first state appears whole, once replay is done. While Kafka is away, or a
// recreated topic is read again, the cache keeps its last state.
//
// Only live records are decoded, and one that cannot be is never hidden. By
// default it fails the replay. If it comes later, its key is absent and the
// other keys stay current, but it is logged, ends every Watch, and is returned
// by Err until it is overwritten or deleted.
type Cache[K comparable, V any] struct {
	cacheCore
	keys    codec.Codec[K]
	values  codec.Codec[V]
	onError ErrorHandler

	mu      sync.RWMutex
	entries map[K]*cached[V]
	broken  map[string]*Error // by stored key

	watching sync.Mutex // guards the watchers and their fields
	watchers map[*watcher[K, V]]struct{}
}

// cacheCore is the part of a cache that does not depend on its types.
type cacheCore struct {
	table *Table
	rank  int64 // the order in which groups take gates
	// gate is held for writing while the content changes, and for reading by a group.
	gate sync.RWMutex

	stop            context.CancelFunc
	filled, stopped chan struct{}
	cause           error // set before stopped is closed
	refreshes       chan chan error
}

type cached[V any] struct {
	value             V
	offset, timestamp int64
	partition         int32
	spelling          uint32 // a hash of the stored key
}

// CacheOptions adjusts a Cache. The zero value is ready to use.
type CacheOptions struct {
	// Keys limits the cache to a range of stored keys.
	Keys KeyRange
	// OnError is asked about each live record that cannot be decoded, in place
	// of the default. The key of a skipped record is absent.
	OnError ErrorHandler
}

// OpenCache replays a topic and returns its state, which stays current until
// Close. ctx bounds only the replay. The errors are those of Wait.
func OpenCache[K comparable, V any](ctx context.Context, c *Cluster, topic string, keys codec.Codec[K], values codec.Codec[V]) (*Cache[K, V], error) {
	cache := StartCache(c, topic, keys, values, CacheOptions{})
	if err := cache.Wait(ctx); err != nil {
		cache.Close()
		return nil, err
	}
	return cache, nil
}

// StartCache is OpenCache with options and without the wait. The cache is
// empty until Wait returns nil.
func StartCache[K comparable, V any](c *Cluster, topic string, keys codec.Codec[K], values codec.Codec[V], options CacheOptions) *Cache[K, V] {
	ctx, stop := context.WithCancel(c.life)
	cache := &Cache[K, V]{
		cacheCore: cacheCore{
			table: OpenTable(c, topic, TableOptions{Keys: options.Keys}), rank: generations.Add(1),
			stop: stop, filled: make(chan struct{}), stopped: make(chan struct{}), refreshes: make(chan chan error),
		},
		keys: keys, values: values, onError: options.OnError, watchers: map[*watcher[K, V]]struct{}{},
	}
	go func() {
		defer close(cache.stopped)
		defer cache.table.Close()
		if cache.cause = cache.follow(ctx); ctx.Err() != nil {
			cache.cause = cache.failure(ErrClosed)
		}
	}()
	return cache
}

// Get returns a key's value.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if e := c.entries[key]; e != nil {
		return e.value, true
	}
	return value, false
}

// Len returns the number of keys.
func (c *Cache[K, V]) Len() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.entries)
}

// Copy returns the state at one moment, in a map that is yours.
func (c *Cache[K, V]) Copy() map[K]V {
	c.mu.RLock()
	defer c.mu.RUnlock()
	state := make(map[K]V, len(c.entries))
	for key, e := range c.entries {
		state[key] = e.value
	}
	return state
}

// All yields the state at one moment, in no order. The loop holds no lock.
func (c *Cache[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		c.mu.RLock()
		state := c.snapshot()
		c.mu.RUnlock()
		for i := range state {
			if !yield(state[i].Key, state[i].Value) {
				return
			}
		}
	}
}

// Err says why the cache is not the topic's current state: it has stopped, a
// live record cannot be decoded, or Kafka is out of reach.
func (c *Cache[K, V]) Err() error {
	if closed(c.stopped) {
		return c.cause
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return cmp.Or(c.anyBroken(), c.failure(c.table.Err()))
}

func (c *Cache[K, V]) anyBroken() error {
	for _, err := range c.broken {
		return err
	}
	return nil
}

// Wait returns once the topic is replayed. It waits through an outage. The
// error is an *Error around ErrNotFound, ErrDenied, ErrDecode, ErrClosed or that
// of ctx, or else what OnError returned.
func (c *cacheCore) Wait(ctx context.Context) error {
	select {
	case <-c.filled:
	case <-c.stopped:
	case <-ctx.Done():
	}
	switch {
	case closed(c.stopped):
		return c.cause
	case closed(c.filled):
		return nil
	}
	return c.failure(errors.Join(ctx.Err(), c.table.Err()))
}

// Refresh waits until the cache holds all that was committed before the call,
// such as your own write.
func (c *cacheCore) Refresh(ctx context.Context) error {
	if err := c.Wait(ctx); err != nil {
		return err
	}
	if err := c.table.Refresh(ctx); err != nil {
		return c.failure(err)
	}
	caughtUp := make(chan error, 1)
	for requests := c.refreshes; ; requests = nil {
		select {
		case requests <- caughtUp:
		case err := <-caughtUp:
			return c.failure(err)
		case <-c.stopped:
			return c.cause
		case <-ctx.Done():
			return c.failure(ctx.Err())
		}
	}
}

// Close stops following the topic and ends every Watch. The last state stays readable.
func (c *cacheCore) Close() {
	c.stop()
	<-c.stopped
}

func (c *cacheCore) core() *cacheCore { return c }

func (c *cacheCore) phase() Phase {
	switch {
	case closed(c.filled):
		return PhaseStream
	case c.table.Status().Total > 0:
		return PhaseReplay
	}
	return PhaseStart
}

// failure gives an error its phase, and leaves nil alone.
func (c *cacheCore) failure(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Phase: c.phase(), Topic: c.table.topic, Err: err}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
