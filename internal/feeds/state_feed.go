package feeds

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"

	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// maxMatchedKeys bounds, at about 100 MB, the keys that all filtered feeds remember.
const maxMatchedKeys = 4 << 20

var keySeed = maphash.MakeSeed()

// stateFeed publishes the changes of a topic's table.
type stateFeed struct {
	*feed
	table *kafkacore.Table

	// turn guards the rest. The cursor is not valid until a client joins.
	turn    sync.Mutex
	cursor  kafkacore.Cursor
	changes []kafkacore.Change
	builder builder
	// matched holds the hashes of the keys that pass the filter, so that only
	// they get a delete. Without it every change that fails the filter does.
	matched map[uint64]struct{}
}

func startStateFeed(life context.Context, f *feed) *stateFeed {
	// A live table is there at once, so this neither waits nor fails.
	table, release, _ := f.cluster.Tables.Acquire(context.Background(), f.cluster.Kafka, f.topic)
	s := &stateFeed{feed: f, table: table}
	go func() {
		defer release()
		s.run(life)
	}()
	return s
}

func (s *stateFeed) run(life context.Context) {
	for life.Err() == nil {
		changed := s.table.Changed()
		s.noteStall(s.table.Err())
		s.turn.Lock()
		more := s.cursor.Valid() && s.emit(s.collect())
		s.turn.Unlock()
		if !more {
			select {
			case <-changed:
			case <-life.Done():
			}
		}
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	s.forgetMatches()
}

func (s *stateFeed) collect() (more bool, err error) {
	s.changes, more, err = s.table.Changes(s.changes[:0], &s.cursor, chunkBytes)
	return more, err
}

// emit publishes what collect found, and passes on whether there is more.
func (s *stateFeed) emit(more bool, err error) bool {
	for i := range s.changes {
		if r := &s.changes[i].Record; s.encoder.keys.Contains(r.Key) && s.concernsClients(r) {
			s.builder.data = s.encoder.appendRecord(s.builder.data, r)
			s.builder.note(event{key: r.Key})
		}
	}
	clear(s.changes)
	if err = errors.Join(err, s.encoder.filter.Err()); err != nil {
		s.cursor, s.builder = kafkacore.Cursor{}, builder{}
		s.restart(errOutrun, s.cursor) // each client meets the error for itself
		return false
	}
	s.publish(&s.builder, s.cursor)
	return more
}

func (s *stateFeed) concernsClients(r *kafkacore.Record) bool {
	passes := s.encoder.asSeen(r)
	if s.matched == nil {
		return true
	}
	hash := maphash.Bytes(keySeed, r.Key)
	_, passed := s.matched[hash]
	if passes && !passed {
		s.remember(hash)
	} else if passed && !passes {
		delete(s.matched, hash)
		s.hub.matchedKeys.Add(-1)
	}
	return passes || passed
}

func (s *stateFeed) remember(hash uint64) {
	if s.matched[hash] = struct{}{}; s.hub.matchedKeys.Add(1) > maxMatchedKeys {
		s.forgetMatches()
	}
}

func (s *stateFeed) forgetMatches() {
	s.hub.matchedKeys.Add(int64(-len(s.matched)))
	s.matched = nil
}

// begin puts the feed at the table's present state.
func (s *stateFeed) begin(ctx context.Context) error {
	s.forgetMatches()
	if s.encoder.filter == nil {
		s.cursor = s.table.Cursor()
		return nil
	}
	snapshot := s.table.Snapshot(s.encoder.keys)
	matches, err := query.Match(ctx, snapshot, s.encoder.filter)
	if err != nil {
		return err
	}
	s.cursor, s.matched = snapshot.Cursor, map[uint64]struct{}{}
	for r := range matches.All() {
		if s.remember(maphash.Bytes(keySeed, r.Key)); s.matched == nil {
			break
		}
	}
	return nil
}

// join is Table.Changes for a client that is nearly caught up. The feed takes
// the same step while the table holds still, so if neither has more, both
// stand at one place and the client enters the ring with nothing missed or repeated.
func (s *stateFeed) join(ctx context.Context, m *member, dst []kafkacore.Change, at *kafkacore.Cursor) (changes []kafkacore.Change, joined bool, err error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if !s.cursor.Valid() {
		if err := s.begin(ctx); err != nil {
			return dst, false, err
		}
	}
	release := s.table.Hold()
	feedHasMore, feedErr := s.collect()
	changes, more, err := s.table.Changes(dst, at, chunkBytes)
	release()
	if joined = !s.emit(feedHasMore, feedErr) && s.cursor.Valid() && !more && err == nil; joined {
		s.admit(m)
	}
	return changes, joined, err
}
