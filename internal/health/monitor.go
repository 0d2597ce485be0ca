// Package health polls a cluster with a few bulk requests and keeps the result
// as one snapshot, which the topic list, the dashboard, the banner, the
// consumer groups and the metrics all read.
package health

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	// Interval is the time between polls, and between the samples of a trend.
	Interval = 5 * time.Second
	// patience is how long a page waits for Kafka before it makes do with the snapshot.
	patience  = 2 * time.Second
	quickPoll = 200 * time.Millisecond
)

// Monitor keeps the snapshot of one cluster.
type Monitor struct {
	kafka *kafkacore.Cluster
	wake  chan struct{}

	mu       sync.Mutex
	snapshot *Snapshot
	changed  chan struct{} // closed when snapshot is replaced
	upcoming chan struct{} // closed when the next poll to start has ended
	thorough bool          // the next poll also reads what seldom changes
}

// NewMonitor returns a monitor that knows nothing until Run is called.
func NewMonitor(kafka *kafkacore.Cluster) *Monitor {
	return &Monitor{
		kafka: kafka, wake: make(chan struct{}, 1), changed: make(chan struct{}), upcoming: make(chan struct{}),
		snapshot: &Snapshot{Controller: Unknown, Brokers: []Broker{}},
	}
}

// Run polls until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	ticker := time.NewTicker(Interval)
	defer ticker.Stop()
	for p, due := (poller{kafka: m.kafka}), true; ; {
		m.mu.Lock()
		done, thorough, last := m.upcoming, m.thorough, m.snapshot
		m.upcoming, m.thorough = make(chan struct{}), false
		m.mu.Unlock()

		next := p.poll(ctx, last, due, thorough)
		if ctx.Err() != nil {
			return
		}
		m.mu.Lock()
		close(m.changed)
		m.snapshot, m.changed = next, make(chan struct{})
		m.mu.Unlock()
		close(done)

		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			due = true
		case <-m.wake:
			due = false
		}
	}
}

// Snapshot returns the last poll's result at once. It is never nil.
func (m *Monitor) Snapshot() *Snapshot {
	snapshot, _ := m.Watch()
	return snapshot
}

// Watch returns the snapshot, and a channel that is closed when there is a newer one.
func (m *Monitor) Watch() (*Snapshot, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.snapshot, m.changed
}

// Refresh polls now, policies included, and waits a moment for the result.
// Call it after changing a topic or a group, so that the next page shows that.
func (m *Monitor) Refresh(ctx context.Context) *Snapshot { return m.pollNow(ctx, true) }

// Fresh returns a new snapshot if polling is quick on this cluster, else the last one.
func (m *Monitor) Fresh(ctx context.Context) (*Snapshot, error) {
	last, err := m.First(ctx)
	if err != nil || last.took > quickPoll {
		return last, err
	}
	return m.pollNow(ctx, false), nil
}

// First is Snapshot, but waits for the first poll if that is still under way.
func (m *Monitor) First(ctx context.Context) (*Snapshot, error) {
	if snapshot, changed := m.Watch(); snapshot.Status == "" {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return m.Snapshot(), nil
}

func (m *Monitor) pollNow(ctx context.Context, thorough bool) *Snapshot {
	m.mu.Lock()
	done := m.upcoming
	m.thorough = m.thorough || thorough
	m.mu.Unlock()
	select {
	case m.wake <- struct{}{}:
	default:
	}
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return m.Snapshot()
}

// Topics returns the topics that exist now, by name, with the snapshot's
// figures, for one request to Kafka. If Kafka does not answer, it returns those
// seen last, and fails only if there never were any. The slice is the caller's.
func (m *Monitor) Topics(ctx context.Context) ([]Topic, error) {
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	meta, err := m.kafka.Metadata(brief)
	snapshot := m.Snapshot()
	if err != nil && snapshot.Topics == nil {
		return nil, err
	} else if err != nil {
		return slices.Clone(snapshot.Topics), nil
	}
	if !slices.EqualFunc(snapshot.Topics, meta.Topics, Topic.describes) {
		snapshot = m.Refresh(brief)
	}
	topics := make([]Topic, len(meta.Topics))
	for i, layout := range meta.Topics {
		if topics[i], _ = snapshot.Topic(layout.Name); !topics[i].describes(layout) {
			topics[i] = newTopic(layout)
		}
	}
	return topics, nil
}

func (t Topic) describes(layout kafkacore.Topic) bool {
	return t.Name == layout.Name && t.layout.ID == layout.ID && t.Partitions == len(layout.Partitions)
}
