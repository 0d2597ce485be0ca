package feeds

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// A client keeps its place among the scans for a turn, and not while it is slow to take what was read.
const (
	scanTurn     = 2 * time.Second
	scanPatience = 250 * time.Millisecond
)

func (l *logFeed) catchUp(ctx context.Context, c *catchUp) error {
	select {
	case <-l.begun:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		if failure := l.failure.Load(); failure != nil {
			return *failure
		}
		end, err := l.locate(ctx, kafkacore.LogEnd)
		if err == nil {
			err = l.place(ctx, c, end)
		}
		if err != nil {
			return err
		}
		// The ring keeps what follows its head for the client, who reads up to there by itself.
		head := l.admit(c.member)
		if head.TopicID != end.TopicID {
			err = kafkacore.ErrRecreated // the feed will soon notice too
		}
		for err == nil && !c.at.Offsets.Covers(head.Offsets) {
			err = l.scan(ctx, c, head.Offsets)
		}
		if err == nil {
			c.send(ctx, piece{goal: end.Offsets})
			return nil
		}
		if errors.Is(err, kafkacore.ErrTruncated) {
			c.cause = err
		} else if !passing(err) {
			return err
		}
		pause(ctx, 500*time.Millisecond)
	}
	return ctx.Err()
}

// place finds where the client goes on, and owns up with a gap if that is not where it left off.
func (l *logFeed) place(ctx context.Context, c *catchUp, end kafkacore.Position) error {
	left, mark, reason := c.at.Offsets, kafkacore.LogStart, c.unusable
	switch {
	case len(left) == 0:
		mark = *c.from
	case c.at.TopicID != end.TopicID:
		reason = "the topic was recreated"
	case !end.Offsets.Covers(left) || errors.Is(c.cause, kafkacore.ErrTruncated):
		reason = "the log was cut back"
	default:
		return nil
	}
	at := c.start
	if len(left) > 0 || at.Offsets == nil || at.TopicID != end.TopicID {
		var err error
		if at, err = l.locate(ctx, mark); err != nil {
			return err
		}
	}
	for p := 0; reason != "" && p < max(len(left), len(at.Offsets)); p++ {
		c.data = appendGap(c.data, l.topic, int32(p), kafkacore.Span{From: left.At(p), To: at.Offsets.At(p)}, reason)
	}
	c.at, c.cause, c.unusable = kafkacore.Cursor{Position: at}, nil, ""
	c.send(ctx, piece{})
	return nil
}

// scan takes one turn at reading from Kafka for a client.
func (l *logFeed) scan(ctx context.Context, c *catchUp, to kafkacore.Offsets) error {
	select {
	case l.hub.scans <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := l.scanTurn(ctx, c, to)
	<-l.hub.scans
	if l.encoder.filter.Err() == nil {
		c.send(ctx, piece{})
	}
	return cmp.Or(l.encoder.filter.Err(), err, ctx.Err())
}

func (l *logFeed) scanTurn(ctx context.Context, c *catchUp, to kafkacore.Offsets) error {
	deadline, from := time.Now().Add(scanTurn), c.at.Offsets
	c.at.Offsets = append(slices.Clone(from), make(kafkacore.Offsets, max(0, len(to)-len(from)))...)
	for batch, err := range l.cluster.Kafka.Scan(ctx, l.topic, from, to) {
		if err != nil {
			return err
		}
		if !batch.Lost.Empty() {
			c.data = appendGap(c.data, l.topic, batch.Partition, batch.Lost, "retention")
		}
		for i := range batch.Records {
			r := &batch.Records[i]
			if c.member.keys.Contains(r.Key) && l.passes(r) {
				c.data = l.encoder.appendRecord(c.data, r)
			}
			if c.at.Offsets[batch.Partition] = r.Offset + 1; len(c.data) < chunkBytes || l.encoder.filter.Err() != nil {
				continue
			}
			brief, cancel := context.WithTimeout(ctx, scanPatience)
			sent := c.send(brief, piece{})
			if cancel(); !sent {
				return nil
			}
			c.at.Offsets = slices.Clone(c.at.Offsets) // the piece has the old ones
		}
		if c.at.Offsets[batch.Partition] = batch.Next; time.Now().After(deadline) || l.encoder.filter.Err() != nil {
			return nil
		}
	}
	return nil
}
