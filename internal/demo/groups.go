package demo

import (
	"context"
	"errors"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// invoicing is a group whose consumers have stopped, so its lag grows and its offsets can be reset.
var invoicing = sample{
	seed: func(ctx context.Context, env *Env) error {
		kafka := env.Cluster.Kafka
		if _, err := kafka.Group(ctx, "invoicing"); !errors.Is(err, kafkacore.ErrNotFound) {
			return err
		}
		offsets, err := kafka.Offsets(ctx, "orders", kafkacore.LogEnd)
		if err != nil {
			return err
		}
		for p := range offsets {
			offsets[p] = max(0, offsets[p]-int64(40*(p+1)))
		}
		return kafka.CommitOffsets(ctx, "invoicing", map[string]kafkacore.Offsets{"orders": offsets})
	},
}
