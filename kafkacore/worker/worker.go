// Package worker runs a handler over the records of a consumer group, and drops none.
//
// Records are handled in parallel across keys and in order within a key. Each
// is handled at least once: an offset is committed only when every record
// before it has succeeded or is safe in a retry or dead-letter topic. A record
// that has nowhere to go is held and retried, and Status reports it.
package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Handler processes one record. It is called from many goroutines. A panic is
// a failure like any other; see Failure, Permanent and Outage for the kinds.
type Handler func(context.Context, kafkacore.Record) error

// BatchHandler processes records of one partition, in offset order. When it
// fails, other than by an Outage, each record is retried in a batch of its own.
type BatchHandler func(context.Context, []kafkacore.Record) error

// Worker is one member of a consumer group. Run more with the same Group to
// share the partitions.
type Worker struct {
	cluster  *kafkacore.Cluster
	options  Options
	handle   BatchHandler
	calls    chan struct{}       // a token for each handler call in progress
	producer *kafkacore.Producer // open while Run runs

	tally
}

// New returns a worker that handles one record at a time. Run starts it.
func New(cluster *kafkacore.Cluster, options Options, handle Handler) (*Worker, error) {
	options.BatchSize = 1
	return NewBatch(cluster, options, func(ctx context.Context, records []kafkacore.Record) error {
		return handle(ctx, records[0])
	})
}

// NewBatch returns a worker that handles records in batches. Run starts it.
func NewBatch(cluster *kafkacore.Cluster, options Options, handle BatchHandler) (*Worker, error) {
	options = options.withDefaults()
	if err := options.validate(); err != nil {
		return nil, fmt.Errorf("worker: %w", err)
	}
	return &Worker{cluster: cluster, options: options, handle: handle, calls: make(chan struct{}, options.Parallelism)}, nil
}

// Run works until ctx ends, then finishes the calls in flight, commits, leaves
// the group and returns nil. It outlasts any outage of Kafka. It returns an
// error only if Kafka refuses what the worker needs at its start, or
// kafkacore.ErrClosed. Only one Run may be in progress at a time.
func (w *Worker) Run(ctx context.Context) error {
	members := w.members()
	err := w.persist(ctx, func(ctx context.Context) error {
		if err := w.createTopics(ctx); err != nil {
			return err
		}
		return members[0].fixStart(ctx)
	})
	if err == nil && w.options.BeforeJoin != nil {
		err = w.persist(ctx, w.options.BeforeJoin)
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}

	if w.producer, err = w.cluster.NewProducer(kafkacore.ProducerOptions{}); err != nil {
		return err
	}
	// ctx has ended by then: what is still unsent belongs to records that were not committed.
	defer func() { _ = w.producer.Close(ctx) }()
	errs := make([]error, len(members))
	var running sync.WaitGroup
	for i, m := range members {
		running.Go(func() { errs[i] = m.run(ctx) })
	}
	running.Wait()
	return errors.Join(errs...)
}

// persist repeats a step of the start until it works or cannot work.
func (w *Worker) persist(ctx context.Context, step func(context.Context) error) error {
	for failures := 1; ; failures++ {
		err := step(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		w.report("cannot start yet", err)
		hopeless := errors.Is(err, kafkacore.ErrDenied) || errors.Is(err, kafkacore.ErrRejected) || errors.Is(err, kafkacore.ErrClosed)
		if hopeless || !sleep(ctx, reconnect.delay(failures)) {
			return err
		}
	}
}

// reconnect paces the attempts to reach Kafka.
var reconnect = Retry{Delay: 250 * time.Millisecond, Factor: 2, MaxDelay: 3 * time.Second}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
