package harness

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"
)

// Mirror keeps a map from a state stream, as the simplest client would, over any number of connections.
type Mirror struct {
	// Connect gives the URL of the next connection, and the bytes after which to cut it.
	Connect func() (url string, cutAfter int64)
	// Token replaces the admin's.
	Token string
	// Pause is the time between connections, 20 ms at least.
	Pause time.Duration
	// Log is for log mode on one topic whose offsets have no holes: to skip one is a fault.
	Log bool

	mu     sync.Mutex
	state  map[string]map[string]string
	lastID string
	unseen map[int32]int64 // in log mode, each partition's first offset that has not come
	counts map[string]int
	fault  error
}

// Run follows the stream until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	m.mu.Lock()
	m.state, m.unseen, m.counts = map[string]map[string]string{}, map[int32]int64{}, map[string]int{}
	m.mu.Unlock()
	for ctx.Err() == nil {
		url, cutAfter := m.Connect()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		request.Header.Set("Authorization", "Bearer "+cmp.Or(m.Token, AdminToken))
		request.Header.Set("Last-Event-ID", m.lastID)
		if response, err := http.DefaultClient.Do(request); err == nil {
			if response.StatusCode == http.StatusOK {
				m.read(bufio.NewReader(io.LimitReader(response.Body, cutAfter)))
			} else {
				m.refused(response)
			}
			_ = response.Body.Close()
		}
		time.Sleep(max(m.Pause, 20*time.Millisecond))
	}
}

// refused notes a status at which a browser would give up. Only a missing topic is a reason for one.
func (m *Mirror) refused(response *http.Response) {
	body, _ := io.ReadAll(response.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counts[response.Status]++; response.StatusCode != http.StatusNotFound {
		m.fault = fmt.Errorf("a stream was refused with %s: %s", response.Status, body)
	}
}

func (m *Mirror) read(events *bufio.Reader) {
	type place struct {
		topic, key string
		partition  int32
	}
	seen := map[place]int64{}
	for {
		e, err := readEvent(events)
		if err != nil {
			return
		}
		m.mu.Lock()
		if f := e.Fields; m.Log && (e.Name == "put" || e.Name == "delete") {
			if m.state[f.Topic] == nil {
				m.state[f.Topic] = map[string]string{}
			}
			if f.Offset > m.unseen[f.Partition] {
				m.fault = fmt.Errorf("partition %d skipped from offset %d to %d", f.Partition, m.unseen[f.Partition], f.Offset)
			}
			m.unseen[f.Partition] = max(m.unseen[f.Partition], f.Offset+1)
		}
		switch f := e.Fields; e.Name {
		case "reset":
			m.state[f.Topic] = map[string]string{}
			m.counts["reset: "+f.Reason]++
			clear(seen)
		case "put":
			at := place{f.Topic, f.Key, f.Partition}
			if f.Offset < seen[at] {
				m.fault = fmt.Errorf("key %s went back from offset %d to %d", f.Key, seen[at], f.Offset)
			}
			m.state[f.Topic][f.Key], seen[at] = string(f.Value), f.Offset
		case "delete":
			delete(m.state[f.Topic], f.Key)
		case "end", "gap":
			if !f.Retry {
				m.fault = fmt.Errorf("%s: %s", e.Name, e.Data)
			}
		}
		if m.counts[e.Name]++; e.ID != "" {
			m.lastID = e.ID
		}
		m.mu.Unlock()
	}
}

// Holds reports whether the mirror has exactly these keys and JSON values for a topic.
func (m *Mirror) Holds(topic string, want map[string]string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state[topic] != nil && maps.Equal(m.state[topic], want)
}

// Report counts the events so far by name, and resets by reason too. The fault is the last
// broken promise: a key that went back within a connection, a record skipped, a stream ended for good.
func (m *Mirror) Report() (counts map[string]int, fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.counts), m.fault
}
