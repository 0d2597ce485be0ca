package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// errStopped stands in for the result of a call that a shutdown or rebalance prevented or cut off.
var errStopped = errors.New("stopped")

// delivery sees one batch through its attempts, to success or to another topic.
type delivery struct {
	*Worker
	stop    context.Context // ends when nothing new may start
	work    context.Context // ends when what has started must give up
	delayed bool            // the batch comes from a retry topic
	reports chan<- progress
}

// run returns the tasks that are finished and not yet reported. Any others are
// left to the partition's next owner.
func (d delivery) run(batch []*task) []*task {
	var series attempts
	err := d.outlast(batch, &series)
	if err == nil {
		return batch
	}
	_, listed := d.options.retryTopicFor(err)
	for single := range slices.Chunk(batch, 1) {
		series, err := series, err
		if len(batch) > 1 && !listed {
			// One bad record must not take its neighbours to the dead-letter topic.
			series = attempts{made: series.made}
			err = d.outlast(single, &series)
		}
		if !d.settle(single, series, err) {
			break
		}
		d.reports <- progress{finished: single}
	}
	return nil
}

// attempts is the history of the calls for one record or batch.
type attempts struct {
	made    int
	counted int       // failures that were the record's own
	since   time.Time // when the first of those began, or the first after an outage
}

// outlast calls the handler until it gives any result but an Outage.
func (d delivery) outlast(batch []*task, series *attempts) error {
	for outages := 1; ; outages++ {
		if series.since.IsZero() {
			series.since = time.Now()
		}
		series.made++
		err := d.call(batch, series.made)
		if !IsOutage(err) {
			series.counted++
			return err
		}
		if outages == 1 {
			d.update(func(s *Status) { s.Waiting++ })
			defer d.update(func(s *Status) { s.Waiting-- })
		} else if outages == 3 && d.outageIsNews() {
			d.options.Logger.Warn("delivery waits for an outage to end", "error", err)
		}
		series.since = time.Time{}
		if !sleep(d.stop, d.options.Retry.delay(outages)) {
			return errStopped
		}
	}
}

// settle takes over after a record's first failure. It reports whether the
// record has succeeded or is safe in another topic.
func (d delivery) settle(single []*task, series attempts, err error) bool {
	record, retry := single[0].record, d.options.Retry
	for held := false; err != nil; err = d.outlast(single, &series) {
		if errors.Is(err, errStopped) {
			return false
		}
		delay := retry.delay(series.counted)
		spent := isPermanent(err) || series.counted >= retry.Attempts ||
			retry.MaxDuration > 0 && time.Since(series.since)+delay > retry.MaxDuration
		topic, listed := d.options.retryTopicFor(err)
		listed = listed && !isPermanent(err)
		spent = spent || listed
		if listed && d.republishes(record) < d.options.MaxRepublishes {
			if d.republish(record, topic) {
				return true
			}
		} else if spent && d.deadLetter(record, err) {
			return true
		}
		if spent && !held {
			held = true
			d.options.Logger.Error("a record is held, and stalls its key until it succeeds", "record", position(record), "error", err)
			d.update(func(s *Status) { s.Held++ })
			defer d.update(func(s *Status) { s.Held-- })
		}
		if !sleep(d.stop, delay) {
			return false
		}
	}
	return true
}

// call makes one attempt.
func (d delivery) call(batch []*task, attempt int) error {
	d.calls <- struct{}{}
	defer func() { <-d.calls }()
	if d.awaitResume(d.stop); d.stop.Err() != nil {
		return errStopped
	}
	ctx := d.work
	if attempt > 1 {
		ctx = context.WithValue(ctx, attemptKey{}, attempt)
	}
	if d.options.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, d.options.Timeout)
		defer cancel()
	}
	records := make([]kafkacore.Record, len(batch))
	for i, t := range batch {
		records[i] = t.record
		records[i].Headers = slices.Clone(t.record.Headers)
	}

	switch err := d.intercept(ctx, records); {
	case err == nil:
		d.update(func(s *Status) { s.Handled += int64(len(batch)) })
		return nil
	case d.work.Err() != nil:
		return errStopped
	default:
		d.update(func(s *Status) { s.Failures++ })
		d.note(err)
		return err
	}
}

func (w *Worker) intercept(ctx context.Context, records []kafkacore.Record) error {
	err := w.guard(func() error {
		for _, hook := range w.options.Interceptors {
			for i := 0; hook.BeforeConsume != nil && i < len(records); i++ {
				if err := hook.BeforeConsume(ctx, &records[i]); err != nil {
					return err
				}
			}
		}
		return w.handle(ctx, records)
	})
	for _, hook := range w.options.Interceptors {
		for i := 0; hook.AfterConsume != nil && i < len(records); i++ {
			w.observe(func() { hook.AfterConsume(ctx, records[i], err) })
		}
	}
	return err
}

// guard turns a panic of the caller's code into an error.
func (w *Worker) guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			w.options.Logger.Error("recovered from a panic", "error", err, "stack", string(debug.Stack()))
		}
	}()
	return f()
}

// observe runs an interceptor that has no say in the outcome.
func (w *Worker) observe(f func()) {
	_ = w.guard(func() error { f(); return nil })
}

func position(r kafkacore.Record) string {
	return fmt.Sprintf("%s/%d@%d", r.Topic, r.Partition, r.Offset)
}
