package feeds

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/tables"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// narrowRange is the most keys that a snapshot takes from the key order. Beyond it, walking the table is cheaper.
const narrowRange = 5000

func (s *stateFeed) catchUp(ctx context.Context, c *catchUp) error {
	if c.first && len(c.at.Offsets) == 0 {
		s.reset(ctx, c, cmp.Or(c.unusable, "snapshot"))
	}
	for ctx.Err() == nil {
		switch err := s.tryCatchUp(ctx, c); {
		case err == nil:
			return nil
		case errors.Is(err, kafkacore.ErrStale):
			if !c.empty {
				s.reset(ctx, c, strings.TrimPrefix(err.Error(), kafkacore.ErrStale.Error()+": "))
			}
			c.at = kafkacore.Cursor{}
		case errors.Is(err, kafkacore.ErrNotFound):
			s.awaitTopic(ctx, c)
		case errors.Is(err, kafkacore.ErrUnavailable):
			pause(ctx, time.Second)
		default:
			return err
		}
	}
	return ctx.Err()
}

func (s *stateFeed) reset(ctx context.Context, c *catchUp, reason string) {
	c.at, c.empty = kafkacore.Cursor{}, true
	c.data = appendReset(c.data, s.topic, reason)
	c.send(ctx, piece{reset: true})
}

// awaitTopic shows a deleted topic as empty, until there is one of its name again.
func (s *stateFeed) awaitTopic(ctx context.Context, c *catchUp) {
	if !c.empty {
		s.reset(ctx, c, "the topic was deleted")
	}
	c.send(ctx, piece{current: true})
	for ctx.Err() == nil && !s.table.Status().Ready {
		if err := s.table.Err(); err != nil && !errors.Is(err, kafkacore.ErrNotFound) && !errors.Is(err, kafkacore.ErrUnavailable) {
			return
		}
		pause(ctx, 250*time.Millisecond)
	}
	s.reset(ctx, c, "the topic was created")
}

func (s *stateFeed) tryCatchUp(ctx context.Context, c *catchUp) (err error) {
	if err := tables.Current(ctx, s.table); err != nil {
		return err
	}
	var changes []kafkacore.Change
	switch {
	case len(c.at.Offsets) == 0:
		s.beginSnapshot(ctx, c)
	case !c.at.Valid():
		resumed, err := s.table.Resume(ctx, c.at)
		if err != nil {
			return err
		}
		c.at = resumed
	}
	for more, joined := true, false; !joined; {
		if more {
			changes, more, err = s.table.Changes(changes[:0], &c.at, chunkBytes)
		} else {
			changes, joined, err = s.join(ctx, c.member, changes[:0], &c.at)
		}
		if err != nil {
			return err
		}
		for i := range changes {
			// The client may hold any key that has changed, so one that fails the filter gets a delete.
			if r := &changes[i].Record; c.member.keys.Contains(r.Key) && (s.encoder.asSeen(r) || !changes[i].Initial) {
				c.data, c.empty = s.encoder.appendRecord(c.data, r), false
			}
		}
		if err := cmp.Or(s.encoder.filter.Err(), ctx.Err()); err != nil {
			return err
		}
		if joined || len(c.data) >= 2*chunkBytes || !more && len(c.data) > 0 {
			c.send(ctx, piece{current: !more})
		}
	}
	return nil
}

func (s *stateFeed) beginSnapshot(ctx context.Context, c *catchUp) {
	if !c.member.keys.All() {
		if page := s.table.Page(c.member.keys, nil, narrowRange); !page.More {
			for i := range page.Records {
				if r := &page.Records[i]; s.encoder.asSeen(r) {
					c.data, c.empty = s.encoder.appendRecord(c.data, r), false
				}
				if len(c.data) >= chunkBytes && !c.send(ctx, piece{}) {
					return
				}
			}
			c.at = page.Cursor
			return
		}
	}
	c.at = s.table.Beginning()
}
