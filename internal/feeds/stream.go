package feeds

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	heartbeat = 10 * time.Second // and up to 4 s of jitter
	// freeIDSize is the size of id that every write carries. A longer one waits for as many bytes of events.
	freeIDSize = 256
)

// Stream is one client's connection.
type Stream struct {
	life   context.Context
	end    context.CancelCauseFunc
	hub    *Hub
	query  Query
	client Client
	since  time.Time
	digest uint64
	wake   chan struct{}
	starts []*catchUp

	mu    sync.Mutex // guards what info reads
	subs  []*subscription
	marks []kafkacore.Cursor // where each topic stands in what has been written
	ready bool
	sent  int64

	down   bool
	idDebt int // bytes of events to go before the next id
}

// Open checks a query and takes a place for its stream. An *End is a refusal
// to send as an event; any other error means that the request cannot work.
func (h *Hub) Open(ctx context.Context, q Query, client Client) (*Stream, error) {
	s := &Stream{hub: h, query: q, client: client, since: time.Now(), digest: h.digest(&q), wake: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancelCause(ctx)
	var unusable string
	s.marks, unusable = h.marks(&q)
	for i, topic := range q.Topics {
		f, err := h.acquire(&q, topic)
		if err != nil {
			s.Close()
			return nil, err
		}
		sub := &subscription{feed: f, member: member{keys: q.Keys, wake: s.wake}, at: &s.marks[i]}
		f.add(&sub.member)
		s.subs, s.starts = append(s.subs, sub), append(s.starts, &catchUp{first: true, unusable: unusable, from: q.From})
	}
	err := h.register(s)
	if err == nil {
		err = s.check(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Context ends with the one given to Open, and at the hub's shutdown.
func (s *Stream) Context() context.Context { return s.life }

// Close gives up the stream's place.
func (s *Stream) Close() {
	s.end(nil)
	s.hub.unregister(s)
	for _, sub := range s.subs {
		sub.feed.remove(&sub.member)
		s.hub.release(sub.feed)
	}
}

// Run writes events until its context ends, a write fails or a topic cannot be
// streamed any more. Each Write holds whole events, but for a leading `retry:`.
func (s *Stream) Run(w io.Writer) error {
	ctx := s.life
	for i, sub := range s.subs {
		sub.startCatchUp(ctx, s.starts[i])
	}
	s.starts = nil
	if _, err := w.Write(appendRetry(nil, 500)); err != nil {
		return err
	}
	beat := time.NewTicker(heartbeat + rand.N(4*time.Second))
	defer beat.Stop()
	for bookmark := false; ctx.Err() == nil; {
		more, err := s.writePending(ctx, w, bookmark)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.hub.dropped.Add(1)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if bookmark = false; more {
			signal(s.wake)
		}
		select {
		case <-s.wake:
		case <-beat.C:
			bookmark = true
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (s *Stream) writePending(ctx context.Context, w io.Writer, bookmark bool) (more bool, err error) {
	s.mu.Lock()
	out, more, err := s.gather(ctx, getBuffer(), bookmark)
	s.sent += int64(len(out))
	s.mu.Unlock()
	defer putBuffer(out)
	if len(out) > 0 {
		s.hub.sentBytes.Add(int64(len(out)))
		if _, failed := w.Write(out); failed != nil {
			return false, failed
		}
	}
	return more, err
}

func (s *Stream) gather(ctx context.Context, out []byte, bookmark bool) (_ []byte, more bool, err error) {
	var opening []kafkacore.Cursor
	if s.sent == 0 {
		opening = slices.Clone(s.marks)
	}
	current, down := true, false
	for _, sub := range s.subs {
		var pending bool
		if out, pending, err = sub.pull(ctx, out, s.query.From); err != nil {
			return out, false, err
		}
		// A reset carries "start over" itself, or a break behind it would resume onto an emptied map.
		if sub.reset {
			out, s.ready, sub.reset = s.identify(out, s.marks), false, false
		}
		more, current, down = more || pending, current && sub.current, down || sub.feed.down.Load()
	}
	if down != s.down {
		out, s.down = appendStatus(out, down), down
	}
	if current && !s.ready {
		out, s.ready, s.idDebt = append(out, readyEvent...), true, 0
	} else if bookmark {
		out, s.idDebt = append(out, bookmarkEvent...), 0
	}
	if len(out) == 0 {
		return out, more, nil
	}
	if s.idDebt -= len(out); s.idDebt <= 0 {
		size := len(out)
		out = s.identify(out, s.marks)
		if s.idDebt = len(out) - size - freeIDSize; len(out)-size > maxIDSize+len("id: \n") {
			return out[:0], false, errTooManyPartitions
		}
	}
	if opening != nil {
		first := bytes.Index(out, []byte("\n\n")) + 2
		out = slices.Replace(out, 0, first, s.identify(slices.Clone(out[:first]), opening)...)
	}
	return out, more, nil
}

// identify makes an id the last line of the last event in out, unless it has one.
func (s *Stream) identify(out []byte, marks []kafkacore.Cursor) []byte {
	if out[len(out)-3] != '}' { // as all data ends
		return out
	}
	return append(appendID(append(out[:len(out)-1], "id: "...), s.digest, marks), "\n\n"...)
}

func (s *Stream) info() Info {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := &s.query
	info := Info{Client: s.client, Cluster: q.Cluster.Name, Log: q.From != nil, Filter: q.Filter, Since: s.since, Ready: s.ready, Bytes: s.sent}
	for _, sub := range s.subs {
		info.Topics = append(info.Topics, sub.feed.topic)
		if sub.catchUp != nil || !sub.feed.idle(&sub.member) {
			info.Lag += sub.at.Offsets.Until(sub.feed.position().Offsets)
		}
	}
	return info
}
