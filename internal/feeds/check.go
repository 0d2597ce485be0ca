package feeds

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// checkPatience is how long a silent Kafka can keep a stream's headers waiting.
const checkPatience = 2 * time.Second

var errTooManyPartitions = problem.New(problem.Invalid,
	"these topics have more partitions than a stream's id can hold (500 for one topic); open a stream for each")

// check refuses a stream that can never work. While Kafka is down it cannot tell, and lets it open.
func (s *Stream) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	partitions := 0
	for i, sub := range s.subs {
		n, err := s.checkTopic(ctx, sub, s.starts[i])
		if err != nil && !errors.Is(err, kafkacore.ErrUnavailable) && ctx.Err() == nil {
			return s.query.Cluster.Tables.Explain(err)
		}
		partitions += n
	}
	if !idFits(len(s.subs), partitions) {
		return errTooManyPartitions
	}
	return nil
}

func (s *Stream) checkTopic(ctx context.Context, sub *subscription, c *catchUp) (partitions int, err error) {
	kafka, topic := s.query.Cluster.Kafka, sub.feed.topic
	if state, ok := sub.feed.source.(*stateFeed); ok {
		if err := state.table.Err(); errors.Is(err, kafkacore.ErrTooLarge) {
			return 0, err
		}
		if at := state.table.Cursor(); at.Valid() {
			return len(at.Offsets), nil
		}
	} else if len(sub.at.Offsets) == 0 {
		// Before the headers go out, so that `latest` has all that is written once the client sees them.
		start, err := kafka.Position(ctx, topic, *c.from)
		if err == nil {
			if c.start = start; c.unusable == "" {
				s.mu.Lock()
				sub.at.Position = start
				s.mu.Unlock()
			}
		}
		return len(start.Offsets), err
	}
	layout, err := kafka.Topic(ctx, topic)
	return len(layout.Partitions), err
}
