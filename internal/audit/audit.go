// Package audit keeps who did what, when, and how it ended. It holds no record values.
package audit

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// Outcome is how an action ended.
type Outcome string

// The outcomes.
const (
	OK      Outcome = "ok"
	Denied  Outcome = "denied"  // the caller lacked the right
	Refused Outcome = "refused" // the request could not be carried out as it stood
	Failed  Outcome = "failed"  // Kafka, the store or the console broke; part may have been done
)

// Entry is one action. Callers of Record fill in the first five fields.
type Entry struct {
	Action  string `json:"action"` // noun.verb, like "topic.delete"
	Cluster string `json:"cluster,omitempty"`
	// Topic also decides who may see the entry. Without one, only those who may
	// read the whole cluster do; without a cluster, only administrators.
	Topic  string `json:"topic,omitempty"`
	Detail string `json:"detail,omitempty"` // counts, names and ids; never a value or a secret
	// Err decides the outcome. Its text may quote data, so it is not kept.
	Err error `json:"-"`

	ID      int64     `json:"id"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Address string    `json:"address,omitempty"`
	Outcome Outcome   `json:"outcome"`
}

// Log is the audit log in the store.
type Log struct{ db *store.DB }

// New returns the store's log.
func New(db *store.DB) *Log { return &Log{db} }

type actorKey struct{}

type actor struct{ name, address string }

// WithActor names who acts in ctx, and from which network address. auth.With calls it.
func WithActor(ctx context.Context, name, address string) context.Context {
	return context.WithValue(ctx, actorKey{}, actor{name, address})
}

// Record adds an entry after the action, even if ctx has ended by then. What is
// done cannot be taken back, so an entry that the store refuses goes to the process's log.
func (l *Log) Record(ctx context.Context, e Entry) {
	who, _ := ctx.Value(actorKey{}).(actor)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	_, err := l.db.ExecContext(ctx, `
		INSERT INTO audit (at, actor, address, action, cluster, topic, detail, outcome)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		time.Now().UnixMilli(), storable(who.name), who.address, e.Action,
		storable(e.Cluster), storable(e.Topic), storable(e.Detail), outcome(e.Err))
	if err != nil {
		slog.Error("audit entry not stored", "error", err, "actor", who.name, "address", who.address, "action", e.Action,
			"cluster", e.Cluster, "topic", e.Topic, "detail", e.Detail, "outcome", outcome(e.Err))
	}
}

func outcome(err error) Outcome {
	if err == nil {
		return OK
	}
	switch problem.Of(err).Kind {
	case problem.Unauthorized, problem.Forbidden:
		return Denied
	case problem.Internal, problem.Unavailable:
		return Failed
	}
	return Refused
}

const maxText = 2000

// storable bounds text and makes it valid for PostgreSQL.
func storable(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// Prune deletes the entries from before a time.
func (l *Log) Prune(ctx context.Context, before time.Time) error {
	_, err := l.db.ExecContext(ctx, `DELETE FROM audit WHERE at < $1`, before.UnixMilli())
	return err
}
