package worker_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

func TestParallelAcrossKeysAndOrderedWithin(t *testing.T) {
	each(t, 3, func(s *scene) {
		s.fill(2000, 40)
		s.options.Parallelism, s.options.Retry.Attempts = 8, 100
		var j journal
		var now, most atomic.Int64
		_, stop := s.start(func(ctx context.Context, r kafkacore.Record) error {
			if n := now.Add(1); n > most.Load() {
				most.Store(n)
			}
			defer now.Add(-1)
			for most.Load() < 8 && ctx.Err() == nil { // only eight calls at once get past this
				most.CompareAndSwap(most.Load(), max(most.Load(), now.Load()))
				time.Sleep(time.Millisecond)
			}
			if rand.IntN(10) == 0 {
				return errors.New("flaky")
			}
			return j.note(ctx, r)
		})
		s.until("all records", j.has(2000))
		stop()
		j.expectOnceInOrder(s, 2000)
		s.expect("most calls at once", most.Load(), 8)
	})
}

func TestHeldRecordStallsOnlyItsKeyAndTheCommit(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.put("a", "a1", "b", "poison", "c", "c1", "b", "b2", "a", "a2")
		var j journal
		w, stop := s.start(func(ctx context.Context, r kafkacore.Record) error {
			if string(r.Value) == "poison" {
				panic("cannot digest")
			}
			return j.note(ctx, r)
		})
		s.until("the stall", func() bool { return w.Status().Held == 1 && j.has(3)() })
		s.expect("last error", w.Status().LastError, "panic: cannot digest")
		stop()
		s.expect("handled", slices.Sorted(slices.Values(j.all)), "[a1 a2 c1]")
		s.expect("committed", s.committed(), 1)

		var next journal
		s.start(next.note)
		s.until("the commit", func() bool { return s.committed() == 5 })
		s.expect("left to the next owner", next.values(), "[poison b2]")
	})
}

func TestWindowBoundsTheWorkPastAnUnfinishedRecord(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.fill(100, 100)
		s.options.Window = 10
		var j journal
		w, _ := s.start(func(ctx context.Context, r kafkacore.Record) error {
			if r.Offset == 0 {
				return errors.New("stuck")
			}
			return j.note(ctx, r)
		})
		s.until("many retries", func() bool { return w.Status().Failures > 20 && j.has(9)() })
		s.expect("handled", len(j.values()), 9)
	})
}

func TestShutdownFinishesWhatIsInFlight(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.put("a", "slow", "a", "unstarted")
		ctx, shutDown := context.WithCancel(s.Context())
		var j journal
		w, err := worker.New(s.cluster, s.options, func(ctx context.Context, r kafkacore.Record) error {
			shutDown()
			time.Sleep(300 * time.Millisecond)
			return errors.Join(ctx.Err(), j.note(ctx, r))
		})
		s.check(err)
		s.check(w.Run(ctx))
		s.expect("handled", j.all, "[slow]")
		s.expect("committed", s.committed(), 1)
	})
}

func TestCallCutOffByShutdownIsNoDeadLetter(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.put("a", "hangs")
		s.options.DrainTimeout, s.options.DeadLetterTopic, s.options.Retry.Attempts = 50*time.Millisecond, s.topic+"-dead", 1
		ctx, shutDown := context.WithCancel(s.Context())
		w, err := worker.New(s.cluster, s.options, func(ctx context.Context, _ kafkacore.Record) error {
			shutDown()
			<-ctx.Done()
			return ctx.Err()
		})
		s.check(err)
		s.check(w.Run(ctx))
		s.expect("committed", s.committed(), 0)
		s.expect("dead letters", len(s.broker.Read(s, s.topic+"-dead")), 0)
	})
}

func TestRebalanceRepeatsNothing(t *testing.T) {
	each(t, 4, func(s *scene) {
		s.fill(3000, 50)
		var j journal
		var hurry atomic.Bool
		handle := func(ctx context.Context, r kafkacore.Record) error {
			if !hurry.Load() {
				time.Sleep(time.Duration(rand.IntN(400)) * time.Millisecond)
			}
			return j.note(ctx, r)
		}
		_, stopFirst := s.start(handle)
		s.until("the first worker", j.has(1))
		second, stopSecond := s.start(handle)
		s.until("the second worker", func() bool { return second.Status().Handled > 0 })
		stopFirst()
		hurry.Store(true)
		s.until("all records", j.has(3000))
		stopSecond()
		j.expectOnceInOrder(s, 3000)
	})
}

