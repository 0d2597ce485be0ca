package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

const (
	// checkInterval bounds how long a new partition or a recreated topic goes
	// unnoticed: a fetch names its topic, and so says nothing of either.
	checkInterval = 2 * time.Second
	maxRetryDelay = time.Second
	// stallAfter is longer than an ordinary change of leader.
	stallAfter  = 3 * time.Second
	mailboxSize = 2
	maxLanes    = 4 // for each broker; their decoding runs in parallel
)

// session is the one fetch loop, behind both Scan and Follow. It keeps a lane
// running for each partition and owns all decisions about errors.
type session struct {
	cluster *Cluster
	name    string
	from    Position
	stop    func(partition int) int64

	progress   Progress
	partitions []*partitionRead
	replaying  int   // partitions that have not reached their goal
	lookupErr  error // from the last description of the topic
	vanished   bool  // the topic was seen to be missing
	unpacker   unpacker

	// The running lanes, their mailbox, and what ends them.
	lanes     sync.WaitGroup
	mailbox   chan delivery
	laneLife  context.Context
	stopLanes context.CancelFunc
}

type partitionRead struct {
	cursor
	running   bool
	told      int64 // the log start that the caller knows
	goal      int64 // where replay ends, or unknown
	replayed  bool
	currentAt time.Time
	err       error
	errSince  time.Time
}

// run returns nil only if yield asked it to stop.
func (s *session) run(ctx context.Context, yield func(Update) bool) error {
	s.unpacker.topic, s.progress.TopicID = s.name, s.from.TopicID
	s.renewLanes()
	defer s.endLanes()
	due, delay := time.Now(), retryDelay
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		if s.cluster.life.Err() != nil {
			return ErrClosed
		}
		// A check that is due goes first: after a slow caller, the mailbox may hold another topic's records.
		if !time.Now().Before(due) {
			reset := s.check(ctx)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if !s.report(reset, yield) {
				return nil
			}
			due = time.Now().Add(checkInterval)
			if s.troubled() {
				due, delay = time.Now().Add(delay), min(2*delay, maxRetryDelay)
			} else {
				delay = retryDelay
			}
			timer.Reset(time.Until(due))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.cluster.life.Done():
		case <-timer.C:
		case d := <-s.mailbox:
			if !s.take(d, yield) {
				return nil
			}
			if soon := time.Now().Add(delay); d.err != nil && soon.Before(due) {
				due = soon
				timer.Reset(delay)
			}
		}
	}
}

func (s *session) take(d delivery, yield func(Update) bool) bool {
	for i := range d.stretches {
		st := &d.stretches[i]
		p := s.partitions[st.ID]
		p.cursor, s.progress.Ends[st.ID] = st.cursor, st.end
		if p.goal == unknown {
			p.goal = st.end
		}
		if !st.currentAt.IsZero() {
			p.currentAt = st.currentAt
		}
		if st.end != unknown {
			p.err = nil
		}
		quiet := st.from == st.next && s.progress.Offsets[st.ID] == st.next && p.told == st.start
		if p.told = st.start; !quiet && !s.unpacker.unpack(st, func(b Batch) bool {
			s.progress.Offsets[b.Partition] = b.Next
			return yield(Update{Batch: b, Progress: &s.progress})
		}) {
			return false
		}
		s.noteReplayed(p)
	}
	for _, id := range d.released {
		s.partitions[id].running = false
		s.partitions[id].fail(d.err)
	}
	if s.replaying == 0 && !s.progress.Replayed {
		return s.report(nil, yield)
	}
	return true
}

func (s *session) noteReplayed(p *partitionRead) {
	if !p.replayed && (p.done() || p.stop == endless && p.goal != unknown && p.next >= p.goal) {
		p.replayed = true
		s.replaying--
	}
}

func (p *partitionRead) fail(err error) {
	if p.err == nil {
		p.errSince = time.Now()
	}
	if p.err = err; p.done() {
		p.err = nil
	}
}

// knowsBetter reports whether a layout is older than the one in use. A broker
// that was frozen or cut off may name a deposed leader, whose shorter log would
// pass for a truncation. Lasting trouble means that the epochs did start anew.
func (p *partitionRead) knowsBetter(layout Partition) bool {
	return p.addr != "" && layout.epoch < p.epoch && (p.err == nil || time.Since(p.errSince) < stallAfter)
}

func (s *session) troubled() bool {
	return s.lookupErr != nil || slices.ContainsFunc(s.partitions, func(p *partitionRead) bool { return p.err != nil })
}

