package logs

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	// pageBytes ends a page of large records early.
	pageBytes = 16 << 20
	// heldBytes bounds the matches that wait for their turn. Each partition may hold one more.
	heldBytes = 32 << 20
	// roundTime is the longest that a round means to take, since its matches show only at its end.
	roundTime = 2 * time.Second

	reportInterval = 200 * time.Millisecond
)

// Search is one page of a query. Kafka reads only forwards, so it goes in
// rounds, each over a wider window of every partition, and merges what they find.
type Search struct {
	Query
	Total   int64 // the offsets that there are to read
	Missing []int // the partitions that a Partial query has left out
	// Exact is false if retention has removed records, or compaction has among those read so far.
	Exact bool

	kafka      *kafkacore.Cluster
	topic      kafkacore.Topic
	partitions []*partition
	inRound    atomic.Int64 // offsets read by the round under way
}

// Partitions returns how many partitions the topic has.
func (s *Search) Partitions() int { return len(s.topic.Partitions) }

// Read returns how many of the Total have been read.
func (s *Search) Read() int64 { return s.Total - s.unread() + s.inRound.Load() }

func (s *Search) unread() (n int64) {
	for _, p := range s.partitions {
		n += max(0, p.unread.To-p.unread.From)
	}
	return n
}

// Page returns the records of Run all at once.
func (s *Search) Page(ctx context.Context) (page []kafkacore.Record, err error) {
	err = s.Run(ctx, func(found []kafkacore.Record) { page = append(page, found...) })
	return page, err
}

// Run finds up to Limit records. It reports them as soon as their order is
// certain, and reports none several times a second while it reads.
func (s *Search) Run(ctx context.Context, report func(found []kafkacore.Record)) error {
	count, size := 0, 0
	room := func() bool { return count < s.Limit && size < pageBytes }
	for room() {
		next, err := s.Peek(ctx, func() { report(nil) })
		if next == nil {
			return err
		}
		var found []kafkacore.Record
		for p := s.first(); p != nil && len(p.found) > 0 && room(); p = s.first() {
			count, size = count+1, size+p.found[0].Size()
			found = append(found, p.take())
		}
		report(found)
	}
	return nil
}

// Peek reads until it knows the next record, which stays the next. It returns nil if there is none.
func (s *Search) Peek(ctx context.Context, progress func()) (*kafkacore.Record, error) {
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for p := s.first(); p != nil; p = s.first() {
		if len(p.found) > 0 {
			return new(p.found[0]), nil
		}
		if err := s.round(ctx, ticker.C, progress); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// first returns the partition whose turn it is. If that has found nothing, it has to be read further.
func (s *Search) first() (first *partition) {
	var least int64
	for _, p := range s.partitions {
		rank := p.edge
		if len(p.found) > 0 {
			rank = s.rank(&p.found[0])
		} else if p.unread.Empty() {
			continue
		}
		if first == nil || rank < least || rank == least && !s.OldestFirst {
			first, least = p, rank
		}
	}
	return first
}

// rank is lower for a record that comes sooner.
func (s *Search) rank(r *kafkacore.Record) int64 {
	if s.OldestFirst {
		return r.Timestamp
	}
	return -r.Timestamp
}

func (s *Search) selective() bool { return s.Filter != nil || s.Key != nil }

func (s *Search) matches(r *kafkacore.Record) bool {
	return (s.Key == nil || r.Key != nil && bytes.Equal(r.Key, s.Key)) && s.Filter.Match(r)
}

// round reads the next window of each partition that is short of matches, on all processors.
func (s *Search) round(ctx context.Context, ticks <-chan time.Time, progress func()) error {
	windows, procs, began := s.plan(), runtime.GOMAXPROCS(0), time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for some := range slices.Chunk(windows, (len(windows)+procs-1)/procs) {
		group.Go(func() error { return s.scan(ctx, some) })
	}
	done := make(chan error, 1)
	go func() { done <- group.Wait() }()
	for {
		select {
		case <-ticks:
			progress()
		case err := <-done:
			if s.inRound.Store(0); err != nil {
				return err
			}
			for _, w := range windows {
				w.close(roundTime.Seconds() / time.Since(began).Seconds())
			}
			return nil
		}
	}
}

func (s *Search) plan() (windows []*window) {
	room := heldBytes
	for _, p := range s.partitions {
		room -= p.bytes
	}
	// Where matches are rare, partitions keep in step, which makes for fewer and fuller rounds.
	inStep := s.selective() && room > heldBytes/2
	for _, p := range s.partitions {
		if !p.unread.Empty() && (len(p.found) == 0 || inStep && len(p.found) < s.Limit) {
			windows = append(windows, s.window(p))
		}
	}
	for _, w := range windows {
		w.room = room / len(windows)
	}
	return windows
}

func (s *Search) scan(ctx context.Context, windows []*window) error {
	from, to, of := make(kafkacore.Offsets, s.Partitions()), make(kafkacore.Offsets, s.Partitions()), map[int32]*window{}
	for _, w := range windows {
		from[w.partition.id], to[w.partition.id], of[int32(w.partition.id)] = w.From, w.To, w
	}
	for batch, err := range s.kafka.Scan(ctx, s.Topic, from, to) {
		if err != nil {
			return err
		}
		if w := of[batch.Partition]; w != nil && !w.add(&batch) {
			delete(of, batch.Partition)
		}
		if err := s.Filter.Err(); err != nil || len(of) == 0 {
			return err
		}
	}
	return nil
}
