package tables

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/units"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// refreshPatience is all that a silent broker can add to a read from a cache.
const refreshPatience = 500 * time.Millisecond

// Current waits for a table's replay and, while Kafka answers, until the table
// holds all that was written before the call.
func Current(ctx context.Context, table *kafkacore.Table) error {
	if status := table.Status(); status.Ready && status.Err == nil || errors.Is(status.Err, kafkacore.ErrNotFound) {
		patience := refreshPatience
		if !status.Ready {
			patience *= 4 // the table looks for a missing topic once a second
		}
		brief, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := table.Refresh(brief); errors.Is(err, kafkacore.ErrNotFound) {
			return err
		}
	}
	return table.Wait(ctx)
}

// Explain tells a person what to do about a topic that does not fit. Other errors pass through.
func (p *Pool) Explain(err error) error {
	if !errors.Is(err, kafkacore.ErrTooLarge) {
		return err
	}
	return problem.New(problem.TooLarge, "%w: all caches share %s. Its log, key lookup and history still work; raise --cache-memory to see its state", err, units.Size(p.budget))
}