// report brings the progress up to date and yields it.
func (s *session) report(reset error, yield func(Update) bool) bool {
	s.progress.Stalled = s.lookupErr
	s.progress.Replayed = s.progress.Replayed || len(s.partitions) > 0 && s.replaying == 0
	for i, p := range s.partitions {
		if s.progress.Replayed && (i == 0 || p.currentAt.Before(s.progress.CurrentAt)) {
			s.progress.CurrentAt = p.currentAt
		}
		if p.err != nil && (time.Since(p.errSince) >= stallAfter || !errors.Is(p.err, ErrUnavailable)) {
			s.progress.Stalled = cmp.Or(s.progress.Stalled, p.err)
		}
	}
	return yield(Update{Batch: Batch{Partition: -1}, Reset: reset, Progress: &s.progress})
}

// check compares the topic with what the lanes assume, and starts those that are missing.
func (s *session) check(ctx context.Context) (reset error) {
	topic, err := s.cluster.Topic(ctx, s.name)
	if s.lookupErr = err; err != nil {
		if errors.Is(err, ErrNotFound) && len(s.partitions) > 0 {
			s.renewLanes()
			s.vanished = true
		}
		return nil
	}
	// Without topic ids, before Kafka 2.8, having seen it gone is all there is to go by.
	if known := s.progress.TopicID; known != topic.ID && known != (TopicID{}) || s.vanished && topic.ID == (TopicID{}) {
		reset = ErrRecreated
	}
	for i, p := range s.partitions {
		if reset == nil && i < len(topic.Partitions) && p.knowsBetter(topic.Partitions[i]) {
			topic.Partitions[i] = p.Partition
		}
		if errors.Is(p.err, ErrTruncated) {
			reset = cmp.Or(reset, p.err)
		}
		if p.running && i < len(topic.Partitions) && (p.addr != topic.Partitions[i].addr || p.epoch != topic.Partitions[i].epoch) {
			s.renewLanes()
		}
	}
	if reset != nil {
		s.renewLanes()
		s.from, s.progress, s.partitions, s.replaying = Position{}, Progress{}, nil, 0
	}
	s.progress.TopicID, s.vanished = topic.ID, false
	s.addPartitions(len(topic.Partitions))
	s.startLanes(topic)
	return reset
}

func (s *session) addPartitions(count int) {
	for id := len(s.partitions); id < count; id++ {
		p := &partitionRead{goal: unknown, told: unknown, currentAt: s.progress.CurrentAt}
		if p.currentAt.IsZero() {
			p.currentAt = time.Now() // true once replay is done, since its goal is learnt later
		}
		p.cursor = cursor{next: unknown, stop: s.stop(id), end: unknown, lastEpoch: unknown}
		if s.from.Offsets != nil {
			p.next = s.from.Offsets.At(id)
		}
		s.partitions, s.replaying = append(s.partitions, p), s.replaying+1
		s.progress.Offsets, s.progress.Ends = append(s.progress.Offsets, p.next), append(s.progress.Ends, unknown)
		s.noteReplayed(p)
	}
}

func (s *session) startLanes(topic Topic) {
	byLeader := map[string][]*cursor{}
	for i, layout := range topic.Partitions {
		switch p := s.partitions[i]; {
		case p.running || p.done():
		case layout.addr == "":
			p.fail(partitionError(s.name, layout.ID, sarama.ErrLeaderNotAvailable))
		default:
			c := p.cursor
			c.verify = c.lastEpoch != unknown && (c.verify || c.epoch != layout.epoch)
			c.Partition, c.end, p.Partition, p.verify, p.running = layout, unknown, layout, c.verify, true
			byLeader[layout.addr] = append(byLeader[layout.addr], &c)
		}
	}
	life, width := s.laneLife, min(maxLanes, runtime.GOMAXPROCS(0))
	for addr, cursors := range byLeader {
		for some := range slices.Chunk(cursors, (len(cursors)+width-1)/width) {
			l := &lane{cluster: s.cluster, topic: s.name, addr: addr, cursors: some, out: s.mailbox}
			s.lanes.Go(func() { l.run(life) })
		}
	}
}

// renewLanes ends all lanes and forgets what they had fetched.
func (s *session) renewLanes() {
	if s.stopLanes != nil {
		s.endLanes()
	}
	s.laneLife, s.stopLanes = context.WithCancel(s.cluster.life)
	s.mailbox = make(chan delivery, mailboxSize)
	for _, p := range s.partitions {
		p.running = false
	}
}

func (s *session) endLanes() {
	s.stopLanes()
	s.lanes.Wait()
}
