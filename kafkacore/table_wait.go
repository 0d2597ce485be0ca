package kafkacore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Wait returns once the table has replayed the topic. It waits through an
// outage, but returns ErrNotFound, ErrDenied, ErrTooLarge and ErrClosed at once.
func (t *Table) Wait(ctx context.Context) error {
	return t.waitFor(ctx, func() bool { return true })
}

// waitFor waits until the table is ready and reached, called under its lock, is true.
func (t *Table) waitFor(ctx context.Context, reached func() bool) error {
	for {
		t.mu.RLock()
		done, err, stalled, changed := t.ready() && reached(), t.refusal(), t.progress.Stalled, t.changed
		t.mu.RUnlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			if stalled != nil {
				return fmt.Errorf("%w: %w", ctx.Err(), stalled)
			}
			return ctx.Err()
		}
	}
}

// Sync waits until the table has read up to the topic's high watermarks, which
// it returns. A transaction that is still open holds it up.
func (t *Table) Sync(ctx context.Context) (Offsets, error) {
	return t.reach(ctx, HighWatermark)
}

// Refresh waits until the table holds all that was committed before the call.
// Calls at the same time share their requests to Kafka.
func (t *Table) Refresh(ctx context.Context) error {
	_, err := t.refresh.get(ctx, time.Now(), func() (Offsets, error) { return t.reach(ctx, LogEnd) })
	return err
}

func (t *Table) reach(ctx context.Context, mark Mark) (Offsets, error) {
	end, err := t.cluster.Position(ctx, t.topic, mark)
	if err != nil {
		return nil, err
	}
	// The table may still believe that the topic is missing; it looks again shortly.
	for changed := t.Changed(); errors.Is(t.Err(), ErrNotFound) && ctx.Err() == nil; changed = t.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return end.Offsets, t.waitFor(ctx, func() bool { return t.progress.TopicID == end.TopicID && t.progress.Offsets.Covers(end.Offsets) })
}

// coalesced holds the latest result of a question that many ask at once.
type coalesced[T any] struct {
	once  sync.Once
	turn  chan struct{}
	asked time.Time
	value T
}

// get returns an answer that was asked for after since.
func (c *coalesced[T]) get(ctx context.Context, since time.Time, ask func() (T, error)) (value T, err error) {
	c.once.Do(func() { c.turn = make(chan struct{}, 1) })
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	if !c.asked.After(since) {
		asked := time.Now()
		if value, err = ask(); err != nil {
			return value, err
		}
		c.asked, c.value = asked, value
	}
	return c.value, nil
}
