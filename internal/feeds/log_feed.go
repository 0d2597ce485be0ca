package feeds

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// logFeed publishes every record of a topic from the time that it starts.
type logFeed struct {
	*feed
	begun   chan struct{} // closed once the head is known
	failure atomic.Pointer[error]
}

func startLogFeed(life context.Context, f *feed) *logFeed {
	l := &logFeed{feed: f, begun: make(chan struct{})}
	go func() {
		err := l.run(life)
		l.failure.Store(&err)
		l.restart(errOutrun, kafkacore.Cursor{}) // each client meets the error for itself
	}()
	return l
}

func (l *logFeed) run(life context.Context) error {
	from, err := l.locate(life, kafkacore.LogEnd)
	l.restart(errOutrun, kafkacore.Cursor{Position: from})
	if close(l.begun); err != nil {
		return err
	}
	var b builder
	for u, err := range l.cluster.Kafka.Follow(life, l.topic, from) {
		if err != nil {
			return err
		}
		if l.noteStall(u.Stalled); errors.Is(u.Stalled, kafkacore.ErrDenied) {
			return u.Stalled
		}
		if u.Reset != nil {
			l.restart(u.Reset, copyPosition(u.Position))
		}
		if !u.Lost.Empty() {
			b.data = appendGap(b.data, l.topic, u.Partition, u.Lost, "retention")
			b.note(event{partition: u.Partition, offset: u.Lost.To - 1, forAll: true})
		}
		for i := range u.Records {
			r := &u.Records[i]
			if l.passes(r) {
				b.data = l.encoder.appendRecord(b.data, r)
				b.note(event{partition: r.Partition, offset: r.Offset, key: r.Key})
			}
			if len(b.data) >= chunkBytes && l.encoder.filter.Err() == nil {
				at := copyPosition(u.Position)
				at.Offsets[u.Partition] = r.Offset + 1
				l.publishPaced(life, &b, at)
			}
		}
		if err := l.encoder.filter.Err(); err != nil {
			return err
		}
		l.publishPaced(life, &b, copyPosition(u.Position))
	}
	return nil
}

func (l *logFeed) passes(r *kafkacore.Record) bool {
	return l.encoder.keys.Contains(r.Key) && l.encoder.filter.Match(r)
}

// publishPaced keeps to the speed of the fastest client. Were a burst to run
// ahead of them all, each would have to read it from Kafka for itself.
func (l *logFeed) publishPaced(life context.Context, b *builder, at kafkacore.Cursor) {
	for l.publish(b, at); life.Err() == nil && l.outpaces(); {
		select {
		case <-l.room:
		case <-life.Done():
		}
	}
}

// copyPosition takes a partition that has not answered yet as unread.
func copyPosition(p kafkacore.Position) kafkacore.Cursor {
	offsets := make(kafkacore.Offsets, len(p.Offsets))
	for i, offset := range p.Offsets {
		offsets[i] = max(0, offset)
	}
	return kafkacore.Cursor{Position: kafkacore.Position{TopicID: p.TopicID, Offsets: offsets}}
}

// locate finds a mark, and waits for that through an outage or while the topic is missing.
func (l *logFeed) locate(ctx context.Context, mark kafkacore.Mark) (kafkacore.Position, error) {
	for {
		at, err := l.cluster.Kafka.Position(ctx, l.topic, mark)
		if ctx.Err() != nil {
			return at, ctx.Err()
		}
		if l.noteStall(err); !passing(err) {
			return at, err
		}
		pause(ctx, time.Second)
	}
}

func passing(err error) bool {
	return errors.Is(err, kafkacore.ErrUnavailable) || errors.Is(err, kafkacore.ErrNotFound) || errors.Is(err, kafkacore.ErrRecreated)
}
