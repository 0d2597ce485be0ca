package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"
)

// Position is a place in a topic.
type Position struct {
	TopicID TopicID // zero for whichever topic has the name
	Offsets Offsets // the next to read; nil for the log's start
}

// Position is Offsets, with the id of the topic that they belong to.
func (c *Cluster) Position(ctx context.Context, topic string, mark Mark) (at Position, err error) {
	err = c.withTopic(ctx, topic, func(t Topic) error {
		at.TopicID = t.ID
		at.Offsets, err = c.offsets(ctx, t, mark)
		return err
	})
	return at, err
}

// Update is what Follow yields: a batch, news of the reader, or both.
type Update struct {
	Batch // Partition is -1 when there is none
	// Reset says, with ErrRecreated or ErrTruncated, that the log does not
	// continue what was read so far. Reading starts again from the log's start.
	Reset error
	*Progress
}

// Progress is where a reader stands. It is valid until the next update.
type Progress struct {
	// Position is past all that was yielded. An offset is -1 until its partition has answered.
	Position
	Ends Offsets // as last seen, or -1
	// Replayed turns true once each partition is read to the end it had at the start.
	Replayed bool
	// CurrentAt is a moment before which all that was committed has been yielded.
	CurrentAt time.Time
	// Stalled is why some partition cannot be read just now. The reader keeps
	// trying, after ErrNotFound and ErrDenied too.
	Stalled error
}

// Follow reads a topic's committed records from a position on, without end. It
// rides out leader changes and outages and takes up new partitions. The only
// errors are the last: that of ctx, or ErrClosed.
//
// All who follow topics on one Cluster share one long poll for each broker. A
// slow caller holds up nobody else.
func (c *Cluster) Follow(ctx context.Context, topic string, from Position) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		s := &session{cluster: c, name: topic, from: from, stop: func(int) int64 { return endless }}
		if err := s.run(ctx, func(u Update) bool { return yield(u, nil) }); err != nil {
			yield(Update{}, err)
		}
	}
}

// Scan reads a topic's committed records from one set of offsets up to, but
// not including, another. A nil from is the log's start and a nil to is LogEnd.
// Partitions interleave; one whose from is not below its to is left out.
//
// Scan waits out a leader change, but ends with ErrUnavailable when a
// partition stays out of reach, and with ErrNotFound, ErrDenied, ErrRecreated
// or ErrTruncated at once.
func (c *Cluster) Scan(ctx context.Context, topic string, from, to Offsets) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		s := &session{cluster: c, name: topic, from: Position{Offsets: from}, stop: to.At}
		if to == nil {
			s.stop = func(int) int64 { return unknown }
		}
		var failed error
		err := s.run(ctx, func(u Update) bool {
			if failed = cmp.Or(u.Reset, u.Stalled); failed != nil {
				return false
			}
			if u.Partition >= 0 && !yield(u.Batch, nil) {
				return false
			}
			return !u.Replayed
		})
		if errors.Is(failed, ErrRecreated) {
			failed = fmt.Errorf("topic %q: %w", topic, failed)
		}
		if err = cmp.Or(failed, err); err != nil {
			yield(Batch{}, err)
		}
	}
}
