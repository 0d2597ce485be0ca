package changes

import (
	"context"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// find returns the changes that the rest of a query on "changes c" selects.
// Columns come after the summary, since they are newer than it.
func (s *Service) find(ctx context.Context, rest string, args ...any) ([]Change, error) {
	return store.All(ctx, s.db, func(c *Change) []any {
		return []any{
			store.JSON(c), store.JSON(&c.ledger), &c.number, &c.version, &c.Status, &c.turn, &c.settled,
			&c.Written, &c.journal, &c.Expired, &c.UndoneBy,
		}
	}, `SELECT summary, ledger, number, version, status, COALESCE(turn, 0), settled, written, journal, journal = '',
			COALESCE((SELECT u.id FROM changes u WHERE u.undo_of = c.id AND u.turn IS NOT NULL ORDER BY u.turn DESC LIMIT 1), '')
		FROM changes c `+rest, args...)
}

// Get returns a change of a topic that the caller may read.
func (s *Service) Get(ctx context.Context, cluster *clusters.Cluster, id string) (*Change, error) {
	return s.load(ctx, cluster, id, auth.Read)
}

func (s *Service) load(ctx context.Context, cluster *clusters.Cluster, id string, action auth.Action) (*Change, error) {
	found, err := s.find(ctx, `WHERE cluster = $1 AND id = $2`, cluster.Name, printable(id))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, problem.New(problem.NotFound, "there is no change %q; a preview that is not applied is dropped after a day", id)
	}
	if caller := auth.From(ctx); !caller.Can(auth.Read, cluster.Name, found[0].Topic) {
		return nil, problem.New(problem.Forbidden, "change %s is of a topic that %s may not read", id, caller.Actor())
	}
	if err := auth.From(ctx).Check(action, cluster.Name, found[0].Topic); err != nil {
		return nil, err
	}
	return &found[0], nil
}

func (s *Service) insert(ctx context.Context, c *Change) error {
	_, err := s.db.ExecContext(ctx, `
		INSERT INTO changes (id, version, cluster, topic, status, undo_of, journal, summary, ledger, active_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		c.ID, c.version, c.Cluster, c.Topic, string(c.Status), c.UndoOf, c.journal, store.JSON(c), store.JSON(&c.ledger), time.Now().UnixMilli())
	return err
}

// save stores c, unless someone else has moved it on from that status and turn.
func (s *Service) save(ctx context.Context, c *Change, status Status, turn int64) (bool, error) {
	return store.Changed(ctx, s.db, `
		UPDATE changes SET status = $1, turn = $2, settled = $3, written = $4, journal = $5, summary = $6, ledger = $7, active_at = $8,
			stopped_by = ''
		WHERE id = $9 AND status = $10 AND COALESCE(turn, 0) = $11`,
		string(c.Status), c.turn, c.settled, c.Written, c.journal, store.JSON(c), store.JSON(&c.ledger), time.Now().UnixMilli(),
		c.ID, string(status), turn)
}

// lastTurn returns the number of the latest apply on c's topic, and whether it is still under way.
func (s *Service) lastTurn(ctx context.Context, c *Change) (turn int64, busy bool, err error) {
	last, err := s.find(ctx, `WHERE cluster = $1 AND topic = $2 AND turn IS NOT NULL ORDER BY c.turn DESC LIMIT 1`, c.Cluster, c.Topic)
	if err != nil || len(last) == 0 {
		return 0, false, err
	}
	return last[0].turn, last[0].Status == Applying, nil
}
