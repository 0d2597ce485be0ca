package worker_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

func TestDeadLetters(t *testing.T) {
	each(t, 1, func(s *scene) {
		traced := kafka.Put("k", "coded")
		traced.Headers = []kgo.RecordHeader{{Key: "trace", Value: []byte("t1")}, {Key: "x-unexpected-exception-message", Value: []byte("stale")}}
		s.broker.Produce(s, s.topic, traced, kafka.Put("k", "permanent"), kafka.Put("k", "slow"), kafka.Put("k", "fine"))
		s.options.DeadLetterTopic, s.options.Timeout = s.topic+"-dead", 20*time.Millisecond
		var j journal
		w, _ := s.start(func(ctx context.Context, r kafkacore.Record) error {
			_ = j.note(ctx, r)
			switch string(r.Value) {
			case "coded":
				return fmt.Errorf("wrapped: %w", &worker.Failure{Code: 500, Detail: fmt.Sprint("attempt ", worker.Attempt(ctx))})
			case "permanent":
				return worker.Permanent(errors.New("malformed"))
			case "slow":
				<-ctx.Done()
				return ctx.Err()
			}
			return nil
		})
		s.until("the commit", func() bool { return s.committed() == 4 })
		s.expect("calls", j.values(), "[coded coded coded permanent slow slow slow fine]")
		s.expect("counts", []int64{w.Status().Handled, w.Status().Failures, w.Status().DeadLettered}, "[1 7 3]")

		letters := s.broker.Read(s, s.topic+"-dead")
		if len(letters) != 3 {
			s.Fatalf("%d dead letters", len(letters))
		}
		s.expect("first letter", fmt.Sprintf("%s=%s", letters[0].Key, letters[0].Value), "k=coded")
		s.expect("its headers", headersOf(letters[0]), map[string]string{
			"trace": "t1", "original-topic": s.topic, "x-group-id": s.topic, "x-failed-record": s.topic + "/0@0",
			"x-response-status-code": "500", "x-response-body": "attempt 3",
		})
		s.expect("second reason", headersOf(letters[1])["x-unexpected-exception-message"], "malformed")
		s.expect("third reason", headersOf(letters[2])["x-unexpected-exception-message"], context.DeadlineExceeded)
	})
}

func TestOutageUsesNoAttempts(t *testing.T) {
	each(t, 2, func(s *scene) {
		s.fill(50, 50)
		s.options.DeadLetterTopic, s.options.Parallelism, s.options.Retry.MaxDuration = s.topic+"-dead", 4, time.Millisecond
		var up atomic.Bool
		var tried, j journal
		w, stop := s.start(func(ctx context.Context, r kafkacore.Record) error {
			if !up.Load() {
				_ = tried.note(ctx, r)
				return worker.Outage(errors.New("down"))
			}
			return j.note(ctx, r)
		})
		s.until("many attempts", tried.has(60))
		s.expect("waiting", w.Status().Waiting, 4)
		up.Store(true)
		s.until("all records", j.has(50))
		stop()
		s.expect("records tried in the outage", len(tried.byKey), 4)
		s.expect("dead letters", w.Status().DeadLettered, 0)
	})
}

func TestRetryTopics(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.put("k", "later", "k", "hopeless", "k", "fine")
		s.options.DeadLetterTopic, s.options.MaxRepublishes = s.topic+"-dead", 2
		s.options.RetryTopics = []worker.RetryTopic{
			{Topic: s.topic + "-slow", Codes: []int{429}, Delay: time.Hour},
			{Topic: s.topic + "-fast", Codes: []int{500, 501}, Delay: 300 * time.Millisecond},
		}
		var j journal
		w, _ := s.start(func(ctx context.Context, r kafkacore.Record) error {
			if due, _ := r.Header("nextRetryTimestamp"); string(due) > fmt.Sprint(time.Now().UnixMilli()) {
				s.Errorf("%s is handled before it is due", r.Value)
			}
			s.expect("origin", worker.Origin(r), s.topic)
			_ = j.note(ctx, r)
			return worker.Code(map[string]int{"later": 429, "hopeless": 501}[string(r.Value)])
		})
		s.until("the dead letter", func() bool { return w.Status().DeadLettered == 1 && s.committed() == 3 })
		s.expect("calls", slices.Sorted(slices.Values(j.values())), "[fine hopeless hopeless hopeless later]")
		s.expect("republished", w.Status().Republished, 3)

		fast := s.broker.Read(s, s.topic+"-fast")
		first, second := headersOf(fast[0]), headersOf(fast[1])
		s.expect("counters", first["retryCounter"]+second["retryCounter"], "12")
		if first["uniqueId"] == "" || first["uniqueId"] != second["uniqueId"] {
			s.Errorf("ids %q and %q", first["uniqueId"], second["uniqueId"])
		}
		s.expect("the letter's origin", headersOf(s.broker.Read(s, s.topic+"-dead")[0])["original-topic"], s.topic)
	})
}

