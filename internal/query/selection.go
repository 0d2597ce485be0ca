// Package query answers questions about a topic's state, now or at a past time.
package query

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/tables"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// DefaultPatience is how long a query waits for replay.
const DefaultPatience = 30 * time.Second

// Selection picks records of a topic's state.
type Selection struct {
	Topic  string
	Keys   kafkacore.KeyRange
	View   *format.View
	Filter *filter.Filter
	At     time.Time // zero for now
	// Patience replaces DefaultPatience. When it runs out, the error holds a *Replaying.
	Patience time.Duration
}

// Replaying says that the state is not whole yet.
type Replaying struct {
	Read  int64 `json:"read"`
	Total int64 `json:"total"` // offsets; 0 while unknown
	Keys  int   `json:"keys"`
	// Stalled is why replay is not moving, if it is not.
	Stalled error `json:"-"`
}

func (r *Replaying) Error() string {
	if r.Stalled != nil {
		return r.Stalled.Error()
	}
	return "the topic is still being read; ask again shortly"
}

func replaying(status kafkacore.TableStatus) error {
	progress := &Replaying{status.Read, status.Total, status.Keys, status.Err}
	return problem.New(problem.Unavailable, "%w", progress).With("progress", progress)
}

// Open returns the whole table that a selection reads. Call release when done.
func Open(ctx context.Context, c *clusters.Cluster, sel Selection) (table *kafkacore.Table, release func(), err error) {
	patient, cancel := context.WithTimeout(ctx, cmp.Or(sel.Patience, DefaultPatience))
	defer cancel()
	var status kafkacore.TableStatus
	if !sel.At.IsZero() {
		var cut kafkacore.Position
		if cut, err = Cut(ctx, c.Kafka, sel.Topic, sel.At); err == nil {
			table, release, err = c.Tables.AcquireAt(patient, c.Kafka, sel.Topic, cut)
		}
	} else if table, release, err = c.Tables.Acquire(ctx, c.Kafka, sel.Topic); err == nil {
		if err = tables.Current(patient, table); err != nil {
			status = table.Status()
			release()
		}
	}
	if errors.Is(err, context.DeadlineExceeded) && patient.Err() != nil {
		return nil, nil, replaying(status)
	}
	return table, release, c.Tables.Explain(err)
}

// Cut returns each partition's first offset with a timestamp later than at.
func Cut(ctx context.Context, kafka *kafkacore.Cluster, topic string, at time.Time) (kafkacore.Position, error) {
	return kafka.Position(ctx, topic, kafkacore.FirstSince(at.Add(time.Millisecond)))
}

// About describes the table behind an answer.
type About struct {
	Status kafkacore.TableStatus
	// Exact is false for a past state from which compaction or retention has
	// removed records. A key that is absent is then unknown, not deleted.
	Exact bool
}

func about(table *kafkacore.Table, sel Selection) About {
	status := table.Status()
	return About{status, sel.At.IsZero() || status.Complete}
}
