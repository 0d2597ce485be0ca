package changes

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const heartbeatPause = 300 * time.Millisecond

// job is one attempt at writing a change, by the replica that took the turn.
type job struct {
	*Service
	Change
	cluster *clusters.Cluster
	state   *state // nil in an append
	acked   atomic.Int64
}

func (j *job) run(caller context.Context) {
	ctx, abort := context.WithCancelCause(caller)
	defer context.AfterFunc(j.life, func() { abort(errInterrupted) })()
	// The heart outlasts an abort, since ending a transaction can take longer than the lease.
	var heart sync.WaitGroup
	alive, end := context.WithCancel(caller)
	id, turn, before := j.ID, j.turn, j.Written
	heart.Go(func() { j.beat(alive, abort, id, turn, before) })

	err := j.write(ctx, abort)
	if err == nil {
		if err = j.verify(ctx); err != nil {
			err = fmt.Errorf("all records were written, but reading them back failed: %w", err)
		}
	}
	if j.state != nil {
		if err == nil {
			_ = j.state.catchUp(ctx) // only so that a read after "applied" shows the change
		}
		j.state.release()
	}
	j.Status, j.Written = Applied, j.Records
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		j.Status, j.Written, j.Error = Failed, before, explain(j.ID, err)
		if !j.Atomic {
			j.Written += int(j.acked.Load())
		}
	}
	abort(nil)
	end()
	heart.Wait()

	j.record(caller, &j.Change, err)
	if _, err := j.save(caller, &j.Change, Applying, j.turn); err != nil {
		slog.Error("the outcome of a change was not stored, so it will show as failed", "change", j.ID, "error", err)
	}
}

func explain(id string, err error) string {
	if problem.Of(err).Kind != problem.Internal {
		return err.Error()
	}
	slog.Error("applying a change", "change", id, "error", err)
	return "an internal error, which is in the console's log"
}

// beat stores the progress until ctx ends. It aborts the job if asked to, or
// if others may take it for dead, since they may then finish or undo the change.
func (j *job) beat(ctx context.Context, abort context.CancelCauseFunc, id string, turn int64, before int) {
	for last := time.Now(); sleep(ctx, heartbeatPause); {
		limited, cancel := context.WithDeadline(ctx, last.Add(lease*3/4))
		at := time.Now()
		var stoppedBy string
		err := j.db.QueryRowContext(limited, `
			UPDATE changes SET written = $1, active_at = $2 WHERE id = $3 AND turn = $4 AND status = 'applying' RETURNING stopped_by`,
			int64(before)+j.acked.Load(), at.UnixMilli(), id, turn).Scan(&stoppedBy)
		overdue := limited.Err() != nil
		cancel()
		if stoppedBy != "" {
			abort(problem.New(problem.Unavailable, "it was stopped by %s", stoppedBy))
		}
		if err == nil {
			last = at
		} else if overdue || errors.Is(err, sql.ErrNoRows) {
			abort(problem.New(problem.Unavailable, "the console lost touch with its store while it was applying this change"))
			return
		}
	}
}

// transactionID is new for each attempt, so that ending one cannot hit the next.
func (c *Change) transactionID() string { return fmt.Sprintf("tidemark-%s-%d", c.ID, c.turn) }

func (j *job) write(ctx context.Context, abort context.CancelCauseFunc) error {
	options := j.cluster.Producer.Options()
	if j.Atomic {
		return j.cluster.Kafka.Transact(ctx, j.transactionID(), options, func(p *kafkacore.Producer) error { return j.send(ctx, p, abort) })
	}
	p, err := j.cluster.Kafka.NewProducer(options)
	if err != nil {
		return err
	}
	if err = j.send(ctx, p, abort); err != nil {
		abort(err) // so that Close drops the rest
	}
	return cmp.Or(err, p.Close(ctx))
}

// send writes each key's deciding record. Where a key has copies in other
// partitions, those are seen to first, so that live readers end on the right value.
func (j *job) send(ctx context.Context, p *kafkacore.Producer, abort context.CancelCauseFunc) error {
	done := func(_ kafkacore.Ack, err error) {
		if err != nil {
			abort(err)
		} else {
			j.acked.Add(1)
		}
	}
	passes := []bool{true}
	if j.Records > j.Added+j.Changed+j.Deleted+j.Renewed {
		passes = []bool{false, true}
	}
	var writes []kafkacore.Record
	for _, deciding := range passes {
		for e, err := range j.entries(ctx, &j.Change) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if e.flags&landed != 0 {
				continue
			}
			writes = e.appendWrites(writes[:0])
			for i, record := range writes {
				if deciding != (i == len(writes)-1) {
					continue
				}
				record.Topic, record.Key = j.Topic, e.key
				if deciding {
					record.Timestamp = 0
				} else { // a restored copy must not outrank the winner
					record.Timestamp = min(record.Timestamp, time.Now().UnixMilli()-1)
				}
				if err := p.Enqueue(ctx, record, done); err != nil {
					return err
				}
			}
		}
		if err := p.Flush(ctx); err != nil || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}
