package forwarders

import (
	"context"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

const (
	// rateSamples is how many syncs a rate is averaged over.
	rateSamples = 5
	// shareLife is how long a silent replica still counts. It repeats itself three times as often.
	shareLife = 30 * time.Second
)

// share is what one replica does for a forwarder.
type share struct {
	worker.Status
	Rate float64 `json:"rate"` // records delivered a second
}

func (s *share) add(other share) {
	s.Ready = s.Ready || other.Ready
	s.Partitions += other.Partitions
	s.Handled += other.Handled
	s.Failures += other.Failures
	s.DeadLettered += other.DeadLettered
	s.Waiting += other.Waiting
	s.Held += other.Held
	s.Rate += other.Rate
	if other.LastErrorAt.After(s.LastErrorAt) {
		s.LastError, s.LastErrorAt = other.LastError, other.LastErrorAt
	}
}

// meter turns a growing count into a rate.
type meter struct {
	samples []sample
	rate    float64
}

type sample struct {
	at    time.Time
	count int64
}

func (m *meter) note(count int64) {
	now := time.Now()
	if len(m.samples) > 0 {
		m.rate = float64(count-m.samples[0].count) / now.Sub(m.samples[0].at).Seconds()
	}
	m.samples = append(m.samples[max(0, len(m.samples)+1-rateSamples):], sample{now, count})
}

// publish tells the other replicas of this one's share.
func (s *Service) publish(ctx context.Context, f *running) error {
	f.mu.Lock()
	f.meter.note(f.Status().Handled)
	own := share{f.Status(), f.meter.rate}
	f.mu.Unlock()
	if !s.db.Postgres || own == f.sent && time.Since(f.lastSent) < shareLife/3 { // no other replica shares SQLite
		return nil
	}
	now := time.Now()
	_, err := s.db.ExecContext(ctx, `
		INSERT INTO forwarder_reports (cluster, forwarder, replica, report, reported_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (cluster, forwarder, replica) DO UPDATE SET report = excluded.report, reported_at = excluded.reported_at`,
		f.cluster.Name, f.name, s.replica, store.JSON(&own), now.UnixMilli())
	if err != nil {
		return err
	}
	f.sent, f.lastSent = own, now
	_, err = s.db.ExecContext(ctx, `DELETE FROM forwarder_reports WHERE reported_at < $1`, now.Add(-shareLife).UnixMilli())
	return err
}

// total adds up the shares of all replicas, and counts them.
func (s *Service) total(ctx context.Context, f *running) (sum share, replicas int, err error) {
	others, err := store.All(ctx, s.db, func(other *share) []any { return []any{store.JSON(other)} },
		`SELECT report FROM forwarder_reports WHERE cluster = $1 AND forwarder = $2 AND replica <> $3`, f.cluster.Name, f.name, s.replica)
	f.mu.Lock()
	sum = share{f.Status(), f.meter.rate}
	f.mu.Unlock()
	for _, other := range others {
		sum.add(other)
	}
	return sum, len(others) + 1, err
}
