package demo

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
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

// pricing is a group with a member that keeps up. It commits seldom, so its lag comes and goes.
var pricing = sample{
	run: func(ctx context.Context, env *Env) error {
		options := worker.Options{Group: "pricing", Topics: []string{"fx-rates"}, StartAtLatest: true, CommitInterval: 12 * time.Second}
		consumer, err := worker.New(env.Cluster.Kafka, options, func(context.Context, kafkacore.Record) error { return nil })
		if err != nil {
			return err
		}
		return consumer.Run(ctx)
	},
}
