package feeds

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	// chunkBytes is the size of a frame, and of a write, that is worth a system call.
	chunkBytes = 64 << 10
	ringBytes  = 8 << 20
	// A write costs far more than a record, so a feed wakes its clients at most
	// once in this time for each of them, and records gather meanwhile.
	gatherPerClient = 28 * time.Microsecond
	maxGather       = 28 * time.Millisecond
)

// errOutrun is why a member left the ring when nothing else went wrong.
var errOutrun = errors.New("the client fell behind")

// frame is encoded events. It does not change once it is published.
type frame struct {
	data   []byte
	events []event
	after  kafkacore.Cursor
}

// event locates one event of a frame, for clients that take only some.
type event struct {
	end       int32
	partition int32
	offset    int64
	key       []byte
	forAll    bool
}

func (f *frame) size() int { return cap(f.data) + 48*cap(f.events) + 8*len(f.after.Offsets) + 128 }

// source is the part of a feed that depends on its mode.
type source interface {
	// catchUp sends a client what it lacks, until its member has joined the ring.
	catchUp(ctx context.Context, c *catchUp) error
}

// feed is the shared ring of one topic's frames.
type feed struct {
	feedName
	encoder encoder
	hub     *Hub
	source  source
	stop    context.CancelFunc
	users   int // under the hub's lock
	down    atomic.Bool
	room    chan struct{} // signalled when a member has moved

	mu      sync.Mutex
	members []*member // in a steady order, so that each is woken at even intervals
	frames  []*frame
	first   int64            // the number of frames[0]
	bytes   int              // in frames
	head    kafkacore.Cursor // after all frames, and after what gave no event
	woken   time.Time
	waking  bool
}

// member is one client's place in a feed. The feed's lock guards it.
type member struct {
	keys  kafkacore.KeyRange
	wake  chan struct{}
	place int   // among the members
	next  int64 // the number of the frame to take
	out   error // why it is not in the ring; nil while it is
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (m *member) wants(e *event) bool { return e.forAll || m.keys.Contains(e.key) }

func (f *feed) add(m *member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m.out, m.place, f.members = errOutrun, len(f.members), append(f.members, m)
}

func (f *feed) remove(m *member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.members[len(f.members)-1]
	f.members[m.place], last.place = last, m.place
	f.members = slices.Delete(f.members, len(f.members)-1, len(f.members))
	signal(f.room)
}

// admit puts a member in the ring behind the last frame, and returns where that is.
func (f *feed) admit(m *member) kafkacore.Cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	m.out, m.next = nil, f.first+int64(len(f.frames))
	signal(f.room)
	return f.head
}

func (f *feed) position() kafkacore.Cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.head
}

// restart sends every member back to catching up.
func (f *feed) restart(cause error, head kafkacore.Cursor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.frames, f.first, f.bytes, f.head = nil, f.first+int64(len(f.frames)), 0, head
	for _, m := range f.members {
		m.out = cause
		signal(m.wake)
	}
}

// noteStall tells the clients when Kafka goes or returns.
func (f *feed) noteStall(err error) {
	if down := err != nil && !errors.Is(err, kafkacore.ErrNotFound); f.down.Swap(down) != down {
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, m := range f.members {
			signal(m.wake)
		}
	}
}

// builder collects the events of the next frame.
type builder struct {
	data   []byte
	events []event
	keys   []byte
}

// note takes all that was appended to data since the last note as one event.
func (b *builder) note(e event) {
	e.end = int32(len(b.data))
	b.events = append(b.events, e)
}

// publish empties the builder into a frame and moves the head.
func (f *feed) publish(b *builder, after kafkacore.Cursor) {
	var fr *frame
	if len(b.events) > 0 {
		// The keys are copied too, or a frame would keep alive all that they were read with.
		for _, e := range b.events {
			b.keys = append(b.keys, e.key...)
		}
		data := slices.Concat(b.data, b.keys)
		fr = &frame{data[:len(b.data)], slices.Clone(b.events), after}
		keys := data[len(b.data):]
		for i := range fr.events {
			e := &fr.events[i]
			e.key, keys = keys[:len(e.key)], keys[len(e.key):]
		}
		clear(b.events)
		if b.data, b.events, b.keys = b.data[:0], b.events[:0], b.keys[:0]; cap(b.data) > 4*chunkBytes {
			*b = builder{}
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.head = after; fr == nil {
		return
	}
	f.frames, f.bytes = append(f.frames, fr), f.bytes+fr.size()
	for f.bytes > ringBytes && len(f.frames) > 1 {
		f.dropFrame()
	}
	if !f.waking {
		f.waking = true
		gather := min(maxGather, gatherPerClient*time.Duration(len(f.members)))
		time.AfterFunc(time.Until(f.woken.Add(gather)), f.wakeMembers)
	}
}

func (f *feed) dropFrame() {
	f.bytes -= f.frames[0].size()
	f.frames[0], f.frames, f.first = nil, f.frames[1:], f.first+1
}

// wakeMembers wakes those that have something to take, and drops the frames that all have had.
func (f *feed) wakeMembers() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waking, f.woken = false, time.Now()
	end := f.first + int64(len(f.frames))
	hindmost := end
	for _, m := range f.members {
		if m.out != nil {
			continue
		}
		for f.first <= m.next && m.next < end && !slices.ContainsFunc(f.frames[m.next-f.first].events, func(e event) bool { return m.wants(&e) }) {
			m.next++
		}
		if m.next < end {
			signal(m.wake)
		}
		if m.next >= f.first {
			hindmost = min(hindmost, m.next)
		}
	}
	for f.first < hindmost {
		f.dropFrame()
	}
	signal(f.room)
}

// take returns a member's next frames, about chunkBytes of them, and where they leave it.
func (f *feed) take(dst []*frame, m *member) (frames []*frame, after kafkacore.Cursor, more bool, out error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m.out == nil && m.next < f.first {
		m.out = errOutrun
	}
	if m.out != nil {
		return dst, after, false, m.out
	}
	size := 0
	for _, fr := range f.frames[m.next-f.first:] {
		if size >= chunkBytes {
			signal(f.room)
			return dst, after, true, nil
		}
		dst, after, size = append(dst, fr), fr.after, size+len(fr.data)
		m.next++
	}
	signal(f.room)
	return dst, f.head, false, nil
}

// outpaces reports whether even the foremost member is a good part of the ring behind.
func (f *feed) outpaces() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	near, size := len(f.frames), 0
	for ; near > 0 && size < ringBytes/8; near-- {
		size += f.frames[near-1].size()
	}
	if near == 0 {
		return false
	}
	behind := false
	for _, m := range f.members {
		if m.out == nil && m.next >= f.first+int64(near) {
			return false
		}
		behind = behind || m.out == nil
	}
	return behind
}

// idle reports whether a member has had every frame.
func (f *feed) idle(m *member) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return m.out == nil && m.next == f.first+int64(len(f.frames))
}
