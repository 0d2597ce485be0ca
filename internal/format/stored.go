package format

import (
	"context"
	"log/slog"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// Choose sets a topic's formats for everyone. An empty one stays as it is.
func (f *Formats) Choose(ctx context.Context, db store.Querier, cluster, topic string, choice Choice) error {
	if err := f.check(choice); err != nil {
		return err
	}
	fixed := f.ruleFor(topic).Choice
	if fixed.Key != "" && choice.Key != "" && choice.Key != fixed.Key || fixed.Value != "" && choice.Value != "" && choice.Value != fixed.Value {
		return problem.New(problem.Conflict, "this format is set in the configuration file; change it there")
	}
	_, err := db.ExecContext(ctx, `
		INSERT INTO topic_formats (cluster, topic, key_format, value_format) VALUES ($1, $2, $3, $4)
		ON CONFLICT (cluster, topic) DO UPDATE SET
			key_format = COALESCE(NULLIF(excluded.key_format, ''), topic_formats.key_format),
			value_format = COALESCE(NULLIF(excluded.value_format, ''), topic_formats.value_format)`,
		cluster, topic, string(choice.Key), string(choice.Value))
	if err != nil {
		return err
	}
	return f.Load(ctx, db, cluster)
}

// Load reads the formats that were chosen in the console.
func (f *Formats) Load(ctx context.Context, db store.Querier, cluster string) error {
	f.loading.Lock()
	defer f.loading.Unlock()
	type row struct {
		Choice
		topic string
	}
	rows, err := store.All(ctx, db, func(r *row) []any { return []any{&r.topic, &r.Key, &r.Value} },
		`SELECT topic, key_format, value_format FROM topic_formats WHERE cluster = $1`, cluster)
	if err != nil {
		return err
	}
	chosen := map[string]Choice{}
	for _, r := range rows {
		chosen[r.topic] = r.Choice
	}
	f.chosen.Store(&chosen)
	return nil
}

// Watch picks up what is chosen on other replicas, until ctx ends.
func (f *Formats) Watch(ctx context.Context, db store.Querier, cluster string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(3 * time.Second):
		}
		if err := f.Load(ctx, db, cluster); err != nil && ctx.Err() == nil {
			slog.Warn("cannot read the topics' formats", "cluster", cluster, "error", err)
		}
	}
}
