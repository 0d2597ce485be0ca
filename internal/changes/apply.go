package changes

import (
	"cmp"
	"context"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	// turnTimeout is how long an apply waits for others on the same topic.
	turnTimeout = 30 * time.Second
	pollPause   = 25 * time.Millisecond
)

// ApplyOptions are the choices that come with an apply.
type ApplyOptions struct {
	OnConflict OnConflict
	// Confirm must be the topic's name if the change needs that.
	Confirm string
	// Atomic, if set, overrides the choice of the preview.
	Atomic *bool
}

// Apply starts to write a previewed change, or what is missing of a failed one,
// and returns. It does nothing to a change that is applied or on its way. If
// keys have moved, the error is a *Conflicts.
func (s *Service) Apply(ctx context.Context, cluster *clusters.Cluster, id string, opts ApplyOptions) (*Change, error) {
	if err := opts.OnConflict.check(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(turnTimeout); ctx.Err() == nil; {
		c, err := s.load(ctx, cluster, id, auth.Write)
		if err != nil || c.Status == Applying || c.Status == Applied {
			return c, err
		}
		turn, busy, err := s.lastTurn(ctx, c)
		if err != nil {
			return nil, err
		}
		if busy {
			if time.Now().After(deadline) {
				return nil, problem.New(problem.Unavailable, "another change is being applied to %s: try again when it is done", c.Topic)
			}
			sleep(ctx, pollPause)
			continue
		}
		started, err := s.start(ctx, cluster, c, turn+1, opts)
		if started {
			return c, nil
		}
		if err == nil || s.overtaken(ctx, c, turn) {
			continue
		}
		s.record(ctx, c, err)
		return nil, err
	}
	return nil, ctx.Err()
}

// overtaken reports whether another apply, of this change or any other, began
// after c was loaded. What was checked since then may be out of date.
func (s *Service) overtaken(ctx context.Context, c *Change, turn int64) bool {
	later, err := s.find(ctx, `WHERE cluster = $1 AND topic = $2 AND (turn > $3 OR id = $4 AND turn > $5) LIMIT 1`,
		c.Cluster, c.Topic, turn, c.ID, c.turn)
	return err == nil && len(later) > 0
}

// start checks c against the topic, takes the turn and sets a job going.
func (s *Service) start(ctx context.Context, cluster *clusters.Cluster, c *Change, turn int64, opts ApplyOptions) (started bool, err error) {
	if err := s.checkApply(ctx, cluster, c, opts); err != nil {
		return false, err
	}
	if c.Status == Failed {
		if err := s.settle(ctx, cluster, c); err != nil {
			return false, err
		}
	}
	j := &job{Service: s, cluster: cluster, Change: *c}
	defer func() {
		if !started && j.state != nil {
			j.state.release()
		}
	}()
	if c.Mode == Append {
		j.ledger.From, err = cluster.Kafka.Offsets(ctx, c.Topic, kafkacore.HighWatermark)
	} else if j.state, err = openState(ctx, cluster, c.Topic); err == nil {
		j.ledger.From = j.state.from
		err = s.resolve(ctx, &j.Change, j.state, newLens(ctx, cluster, c.Topic), opts.OnConflict)
	}
	if err == nil {
		err = cmp.Or(j.state.intact(), j.checkConfirm(opts.Confirm)) // overwriting may have added deletions
	}
	if err != nil {
		return false, err
	}

	j.Status, j.turn, j.settled, j.Error = Applying, turn, false, ""
	j.AppliedBy, j.AppliedAt, j.ledger.WrittenBefore = auth.From(ctx).Actor(), now(), j.Written
	if opts.Atomic != nil {
		j.Atomic = *opts.Atomic
	}
	ctx = context.WithoutCancel(ctx) // from here on, a caller who hangs up changes nothing
	s.running.RLock()
	if s.life.Err() != nil {
		err = problem.New(problem.Unavailable, "the console is shutting down")
	} else {
		started, err = s.save(ctx, &j.Change, c.Status, c.turn)
	}
	if !started {
		s.running.RUnlock()
		return false, err
	}
	*c = j.Change
	go func() {
		defer s.running.RUnlock()
		j.run(ctx)
	}()
	return true, nil
}

func (s *Service) checkApply(ctx context.Context, cluster *clusters.Cluster, c *Change, opts ApplyOptions) error {
	if err := c.CheckApply(); err != nil {
		return err
	}
	if err := c.checkConfirm(opts.Confirm); err != nil {
		return err
	}
	if c.UndoOf != "" && c.Status == Previewed {
		undone, err := s.Get(ctx, cluster, c.UndoOf)
		if err != nil {
			return err
		}
		if undone.turn != c.ledger.UndoneTurn {
			return problem.New(problem.Conflict, "the failed change was taken up again after this preview: undo it anew")
		}
	}
	topic, err := cluster.Kafka.Topic(ctx, c.Topic)
	if err != nil {
		return err
	}
	if err := c.checkTopic(topic); err != nil {
		return err
	}
	if c.Status == Previewed && len(topic.Partitions) != c.ledger.Partitions {
		return problem.New(problem.Conflict, "%s has gained partitions since the preview, which moves new keys: preview again", c.Topic)
	}
	return nil
}

func (c *Change) checkConfirm(name string) error {
	if c.NeedsConfirm() && name != c.Topic {
		return problem.New(problem.Conflict, "this change deletes %s: confirm it with the topic's name, confirm=%s", keys(c.Deleted), c.Topic)
	}
	return nil
}

// Stop asks for an apply to end, on whichever replica it runs. Unless it was
// done by then, the change fails, and can be finished or undone.
func (s *Service) Stop(ctx context.Context, cluster *clusters.Cluster, id string) (*Change, error) {
	c, err := s.load(ctx, cluster, id, auth.Write)
	if err != nil {
		return nil, err
	}
	asked, err := store.Changed(ctx, s.db, `UPDATE changes SET stopped_by = $1 WHERE id = $2 AND status = 'applying'`, auth.From(ctx).Actor(), id)
	if asked {
		s.audit.Record(ctx, audit.Entry{Action: "change.stop", Cluster: c.Cluster, Topic: c.Topic, Detail: "change " + c.ID})
	}
	return c, err
}

// Wait returns the change once it is not being applied, or as it stands after the timeout.
func (s *Service) Wait(ctx context.Context, cluster *clusters.Cluster, id string, timeout time.Duration) (*Change, error) {
	for deadline := time.Now().Add(timeout); ; {
		c, err := s.Get(ctx, cluster, id)
		if err != nil || c.Status != Applying || time.Now().After(deadline) || !sleep(ctx, pollPause) {
			return c, err
		}
	}
}
