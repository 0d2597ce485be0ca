package changes

import (
	"context"
	"database/sql"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// span is a run of offsets that one change wrote.
type span struct {
	partition   int32
	first, last int64
}

func (s *Service) saveSpans(ctx context.Context, c *Change, spans []span) error {
	for some := range slices.Chunk(spans, 500) {
		err := s.db.Tx(ctx, func(tx *sql.Tx) error {
			for _, span := range some {
				_, err := tx.ExecContext(ctx, `
					INSERT INTO change_spans (cluster, topic, topic_id, partition_id, first_offset, last_offset, change_id)
					VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
					c.Cluster, c.Topic, c.ledger.TopicID, span.partition, span.first, span.last, c.ID)
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// WrittenBy returns, for each of a topic's records, the change that wrote it,
// or nil. Only their partitions and offsets count.
func (s *Service) WrittenBy(ctx context.Context, cluster *clusters.Cluster, topic string, records ...kafkacore.Record) ([]*Change, error) {
	if err := auth.From(ctx).Check(auth.Read, cluster.Name, topic); err != nil {
		return nil, err
	}
	layout, err := cluster.Kafka.Topic(ctx, topic)
	if err != nil {
		return nil, err
	}
	writers := make([]*Change, len(records))
	for i, r := range records {
		found, err := s.find(ctx, `WHERE id = (
			SELECT change_id FROM (
				SELECT change_id, last_offset FROM change_spans
				WHERE cluster = $1 AND topic = $2 AND topic_id = $3 AND partition_id = $4 AND first_offset <= $5
				ORDER BY first_offset DESC LIMIT 1
			) nearest WHERE last_offset >= $5)`,
			cluster.Name, topic, topicID(layout), r.Partition, r.Offset)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 {
			writers[i] = &found[0]
		}
	}
	return writers, nil
}
