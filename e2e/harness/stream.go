package harness

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// Event is one event of a record stream.
type Event struct {
	Name, ID, Data string
	Fields         struct {
		Topic, Key, Reason, Kafka string
		Value                     json.RawMessage
		Partition                 int32
		Offset, From, To          int64
	}
}

// String is the event in short, such as `put a=1`, `delete a` or `ready`.
func (e Event) String() string {
	switch f := e.Fields; e.Name {
	case "put":
		return fmt.Sprintf("put %s=%s", f.Key, f.Value)
	case "delete":
		return "delete " + f.Key
	case "status":
		return "status " + f.Kafka
	case "gap":
		return fmt.Sprintf("gap %d:%d-%d", f.Partition, f.From, f.To)
	case "end":
		return "end " + f.Reason
	}
	return e.Name
}

// readEvent drops an event that is cut off, as a browser does.
func readEvent(r *bufio.Reader) (e Event, err error) {
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			return Event{}, err
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "":
			return e, json.Unmarshal([]byte(e.Data), &e.Fields)
		case "event":
			e.Name = value
		case "data":
			e.Data = value
		case "id":
			e.ID = value
		}
	}
}

// Stream is one connection to a record stream.
type Stream struct {
	io.Closer
	LastID string

	t      testing.TB
	events *bufio.Reader
}

// Stream opens the default cluster's record stream with a query, until the test ends.
func (c Client) Stream(t testing.TB, query string, headers ...string) *Stream {
	t.Helper()
	response := c.Open(t, http.MethodGet, API+"/stream?"+query, nil, headers...)
	t.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the stream %s answered %s", query, response.Status)
	}
	return &Stream{Closer: response.Body, t: t, events: bufio.NewReader(response.Body)}
}

// Next returns the next event that is not a bookmark.
func (s *Stream) Next() Event {
	s.t.Helper()
	for {
		e, err := readEvent(s.events)
		check(s.t, err)
		if e.ID != "" {
			s.LastID = e.ID
		}
		if e.Name != "bookmark" {
			return e
		}
	}
}

// Expect fails the test unless these events, in short, come next. It returns the last.
func (s *Stream) Expect(events ...string) (last Event) {
	s.t.Helper()
	for _, want := range events {
		if last = s.Next(); last.String() != want {
			s.t.Fatalf("got the event %.200s (%.200s), want %s", last, last.Data, want)
		}
	}
	return last
}

// Mirror keeps a map from a state stream, as the simplest client would, over any number of connections.
type Mirror struct {
	// Connect gives the URL of the next connection, and the bytes after which to cut it.
	Connect func() (url string, cutAfter int64)

	mu     sync.Mutex
	state  map[string]map[string]string
	lastID string
	counts map[string]int
	fault  error
}

// Run follows the stream until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	for ctx.Err() == nil {
		url, cutAfter := m.Connect()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		request.Header.Set("Authorization", "Bearer "+AdminToken)
		request.Header.Set("Last-Event-ID", m.lastID)
		if response, err := http.DefaultClient.Do(request); err == nil {
			if response.StatusCode == http.StatusOK {
				m.read(bufio.NewReader(io.LimitReader(response.Body, cutAfter)))
			}
			_ = response.Body.Close()
		}
		time.Sleep(20 * time.Millisecond)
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
		if m.state == nil {
			m.state, m.counts = map[string]map[string]string{}, map[string]int{}
		}
		switch f := e.Fields; e.Name {
		case "reset":
			m.state[f.Topic] = map[string]string{}
			clear(seen)
		case "put":
			at := place{f.Topic, f.Key, f.Partition}
			if f.Offset < seen[at] {
				m.fault = fmt.Errorf("key %s went back from offset %d to %d", f.Key, seen[at], f.Offset)
			}
			m.state[f.Topic][f.Key], seen[at] = string(f.Value), f.Offset
		case "delete":
			delete(m.state[f.Topic], f.Key)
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

// Report counts the events so far by name, and says whether a key ever went back within a connection.
func (m *Mirror) Report() (counts map[string]int, fault error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.counts), m.fault
}
