package feeds

import (
	"context"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, 4<<10)) }}

func getBuffer() []byte { return (*buffers.Get().(*[]byte))[:0] }

func putBuffer(b []byte) {
	if cap(b) <= 8*chunkBytes {
		buffers.Put(&b)
	}
}

// piece is events that were encoded for one client, and what they mean for it.
type piece struct {
	data    []byte
	at      kafkacore.Cursor
	reset   bool              // the client is not current any more
	current bool              // the client has caught up
	goal    kafkacore.Offsets // the client will have caught up once it is here
}

// catchUp is the work of bringing one client into a feed's ring. It has a goroutine of its own.
type catchUp struct {
	member *member
	pieces chan piece
	err    error // read once pieces is closed

	at   kafkacore.Cursor // where data leaves the client
	data []byte

	first    bool   // nothing has been sent on this connection
	unusable string // why the client's id is of no use
	empty    bool   // state mode: the client holds nothing
	cause    error  // why it left the ring
	from     *kafkacore.Mark
	start    kafkacore.Position // where from was when the client connected, if that is known
}

// send hands data over, and reports false if ctx ended first.
func (c *catchUp) send(ctx context.Context, p piece) bool {
	if p.data, p.at = c.data, c.at; c.from == nil && c.at.Valid() && !c.at.Whole() {
		p.at = kafkacore.Cursor{} // half a snapshot is no place to resume from
	}
	select {
	case c.pieces <- p:
		signal(c.member.wake)
		c.data = getBuffer()
		return true
	case <-ctx.Done():
		return false
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// subscription is one topic of one stream.
type subscription struct {
	feed    *feed
	member  member
	catchUp *catchUp // nil while the member is in the ring
	at      *kafkacore.Cursor
	current bool
	reset   bool // the last event pulled is a reset
	goal    kafkacore.Offsets
}

func (s *subscription) startCatchUp(ctx context.Context, c *catchUp) {
	c.member, c.pieces, c.at, c.data = &s.member, make(chan piece, 1), *s.at, getBuffer()
	s.catchUp = c
	go func() {
		c.err = s.feed.source.catchUp(ctx, c)
		putBuffer(c.data)
		close(c.pieces)
		signal(s.member.wake)
	}()
}

// pull appends the events that are waiting, about chunkBytes of them, and never blocks.
func (s *subscription) pull(ctx context.Context, out []byte, from *kafkacore.Mark) (_ []byte, more bool, err error) {
	if c := s.catchUp; c != nil {
		select {
		case p, open := <-c.pieces:
			if !open {
				s.catchUp = nil
				return out, true, c.err
			}
			*s.at, s.current, s.reset, s.goal = p.at, p.current || s.current && !p.reset, p.reset, p.goal
			if len(out) == 0 {
				putBuffer(out)
				return p.data, true, nil
			}
			defer putBuffer(p.data)
			return append(out, p.data...), true, nil
		default:
			return out, false, nil
		}
	}

	frames, after, more, cause := s.feed.take(make([]*frame, 0, 16), &s.member)
	if cause != nil {
		s.startCatchUp(ctx, &catchUp{cause: cause, from: from})
		return out, false, nil
	}
	// In log mode a client can be ahead of the feed: it has come from another replica, or wants only what is newer.
	var ahead kafkacore.Offsets
	if from != nil && len(frames) > 0 {
		ahead = s.at.Offsets
	}
	for _, fr := range frames {
		out = fr.appendFor(out, &s.member, ahead)
	}
	if from != nil && !after.Offsets.Covers(s.at.Offsets) {
		after.Offsets = furthest(after.Offsets, s.at.Offsets)
	}
	*s.at = after
	s.current = s.current || from == nil || after.Offsets.Covers(s.goal)
	return out, more, nil
}

func furthest(a, b kafkacore.Offsets) kafkacore.Offsets {
	both := make(kafkacore.Offsets, max(len(a), len(b)))
	for p := range both {
		both[p] = max(a.At(p), b.At(p))
	}
	return both
}

// appendFor appends the events in a member's range, less those before the offsets `had`.
func (f *frame) appendFor(out []byte, m *member, had kafkacore.Offsets) []byte {
	// A log-mode frame holds records of one partition, in order.
	if first := &f.events[0]; m.keys.All() && first.offset >= had.At(int(first.partition)) {
		return append(out, f.data...)
	}
	start := int32(0)
	for i := range f.events {
		e := &f.events[i]
		if m.wants(e) && e.offset >= had.At(int(e.partition)) {
			out = append(out, f.data[start:e.end]...)
		}
		start = e.end
	}
	return out
}
