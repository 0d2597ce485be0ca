// Package demo fills a cluster with sample data and keeps it moving.
package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// sample is one part of the demo. Each of its steps may be nil.
type sample struct {
	// configure changes the settings before the console starts.
	configure func(context.Context, *config.Config) error
	// seed runs at every start, once Kafka answers, in the order of samples.
	seed func(context.Context, *Env) error
	// run keeps going until the context ends.
	run func(context.Context, *Env) error
}

// Env holds the parts of the console that samples use.
type Env struct {
	Config  *config.Config
	Cluster *clusters.Cluster
	Changes *changes.Service
	Auth    *auth.Service
	URL     string       // the console's
	Example net.Listener // for the example front-end
}

// Configure adds the settings that the samples need.
func Configure(ctx context.Context, cfg *config.Config) error {
	for _, s := range samples {
		if s.configure != nil {
			if err := s.configure(ctx, cfg); err != nil {
				return err
			}
		}
	}
	return nil
}

// Run seeds the samples, calls seeded, and keeps them moving until ctx ends.
func Run(ctx context.Context, env *Env, seeded func() error) error {
	ctx = auth.AsSystem(ctx, "demo")
	err := seed(ctx, env)
	if err == nil {
		err = seeded()
	}
	if err == nil {
		running, ctx := errgroup.WithContext(ctx)
		for _, s := range samples {
			if s.run != nil {
				running.Go(func() error { return s.run(ctx, env) })
			}
		}
		err = running.Wait()
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func seed(ctx context.Context, env *Env) error {
	for {
		_, err := env.Cluster.Kafka.Metadata(ctx)
		if err == nil {
			break
		}
		slog.Info("the demo is waiting for Kafka", "error", err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Second):
		}
	}
	for _, s := range samples {
		if s.seed != nil {
			if err := s.seed(ctx, env); err != nil {
				return fmt.Errorf("writing sample data: %w", err)
			}
		}
	}
	return nil
}

// Policies that keep the disk use of a topic small, however long the demo runs.
var (
	tablePolicy = map[string]string{"cleanup.policy": "compact", "segment.bytes": "4194304"}
	logPolicy   = map[string]string{"cleanup.policy": "delete", "segment.bytes": "1048576", "retention.bytes": "2097152"}
)

// topic creates a topic if it is missing, and writes the records if it is empty.
func (e *Env) topic(ctx context.Context, name string, partitions int32, policy map[string]string, records ...kafkacore.Record) error {
	return e.fill(ctx, name, partitions, policy, func() error { return e.write(ctx, name, records...) })
}

// fill creates a topic if it is missing, and calls write if it is empty. A
// visitor may have given it a format that refuses the sample.
func (e *Env) fill(ctx context.Context, name string, partitions int32, policy map[string]string, write func() error) error {
	kafka := e.Cluster.Kafka
	if err := kafka.EnsureTopic(ctx, kafkacore.TopicSpec{Name: name, Partitions: partitions, Configs: policy}); err != nil {
		return err
	}
	end, err := kafka.Offsets(ctx, name, kafkacore.LogEnd)
	if err != nil || !(kafkacore.Offsets{}).Covers(end) {
		return err
	}
	if err = write(); err != nil && e.Cluster.Formats.Settings(name).Choice != (format.Choice{Key: format.Auto, Value: format.Auto}) {
		slog.Warn("a sample does not fit its topic's format", "topic", name, "error", err)
		return nil
	}
	return err
}

// apply writes a change that was just previewed.
func (e *Env) apply(ctx context.Context, c *changes.Change) error {
	_, err := e.Changes.Apply(ctx, e.Cluster, c.ID, changes.ApplyOptions{})
	if err == nil {
		_, err = e.Changes.Wait(ctx, e.Cluster, c.ID, time.Minute)
	}
	return err
}

func (e *Env) write(ctx context.Context, topic string, records ...kafkacore.Record) error {
	for i := range records {
		records[i].Topic = topic
	}
	_, err := e.Cluster.Producer.Send(ctx, records...)
	return err
}

// record makes a record that is placed by its key. Bytes and strings are its
// value as they are, nil makes a tombstone, and anything else becomes JSON.
func record(key string, value any) kafkacore.Record {
	r := kafkacore.Record{Partition: kafkacore.AnyPartition, Key: []byte(key)}
	switch value := value.(type) {
	case nil:
	case []byte:
		r.Value = value
	case string:
		r.Value = []byte(value)
	default:
		r.Value, _ = json.Marshal(value) // samples are plain data
	}
	return r
}

// every repeats a step until ctx ends. A visitor may delete a sample's topic, so
// a failure is only logged, and once.
func every(ctx context.Context, interval time.Duration, step func() error) error {
	ticks := time.Tick(interval)
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		err := step()
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("a sample has stopped moving", "error", err)
		}
		failing = err != nil
	}
}
