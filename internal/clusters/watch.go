package clusters

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Visible says which of the cluster's topics the caller may see.
func (c *Cluster) Visible(ctx context.Context) health.Visible {
	caller := auth.From(ctx)
	if caller.Can(auth.Read, c.Name, auth.All) {
		return nil
	}
	return func(topic string) bool { return caller.Can(auth.Read, c.Name, topic) }
}

// Timeline returns the cluster's outages in the store.
func (c *Cluster) Timeline(db *store.DB) health.Timeline {
	return health.Timeline{DB: db, Cluster: c.Name}
}

// Watch polls the cluster's health and keeps its timeline until ctx ends or,
// with failWhenDown, until the cluster is down, which is then the error.
func (c *Cluster) Watch(ctx context.Context, db *store.DB, failWhenDown bool) error {
	if failWhenDown {
		var stop context.CancelFunc
		ctx, stop = c.Kafka.CancelWhenDown(ctx, kafkacore.MonitorOptions{})
		defer stop()
	}
	var wg sync.WaitGroup
	wg.Go(func() { c.Timeline(db).Keep(ctx, c.Health) })
	c.Health.Run(ctx)
	wg.Wait()
	if cause := context.Cause(ctx); errors.Is(cause, kafkacore.ErrUnavailable) {
		return fmt.Errorf("cluster %s: %w", c.Name, cause)
	}
	return nil
}