func TestNewGroupStartsAtLatestButMissesNothingLater(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.put("k", "old")
		s.options.StartAtLatest, s.options.DeadLetterTopic = true, s.topic+".dead"
		s.options.Match = func(topic string) bool { return strings.HasPrefix(topic, s.topic+".") }
		s.options.BeforeJoin = func(context.Context) error { return errors.New("not yet") }
		var j journal
		_, stop := s.start(j.note)
		s.until("the start to be fixed", func() bool { return s.committed() == 1 })
		stop()

		s.put("k", "while away")
		s.broker.Produce(s, s.topic+".dead", kafka.Put("k", "dead letter"))
		s.options.BeforeJoin = nil
		s.start(j.note)
		s.until("the record", j.has(1))
		s.broker.CreateTopic(s.T, s.topic+".new", 1)
		s.broker.Produce(s, s.topic+".new", kafka.Put("k", "new topic"))
		s.until("the new topic", j.has(2))
		s.check(s.cluster.AddPartitions(s.Context(), s.topic, 2))
		s.broker.ProduceTo(s, s.topic, 1, kafka.Put("k", "new partition"))
		s.until("the new partition", j.has(3))
		s.expect("handled", j.values(), "[while away new topic new partition]")
	})
}

func TestRecreatedTopicIsReadFromItsStart(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.put("k", "old1", "k", "old2")
		var j journal
		s.start(j.note)
		s.until("the old records", j.has(2))
		s.check(s.cluster.DeleteTopic(s.Context(), s.topic))
		s.broker.CreateTopic(s.T, s.topic, 1)
		s.put("k", "new1", "k", "new2", "k", "new3")
		s.until("every new record", func() bool { return strings.HasSuffix(fmt.Sprint(j.values()), "new1 new2 new3]") })
	})
}

func TestPauseAndResume(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.put("a", "1")
		var j journal
		w, err := worker.New(s.cluster, s.options, j.note)
		s.check(err)
		w.Pause()
		stop := s.run(w)
		s.until("the worker to join and commit", func() bool { return w.Status().Ready && s.committed() == 0 })
		stop()
		s.expect("handled while paused", j.values(), "[]")
		s.run(w)
		w.Resume()
		s.until("the record", j.has(1))
	})
}

func TestRecordsArriveAsWritten(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.broker.Produce(s, s.topic, &kgo.Record{Value: []byte{}}, &kgo.Record{Timestamp: time.UnixMilli(1234), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}})
		got := make(chan kafkacore.Record, 2)
		s.start(func(_ context.Context, r kafkacore.Record) error { got <- r; return nil })
		s.until("both records", func() bool { return len(got) == 2 })
		empty, tombstone := <-got, <-got
		s.expect("empty value", []any{empty.Key == nil, empty.Deleted()}, "[true false]")
		s.expect("tombstone", []any{tombstone.Deleted(), tombstone.Timestamp, tombstone.Headers}, "[true 1234 [{h [118]}]]")
	})
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, options := range map[string]worker.Options{
		"Group":           {Topics: []string{"t"}},
		"Topics":          {Group: "g"},
		"Parallelism":     {Group: "g", Topics: []string{"t"}, Parallelism: -1},
		"Factor":          {Group: "g", Topics: []string{"t"}, Retry: worker.Retry{Factor: 0.5}},
		"DeadLetterTopic": {Group: "g", Topics: []string{"t"}, DeadLetterTopic: "t"},
		"RetryTopics[0]":  {Group: "g", Topics: []string{"t"}, RetryTopics: []worker.RetryTopic{{Topic: "t", Codes: []int{1}}}},
	} {
		if _, err := worker.New(nil, options, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error that names %s, got %v", want, err)
		}
	}
}
