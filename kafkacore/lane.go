package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

// starvedLimit is how many responses may pass a partition over before it is fetched alone.
const starvedLimit = 64

// lane reads some partitions of a topic from their one leader. While it is
// behind it fetches for itself; at the end of the log it joins the broker's tail.
type lane struct {
	cluster *Cluster
	topic   string
	addr    string
	cursors []*cursor
	out     chan<- delivery
}

// delivery is what a lane hands to its reader. A lane's last one names the partitions that it gives up.
type delivery struct {
	stretches []stretch
	released  []int32
	err       error
}

func (l *lane) run(ctx context.Context) {
	var last delivery
	for _, c := range l.cursors {
		last.released = append(last.released, c.ID)
	}
	last.err = l.read(ctx)
	l.send(ctx, last)
}

func (l *lane) send(ctx context.Context, d delivery) {
	select {
	case l.out <- d:
	case <-ctx.Done():
	}
}

func (l *lane) read(ctx context.Context) error {
	_, err := l.skipToLogStart(ctx)
	for err == nil {
		if l.cursors = slices.DeleteFunc(l.cursors, (*cursor).done); len(l.cursors) == 0 {
			return nil
		}
		if !slices.ContainsFunc(l.cursors, (*cursor).behind) {
			l.send(ctx, delivery{stretches: l.cluster.tail(ctx, l)})
		}
		if err = l.round(ctx); errors.Is(err, sarama.ErrOffsetOutOfRange) {
			err = l.explainOutOfRange(ctx)
		}
	}
	return err
}

// round fetches all partitions together, then singly those that this could not serve.
func (l *lane) round(ctx context.Context) error {
	cursors := slices.DeleteFunc(slices.Clone(l.cursors), (*cursor).done)
	if len(cursors) == 0 {
		return nil
	}
	moved, err := l.fetch(ctx, cursors)
	// One batch that cannot be decoded fails the whole response.
	spoiled := len(cursors) > 1 && errors.Is(err, errUndecodable)
	if err != nil && !spoiled {
		return err
	}
	err = nil
	for _, c := range cursors {
		if !c.done() && (spoiled || c.starved > starvedLimit || c.starved > 0 && !moved) {
			_, failed := l.fetch(ctx, []*cursor{c})
			err = cmp.Or(err, failed)
		}
	}
	return err
}

// errUndecodable is an ErrRejected, without its words: Kafka has rejected nothing.
var errUndecodable = fmt.Errorf("a batch cannot be decoded%.0w", ErrRejected)

func (l *lane) fetch(ctx context.Context, cursors []*cursor) (moved bool, err error) {
	request := newFetchRequest(0)
	for _, c := range cursors {
		request.AddBlock(l.topic, c.ID, c.fetchOffset(), fetchBytes, c.epoch)
	}
	asked := time.Now()
	response, err := l.cluster.fetch(ctx, l.addr, request)
	if damage, ok := errors.AsType[sarama.PacketDecodingError](err); ok {
		return false, l.undecodable(cursors[0], damage.Info)
	}
	if errors.Is(err, sarama.ErrDecompressedBatchTooLarge) {
		return false, l.undecodable(cursors[0], fmt.Sprintf("it unpacks to more than the limit of %d MiB", sarama.MaxDecompressedBatchSize>>20))
	}
	if err != nil {
		return false, err
	}
	if response.ThrottleTime > 0 && len(response.Blocks) == 0 {
		return true, nil // a quota, and no reason to fetch singly
	}
	stretches, err := l.advance(cursors, response, asked)
	moved = slices.ContainsFunc(stretches, func(s stretch) bool { return s.next > s.from })
	if c := cursors[0]; len(cursors) == 1 && err == nil && c.starved > 0 && response.ThrottleTime == 0 {
		err = l.explainNothing(ctx, c, stretches[0].block)
		stretches[0].cursor = *c
	}
	l.send(ctx, delivery{stretches: stretches})
	return moved, err
}

func (l *lane) undecodable(c *cursor, why string) error {
	return fmt.Errorf("partition %d of %q from offset %d: %w: %s", c.ID, l.topic, c.next, errUndecodable, why)
}

// explainNothing is for a partition that was fetched alone and unthrottled, and brought nothing below its end.
func (l *lane) explainNothing(ctx context.Context, c *cursor, block *sarama.FetchResponseBlock) error {
	// Kafka sends the batch that was asked for whole, and sarama takes a damaged one for cut off.
	for _, set := range block.RecordsSet {
		if b := set.RecordBatch; b != nil && b.PartialTrailingRecord && b.FirstOffset <= c.next {
			return l.undecodable(c, "it is shorter than it claims")
		}
	}
	if c.stepOverEmptyBatch(); !c.verify {
		return nil
	}
	// A new leader refuses this question until it has learnt its high watermark, so an answer is final.
	ends, err := l.cluster.offsets(ctx, Topic{Name: l.topic, Partitions: []Partition{c.Partition}}, HighWatermark)
	if err == nil && ends[0] < c.next {
		return c.truncated(l.topic)
	}
	sleep(ctx, retryDelay)
	return nil
}

// advance returns the stretches of the partitions that answered, beside the first error.
func (l *lane) advance(cursors []*cursor, response *sarama.FetchResponse, asked time.Time) (stretches []stretch, err error) {
	stretches = make([]stretch, 0, len(cursors))
	for _, c := range cursors {
		s, failed := c.advance(l.topic, response, asked)
		if err = cmp.Or(err, failed); failed == nil {
			stretches = append(stretches, s)
		}
	}
	return stretches, err
}

func (l *lane) listOffsets(ctx context.Context, mark Mark) (Offsets, error) {
	topic := Topic{Name: l.topic}
	for _, c := range l.cursors {
		topic.Partitions = append(topic.Partitions, c.Partition)
	}
	return l.cluster.offsets(ctx, topic, mark)
}

// skipToLogStart moves the cursors that point at records which are gone.
func (l *lane) skipToLogStart(ctx context.Context) (moved bool, err error) {
	starts, err := l.listOffsets(ctx, LogStart)
	if err != nil {
		return false, err
	}
	var skips []stretch
	for i, c := range l.cursors {
		c.start = starts[i]
		if c.verify && c.next <= c.start {
			c.verify, moved = false, true
		}
		if c.next >= c.start {
			continue
		}
		skip := stretch{block: &sarama.FetchResponseBlock{}}
		from := c.next
		if c.next, c.lastEpoch = c.start, unknown; c.stop != unknown {
			c.next = min(c.next, c.stop)
		}
		if from != unknown {
			skip.lost = Span{from, c.next}
		}
		skip.cursor, skip.from = *c, c.next
		skips = append(skips, skip)
	}
	l.send(ctx, delivery{stretches: skips})
	return moved || len(skips) > 0, nil
}

// explainOutOfRange tells retention, which the lane can step over, from truncation.
func (l *lane) explainOutOfRange(ctx context.Context) error {
	if moved, err := l.skipToLogStart(ctx); moved || err != nil {
		return err
	}
	return fmt.Errorf("topic %q: %w", l.topic, ErrTruncated)
}
