package changes

import (
	"context"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Undo previews the change that gives back what an applied or failed one
// replaced: bytes, headers and partitions. If others have changed some of its
// keys since, the error is a *Conflicts, unless how says what to do with them.
func (s *Service) Undo(ctx context.Context, cluster *clusters.Cluster, id string, how OnConflict) (*Change, error) {
	if err := how.check(); err != nil {
		return nil, err
	}
	c, err := s.load(ctx, cluster, id, auth.Write)
	if err == nil {
		err = c.CheckUndo()
	}
	if err == nil && c.Status == Failed {
		err = s.settle(ctx, cluster, c)
	}
	if err != nil {
		return nil, err
	}
	topic, err := cluster.Kafka.Topic(ctx, c.Topic)
	if err == nil {
		err = c.checkTopic(topic)
	}
	if err != nil {
		return nil, err
	}

	req := Request{Topic: c.Topic, Title: "Undo: " + c.Title, Atomic: c.Atomic, exact: true}
	return s.preview(ctx, cluster, req, func(d *draft) error {
		d.UndoOf, d.ledger.UndoneTurn = c.ID, c.turn
		conflicts := &Conflicts{since: "this change wrote them"}
		for e, err := range s.entries(ctx, c) {
			if err != nil {
				return err
			}
			if e.kind >= Skipped {
				continue
			}
			current := d.current(e.key)
			back := entry{key: e.key, after: e.before}
			if len(e.before) == 0 {
				back.after = []kafkacore.Record{{Partition: e.after[0].Partition}}
			}
			d.lens.plan(d.ledger.Rules, &back, current)

			switch written := c.Status == Applied || e.flags&landed != 0; {
			case !written && (back.kind == Unchanged || !e.halfway(current)):
				continue
			case back.kind == Unchanged:
			case !written || holds(current, e.after):
				conflicts.Others++
			default:
				if conflicts.add(d.lens, e.key); how == Skip {
					back.kind = Skipped
				}
			}
			if err := d.out.add(&back); err != nil {
				return err
			}
		}
		if conflicts.Count > 0 && how == "" {
			return conflicts.problem()
		}
		return nil
	})
}
