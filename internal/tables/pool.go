// Package tables shares topic caches among requests, within one memory budget.
// A cache starts on first use and stops when it has been idle for a while.
package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	liveIdle = 10 * time.Minute
	// pastIdle also spaces the attempts at a topic that did not fit.
	pastIdle = time.Minute
)

// Pool holds the tables of all clusters.
type Pool struct {
	budget int64

	mu      sync.Mutex
	entries map[name]*entry
	used    int64
}

type name struct {
	cluster *kafkacore.Cluster
	topic   string
	cut     string // where a past state ends; empty for the live one
}

type entry struct {
	name
	loaded chan struct{} // closed once table or err is set
	table  *kafkacore.Table
	err    error
	stop   func()

	users     int
	size      int64
	refusedAt time.Time
	idleSince time.Time
	idle      *time.Timer
}

// NewPool returns a pool whose tables together stay within budget bytes.
func NewPool(budget int64) *Pool { return &Pool{budget: budget, entries: map[name]*entry{}} }

// Budget returns the bytes that all tables may take.
func (p *Pool) Budget() int64 { return p.budget }

// Acquire returns a topic's live table, which may still be replaying. Its Wait
// returns kafkacore.ErrTooLarge if it does not fit. Call release when done.
func (p *Pool) Acquire(ctx context.Context, c *kafkacore.Cluster, topic string) (table *kafkacore.Table, release func(), err error) {
	return p.acquire(ctx, name{cluster: c, topic: topic}, func(e *entry, options kafkacore.TableOptions) {
		e.table = kafkacore.OpenTable(c, topic, options)
		e.stop = e.table.Close
		close(e.loaded)
	})
}

// AcquireAt returns a topic's table as of a position. If ctx ends first, the
// reading goes on for a while, so that asking again gets further.
func (p *Pool) AcquireAt(ctx context.Context, c *kafkacore.Cluster, topic string, at kafkacore.Position) (table *kafkacore.Table, release func(), err error) {
	starts, err := c.Offsets(ctx, topic, kafkacore.LogStart) // retention changes the past too
	if err != nil {
		return nil, nil, err
	}
	return p.acquire(ctx, name{c, topic, fmt.Sprint(at, starts)}, func(e *entry, options kafkacore.TableOptions) {
		var life context.Context
		life, e.stop = context.WithCancel(context.Background())
		go func() {
			defer close(e.loaded)
			e.table, e.err = kafkacore.ReadTable(life, c, topic, at.Offsets, options)
		}()
	})
}

func (p *Pool) acquire(ctx context.Context, n name, start func(*entry, kafkacore.TableOptions)) (*kafkacore.Table, func(), error) {
	p.mu.Lock()
	e := p.entries[n]
	if e == nil || !e.refusedAt.IsZero() && time.Since(e.refusedAt) > pastIdle {
		p.drop(e)
		e = &entry{name: n, loaded: make(chan struct{})}
		p.entries[n] = e
		start(e, kafkacore.TableOptions{Admit: func(size int64, replaying bool) bool { return p.admit(e, size, replaying) }})
	}
	if e.users++; e.idle != nil {
		e.idle.Stop()
	}
	p.mu.Unlock()

	release := sync.OnceFunc(func() { p.release(e) })
	select {
	case <-e.loaded:
		if e.err == nil {
			return e.table, release, nil
		}
		release()
		return nil, nil, e.err
	case <-ctx.Done():
		release()
		return nil, nil, ctx.Err()
	}
}

// failure is why an entry is not worth keeping.
func (e *entry) failure() error {
	select {
	case <-e.loaded:
	default:
		return nil
	}
	if e.err != nil {
		return e.err
	}
	if status := e.table.Status(); !status.Ready && !errors.Is(status.Err, kafkacore.ErrUnavailable) {
		return status.Err
	}
	return nil
}

func (p *Pool) release(e *entry) {
	failure := e.failure()
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.users--; e.users > 0 {
		return
	}
	if failure != nil && !errors.Is(failure, kafkacore.ErrTooLarge) {
		p.drop(e)
		return
	}
	idle := liveIdle
	if e.cut != "" {
		idle = pastIdle
	}
	e.idleSince = time.Now()
	e.idle = time.AfterFunc(idle, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if e.users == 0 {
			p.drop(e)
		}
	})
}

func (p *Pool) drop(e *entry) {
	if e == nil || p.entries[e.name] != e {
		return
	}
	delete(p.entries, e.name)
	p.used -= e.size
	if e.idle != nil {
		e.idle.Stop()
	}
	go e.stop() // it may be waiting in admit, for the lock that we hold
}

// admit makes room by dropping idle tables, the longest idle first. A replay
// gets less room than a table in service, so that it is the newcomer that fails.
func (p *Pool) admit(e *entry, size int64, replaying bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries[e.name] != e {
		return true // it is being stopped
	}
	limit := p.budget
	if replaying {
		limit -= p.budget / 20
	}
	grows := size > e.size
	p.used, e.size, e.refusedAt = p.used-e.size, 0, time.Time{}
	for grows && p.used+size > limit {
		var oldest *entry
		for _, other := range p.entries {
			if other.users == 0 && other.size > 0 && (oldest == nil || other.idleSince.Before(oldest.idleSince)) {
				oldest = other
			}
		}
		if oldest == nil || e.users == 0 && e.idleSince.Before(oldest.idleSince) {
			e.refusedAt = time.Now()
			return false
		}
		p.drop(oldest)
	}
	p.used, e.size = p.used+size, size
	return true
}

// Stat describes one live table.
type Stat struct {
	Cluster *kafkacore.Cluster
	Topic   string
	Users   int
	kafkacore.TableStatus
}

// Stats describes the live tables, and counts the bytes that all tables take.
func (p *Pool) Stats() (stats []Stat, used int64) {
	var open []*kafkacore.Table
	p.mu.Lock()
	for _, e := range p.entries {
		if e.cut == "" {
			stats, open = append(stats, Stat{Cluster: e.cluster, Topic: e.topic, Users: e.users}), append(open, e.table)
		}
	}
	used = p.used
	p.mu.Unlock()
	for i, table := range open {
		stats[i].TableStatus = table.Status()
	}
	slices.SortFunc(stats, func(a, b Stat) int { return strings.Compare(a.Topic, b.Topic) })
	return stats, used
}
