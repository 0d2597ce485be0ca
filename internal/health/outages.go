package health

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	outagesKept = 90 * 24 * time.Hour
	// An outage that nobody has seen for this long was left open by a console that stopped.
	abandoned = 6 * Interval
)

// Outage is a stretch of time in which a cluster was degraded, or down.
type Outage struct {
	Status kafkacore.Status `json:"status"`
	Reason string           `json:"reason"`
	Start  time.Time        `json:"start"`
	// End is when it was over or, if no console saw that, when it was last seen.
	End     time.Time `json:"end"`
	Ongoing bool      `json:"ongoing"`
}

// Timeline is one cluster's outages in the store. Replicas that see the same outage share its row.
type Timeline struct {
	DB      *store.DB
	Cluster string
}

// Keep records and logs what the monitor finds until ctx ends.
func (t Timeline) Keep(ctx context.Context, m *Monitor) {
	var status kafkacore.Status
	var open int64
	for {
		snapshot, changed := m.Watch()
		if snapshot.Status != status {
			level := slog.LevelWarn
			if snapshot.Well() {
				level = slog.LevelInfo
			}
			slog.Log(ctx, level, "Kafka is "+string(snapshot.Status), "cluster", t.Cluster, "reason", snapshot.Reason)
		}
		var err error
		if open, err = t.note(ctx, snapshot, open, snapshot.Status != status); err != nil && ctx.Err() == nil {
			slog.Error("outage not stored", "cluster", t.Cluster, "error", err)
		}
		status = snapshot.Status
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

// note brings the outage with the id open up to date, and returns the id of the one that is open then, or 0.
func (t Timeline) note(ctx context.Context, s *Snapshot, open int64, changed bool) (_ int64, err error) {
	now := s.Time.UnixMilli()
	if open != 0 && changed {
		_, err = t.DB.ExecContext(ctx, `UPDATE outages SET seen_at = $1, ended = TRUE WHERE id = $2`, now, open)
		open = 0
	}
	if s.Well() || err != nil {
		return 0, err
	}
	// The longest reason is kept, as the one that names the most that was wrong.
	err = t.DB.QueryRowContext(ctx, `
		UPDATE outages SET seen_at = $1, ended = FALSE, reason = CASE WHEN length(reason) < length($2) THEN $2 ELSE reason END
		WHERE cluster = $3 AND status = $4 AND (id = $5 OR NOT ended AND seen_at > $6)
		RETURNING id`, now, s.Reason, t.Cluster, string(s.Status), open, now-abandoned.Milliseconds()).Scan(&open)
	if !errors.Is(err, sql.ErrNoRows) {
		return open, err
	}
	if _, err := t.DB.ExecContext(ctx, `DELETE FROM outages WHERE seen_at < $1`, now-outagesKept.Milliseconds()); err != nil {
		return 0, err
	}
	err = t.DB.QueryRowContext(ctx, `
		INSERT INTO outages (cluster, status, reason, started_at, seen_at) VALUES ($1, $2, $3, $4, $5) RETURNING id`,
		t.Cluster, string(s.Status), s.Reason, s.Since.UnixMilli(), now).Scan(&open)
	return open, err
}

// Outages returns the latest outages, newest first.
func (t Timeline) Outages(ctx context.Context, limit int) ([]Outage, error) {
	return store.All(ctx, t.DB, func(o *Outage) []any {
		return []any{&o.Status, &o.Reason, store.Time(&o.Start), store.Time(&o.End), &o.Ongoing}
	}, `SELECT status, reason, started_at, seen_at, NOT ended AND seen_at > $1
		FROM outages WHERE cluster = $2 ORDER BY started_at DESC LIMIT $3`,
		time.Now().Add(-abandoned).UnixMilli(), t.Cluster, limit)
}
