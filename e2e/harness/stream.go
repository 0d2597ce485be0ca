package harness

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// Event is one event of a record stream.
type Event struct {
	Name, ID, Data string
	Fields         struct {
		Topic, Key, Reason, Kafka string
		Value                     json.RawMessage
		Partition                 int32
		Offset, From, To          int64
		Retry                     bool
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
