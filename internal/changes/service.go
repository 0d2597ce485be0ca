package changes

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

const (
	// lease is how long an apply may go without a heartbeat before it counts as failed.
	lease = 20 * time.Second
	// previewLife is how long a preview waits to be applied.
	previewLife = 24 * time.Hour
	// orphanLife is longer than any journal takes to be written.
	orphanLife = time.Hour
	// drainTime is how long applies may go on after the console was told to stop.
	drainTime = 10 * time.Second
)

var errInterrupted = problem.New(problem.Unavailable, "the console stopped while it was applying this change")

// Service makes and applies changes. Any number of replicas may share its store.
type Service struct {
	db        *store.DB
	audit     *audit.Log
	clusters  clusters.Set
	retention time.Duration

	life    context.Context // of applies, which outlive their requests
	stop    context.CancelFunc
	running sync.RWMutex // each apply holds it for reading
}

// Open returns a service that keeps undo data for the retention. Call Run next.
func Open(ctx context.Context, db *store.DB, set clusters.Set, retention time.Duration) (*Service, error) {
	s := &Service{db: db, audit: audit.New(db), clusters: set, retention: retention}
	s.life, s.stop = context.WithCancel(context.Background())
	if db.Postgres {
		return s, nil
	}
	// No other replica shares this store, so there is no lease to wait for.
	return s, s.failSilent(ctx, time.Now())
}

// Run looks after failed and old changes until ctx ends. Then it gives the
// applies in progress a few seconds, and leaves the rest as failed.
func (s *Service) Run(ctx context.Context) error {
	var chores sync.WaitGroup
	repeat := func(name string, pause time.Duration, chore func() error) {
		chores.Go(func() {
			for again := true; again; again = sleep(ctx, pause) {
				if err := chore(); err != nil && ctx.Err() == nil {
					slog.Warn(name, "error", err)
				}
			}
		})
	}
	repeat("looking for interrupted changes", 2*time.Second, func() error { return s.failSilent(ctx, time.Now().Add(-lease)) })
	repeat("reading what failed changes wrote", 5*time.Second, func() error { return s.settleFailed(ctx) })
	repeat("cleaning up old changes", time.Hour, func() error { return s.CleanUp(ctx, time.Now()) })
	chores.Wait()

	defer time.AfterFunc(drainTime, s.stop).Stop()
	s.running.Lock()
	defer s.running.Unlock()
	s.stop()
	return nil
}

// failSilent fails the applies that have shown no life since then.
func (s *Service) failSilent(ctx context.Context, since time.Time) error {
	silent, err := s.find(ctx, `WHERE status = 'applying' AND version <= $1 AND active_at <= $2`, journalVersion, since.UnixMilli())
	for _, c := range silent {
		if c.Status, c.Error = Failed, errInterrupted.Error(); c.Atomic {
			c.Written = c.ledger.WrittenBefore
		}
		saved, err := s.save(ctx, &c, Applying, c.turn)
		if err != nil {
			return err
		}
		if saved {
			s.record(audit.WithActor(ctx, c.AppliedBy, ""), &c, errInterrupted)
		}
	}
	return err
}

// settleFailed learns what failed changes wrote as soon as Kafka can tell, and
// so before compaction or retention blur it.
func (s *Service) settleFailed(ctx context.Context) error {
	failed, err := s.find(ctx, `WHERE status = 'failed' AND NOT settled AND version <= $1 AND journal <> ''`, journalVersion)
	for _, c := range failed {
		cluster, unknown := s.clusters.Get(c.Cluster)
		if unknown != nil {
			continue
		}
		failure := s.settle(ctx, cluster, &c)
		if failure == nil || problem.Of(failure).Kind == problem.Unavailable || ctx.Err() != nil {
			continue
		}
		c.settled = true // waiting will not help; finishing or undoing it tries again
		_, unsaved := s.save(ctx, &c, Failed, c.turn)
		err = errors.Join(err, failure, unsaved)
	}
	return err
}

// CleanUp drops the previews and the undo data that are too old at that time.
// Applied and failed changes stay in the list.
func (s *Service) CleanUp(ctx context.Context, now time.Time) error {
	for _, step := range []struct {
		age       time.Duration
		statement string
	}{
		{previewLife, `DELETE FROM changes WHERE status = 'previewed' AND active_at < $1`},
		{s.retention, `UPDATE changes SET journal = '' WHERE status IN ('applied', 'failed') AND journal <> '' AND active_at < $1`},
	} {
		if _, err := s.db.ExecContext(ctx, step.statement, now.Add(-step.age).UnixMilli()); err != nil {
			return err
		}
	}
	orphans, err := store.All(ctx, s.db, func(id *string) []any { return []any{id} }, `
		SELECT DISTINCT journal FROM journal_chunks WHERE journal NOT IN (SELECT journal FROM changes) AND created_at < $1`,
		now.Add(-orphanLife).UnixMilli())
	for _, journal := range orphans { // one by one, so that other writers get their turn
		if _, err := s.db.ExecContext(ctx, `DELETE FROM journal_chunks WHERE journal = $1`, journal); err != nil {
			return err
		}
	}
	return err
}

func (s *Service) record(ctx context.Context, c *Change, outcome error) {
	action := "change.apply"
	if c.UndoOf != "" {
		action = "change.undo"
	}
	s.audit.Record(ctx, audit.Entry{Action: action, Cluster: c.Cluster, Topic: c.Topic, Detail: c.describe(), Err: outcome})
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
