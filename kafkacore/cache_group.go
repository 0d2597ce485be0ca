package kafkacore

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// AnyCache is a *Cache of any types.
type AnyCache interface {
	Wait(context.Context) error
	Close()
	core() *cacheCore
}

// CacheGroup is caches that are used together. They replay side by side from StartCache on.
type CacheGroup []AnyCache

// Wait returns once every cache has replayed its topic, or with the first failure.
func (g CacheGroup) Wait(ctx context.Context) error {
	waits, ctx := errgroup.WithContext(ctx)
	for _, cache := range g {
		waits.Go(func() error { return cache.Wait(ctx) })
	}
	return waits.Wait()
}

// Read calls f while none of the caches changes. Kafka orders nothing across
// topics, so each is at a moment of its own. f must not call Read, Refresh or
// Close, which wait for it.
func (g CacheGroup) Read(f func()) {
	cores := make([]*cacheCore, len(g))
	for i, cache := range g {
		cores[i] = cache.core()
	}
	// Groups that overlap would deadlock if they took the gates in different orders.
	slices.SortFunc(cores, func(a, b *cacheCore) int { return cmp.Compare(a.rank, b.rank) })
	for _, core := range slices.Compact(cores) {
		core.gate.RLock()
		defer core.gate.RUnlock()
	}
	f()
}

// Close closes every cache.
func (g CacheGroup) Close() {
	for _, cache := range g {
		cache.Close()
	}
}