func TestRetriesThatJavaLeftWaiting(t *testing.T) {
	each(t, 1, func(s *scene) {
		const number = "xr\x00\x10java.lang.Number\x86\xac\x95\x1d\x0b\x94\xe0\x8b\x02\x00\x00xp"
		const integer = "\xac\xed\x00\x05sr\x00\x11java.lang.Integer\x12\xe2\xa0\xa4\xf7\x81\x878\x02\x00\x01I\x00\x05value" + number
		const long = "\xac\xed\x00\x05sr\x00\x0ejava.lang.Long;\x8b\xe4\x90\xcc\x8f#\xdf\x02\x00\x01J\x00\x05value" + number
		waiting := func(value string, due time.Time) *kgo.Record {
			return &kgo.Record{Value: []byte(value), Headers: []kgo.RecordHeader{
				{Key: "retryCounter", Value: binary.BigEndian.AppendUint32([]byte(integer), 9)},
				{Key: "nextRetryTimestamp", Value: binary.BigEndian.AppendUint64([]byte(long), uint64(due.UnixMilli()))},
			}}
		}
		retries := s.topic + "-retry"
		s.broker.CreateTopic(s.T, retries, 1)
		s.broker.Produce(s, retries, waiting("due", time.Now()), waiting("not due", time.Now().Add(time.Hour)))
		s.options.StartAtLatest, s.options.RetryTopics = true, []worker.RetryTopic{{Topic: retries, Codes: []int{500}}}
		var j journal
		w, stop := s.start(func(ctx context.Context, r kafkacore.Record) error {
			return errors.Join(j.note(ctx, r), worker.Code(500))
		})
		s.until("the republish", func() bool { return w.Status().Republished == 1 })
		stop()
		s.expect("calls", j.all, "[due]")
		headers := headersOf(s.broker.Read(s, retries)[2])
		s.expect("counter and origin", []string{headers["retryCounter"], headers["original-topic"]}, []string{"10", s.topic})
	})
}

func TestOneBadRecordLeavesItsBatch(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.fill(200, 7)
		s.options.BatchSize, s.options.DeadLetterTopic = 20, s.topic+"-dead"
		var j journal
		var largest atomic.Int64
		w, err := worker.NewBatch(s.cluster, s.options, func(ctx context.Context, records []kafkacore.Record) error {
			if len(records) > 20 {
				s.Errorf("a batch of %d", len(records))
			} else if len(records) > 1 {
				largest.Store(int64(len(records)))
			}
			if slices.ContainsFunc(records, func(r kafkacore.Record) bool { return r.Offset == 33 }) {
				return errors.New("bad")
			}
			for _, r := range records {
				_ = j.note(ctx, r)
			}
			return nil
		})
		s.check(err)
		stop := s.run(w)
		s.until("the commit", func() bool { return s.committed() == 200 })
		stop()
		j.expectOnceInOrder(s, 199)
		s.expect("there were batches", largest.Load() > 1, true)
		s.expect("dead letters", len(s.broker.Read(s, s.topic+"-dead")), 1)
	})
}

func TestInterceptorsAndARefusedDeadLetter(t *testing.T) {
	each(t, 1, func(s *scene) {
		s.put("k", "v")
		var j journal
		step := func(format string, args ...any) {
			_ = j.note(s.Context(), kafkacore.Record{Value: fmt.Appendf(nil, format, args...)})
		}
		var sends int
		s.options.DeadLetterTopic, s.options.Retry.Attempts = s.topic+"-dead", 1
		s.options.Interceptors = []worker.Interceptor{{}, {
			BeforeConsume: func(_ context.Context, r *kafkacore.Record) error { r.Value = []byte("changed"); return nil },
			AfterConsume: func(_ context.Context, r kafkacore.Record, err error) {
				step("consumed %s: %v;", r.Value, err)
				panic("ignored")
			},
			BeforeProduce: func(_ context.Context, r *kafkacore.Record) error {
				if sends++; sends == 1 {
					return errors.New("refused")
				}
				r.Key = []byte("stamped")
				return nil
			},
			AfterProduce: func(_ context.Context, r kafkacore.Record, err error) {
				step("produced %s=%s: %v;", r.Key, r.Value, err)
			},
		}}
		s.start(func(_ context.Context, r kafkacore.Record) error { return fmt.Errorf("no %s", r.Value) })
		s.until("the commit", func() bool { return s.committed() == 1 })
		s.expect("steps", j.values(), "[consumed changed: no changed; produced k=v: refused; consumed changed: no changed; produced stamped=v: <nil>;]")
	})
}
