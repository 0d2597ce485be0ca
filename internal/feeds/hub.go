// Package feeds turns topics into the events of the record stream.
//
// Clients that ask the same of a topic share a feed, which encodes each record
// once into a bounded ring of frames. A client that is not in that ring, being
// new or slow, catches up by itself from the table or from Kafka and then
// joins. So no client has a queue, and none waits for another.
package feeds

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// The limits that are not settings.
const (
	MaxTopics = 32   // in one stream
	maxFeeds  = 2000 // distinct pairs of topic and filter
	maxScans  = 16   // log-mode clients that read from Kafka for themselves at one time
)

// Hub holds the open streams of one replica and the feeds that they share.
type Hub struct {
	maxStreams int
	salt       string
	scans      chan struct{}
	// matchedKeys counts the keys that filtered feeds remember.
	matchedKeys atomic.Int64
	sentBytes   atomic.Int64
	dropped     atomic.Int64

	mu      sync.Mutex
	feeds   map[feedName]*feed
	streams map[*Stream]struct{}
	stopped bool
	open    sync.WaitGroup
}

// NewHub returns a hub for so many streams. Ids are valid only among hubs with the same salt.
func NewHub(maxStreams int, salt string) *Hub {
	return &Hub{maxStreams: maxStreams, salt: salt, scans: make(chan struct{}, maxScans), feeds: map[feedName]*feed{}, streams: map[*Stream]struct{}{}}
}

// feedName is equal for clients that can share frames.
type feedName struct {
	cluster                   *clusters.Cluster
	topic, view, text, filter string
	log                       bool
	maxValue                  int
	keys                      uint64
}

// acquire returns the feed for one topic of a query, and starts it if it is new.
func (h *Hub) acquire(q *Query, topic Topic) (*feed, error) {
	name := feedName{cluster: q.Cluster, topic: topic.Name, view: topic.View.ID(), text: q.Text, filter: q.Filter, log: q.From != nil, maxValue: q.MaxValue}
	var keys kafkacore.KeyRange
	if q.Text != "" || q.Filter != "" {
		// A filter must not run on keys that its author may not see: passing its cost limit would tell of them.
		keys, name.keys = q.Keys, h.digestOf(string(q.Keys.From), q.Keys.To)
	}
	if f := h.share(name, nil); f != nil {
		return f, nil
	}
	matcher, err := filter.New(topic.View, q.Text, q.Filter)
	if err != nil {
		return nil, err
	}
	f := &feed{hub: h, feedName: name, encoder: encoder{topic.View, matcher, keys, q.MaxValue}, room: make(chan struct{}, 1)}
	if f = h.share(name, f); f == nil {
		return nil, &End{Reason: "too-many-filters", Detail: "this server has as many different topics and filters open as it takes", Retry: true}
	}
	return f, nil
}

// share counts one more user of the named feed. If there is none, it starts fresh, unless that is nil or one too many.
func (h *Hub) share(name feedName, fresh *feed) *feed {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[name]
	if f == nil {
		if f = fresh; f == nil || len(h.feeds) >= maxFeeds {
			return nil
		}
		var life context.Context
		life, f.stop = context.WithCancel(context.Background())
		if name.log {
			f.source = startLogFeed(life, f)
		} else {
			f.source = startStateFeed(life, f)
		}
		h.feeds[name] = f
	}
	f.users++
	return f
}

func (h *Hub) release(f *feed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if f.users--; f.users == 0 {
		delete(h.feeds, f.feedName)
		f.stop()
	}
}

func (h *Hub) register(s *Stream) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.stopped:
		return Shutdown
	case len(h.streams) >= h.maxStreams:
		return &End{Reason: "too-many-connections", Detail: fmt.Sprintf("this server takes %d streams at most", h.maxStreams), Retry: true}
	}
	h.streams[s] = struct{}{}
	h.open.Add(1)
	return nil
}

func (h *Hub) unregister(s *Stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, registered := h.streams[s]; registered {
		delete(h.streams, s)
		h.open.Done()
	}
}

// Shutdown refuses new streams, ends the others and waits until they are closed.
func (h *Hub) Shutdown() {
	defer h.open.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopped = true
	for s := range h.streams {
		s.end(Shutdown)
	}
}

// Client is who holds a stream.
type Client struct {
	Actor   string
	Address string
}

// Info describes an open stream.
type Info struct {
	Client
	Cluster string
	Topics  []string
	Log     bool
	Filter  string
	Since   time.Time
	Ready   bool
	Lag     int64 // offsets between the client and its feeds
	Bytes   int64
}

// Streams describes the open streams, the furthest behind first.
func (h *Hub) Streams() []Info {
	h.mu.Lock()
	open := make([]*Stream, 0, len(h.streams))
	for s := range h.streams {
		open = append(open, s)
	}
	h.mu.Unlock()
	infos := make([]Info, len(open))
	for i, s := range open {
		infos[i] = s.info()
	}
	slices.SortFunc(infos, func(a, b Info) int { return cmp.Or(cmp.Compare(b.Lag, a.Lag), a.Since.Compare(b.Since)) })
	return infos
}

// Stats counts what the hub has open and has done.
type Stats struct {
	Streams, Feeds int
	SentBytes      int64
	Dropped        int64 // clients that took nothing for too long
}

// Stats returns the hub's counts.
func (h *Hub) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Stats{len(h.streams), len(h.feeds), h.sentBytes.Load(), h.dropped.Load()}
}
