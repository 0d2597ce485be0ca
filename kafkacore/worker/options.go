package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Options configures a Worker. Group, and Topics or Match, are required; a zero
// value elsewhere means the default.
type Options struct {
	Group  string
	Topics []string
	// Match subscribes to further topics, also those created later. Kafka's
	// internal topics and the worker's own retry and dead-letter topics never match.
	Match func(topic string) bool
	// StartAtLatest makes a new group skip what its topics already hold. Topics
	// and partitions that appear later start at the earliest offset regardless.
	StartAtLatest bool

	// Parallelism is the most handler calls at once (128). A record that waits
	// for a retry in place takes up one of its topic's share.
	Parallelism int
	// UnorderedKeyless handles records without a key in parallel, not in partition order.
	UnorderedKeyless bool
	// Window is how many records a partition is read past its oldest unfinished one (10,000).
	Window int
	// BatchSize is the most records in one call of a BatchHandler (500).
	BatchSize int
	// Timeout ends the context of a handler call. Zero is no limit.
	Timeout time.Duration

	Retry       Retry
	RetryTopics []RetryTopic
	// MaxRepublishes is how often one record may go through RetryTopics (10); -1 for never.
	MaxRepublishes int
	// DeadLetterTopic takes the records whose retries are used up. Without one,
	// such a record is held and retried until it succeeds.
	DeadLetterTopic string

	Interceptors []Interceptor
	// BeforeJoin runs once the group's start is fixed. The worker takes no
	// partitions until it returns nil, and calls it again while it fails.
	BeforeJoin func(context.Context) error

	CommitInterval time.Duration // 1 s
	SessionTimeout time.Duration // how long Kafka waits for a dead member; the cluster's session.timeout.ms, or 10 s
	// DrainTimeout is how long a shutdown or rebalance waits for the calls in
	// flight before it cancels their context (30 s).
	DrainTimeout time.Duration
	// DiscoveryInterval is how often new topics and partitions are looked for (5 s).
	DiscoveryInterval time.Duration
	Logger            *slog.Logger // slog.Default()
}

// Retry says how a record is retried in place, which keeps its key's order.
type Retry struct {
	Attempts    int           // in all; 10
	Delay       time.Duration // before the second attempt; 50 ms
	Factor      float64       // by which each delay grows; 2
	MaxDelay    time.Duration // 5 s
	MaxDuration time.Duration // after which no new attempt starts; zero is no limit
}

// delay is the wait after the nth failure in a row.
func (r Retry) delay(n int) time.Duration {
	return time.Duration(min(float64(r.Delay)*math.Pow(r.Factor, float64(n-1)), float64(r.MaxDelay)))
}

// RetryTopic takes the records that fail with one of its codes, and hands them
// back after a delay. Later records of the same key overtake them. A retry
// topic must not be shared with a worker that has another handler.
type RetryTopic struct {
	Topic string
	Codes []int
	Delay time.Duration
	Group string // reads the topic; "<Topic>-group"
}

// Interceptor runs around each attempt at a record, and around each record
// that is produced. Any field may be nil. The Before functions get a copy that
// they may change, and their error fails the attempt or the send.
type Interceptor struct {
	BeforeConsume func(context.Context, *kafkacore.Record) error
	AfterConsume  func(context.Context, kafkacore.Record, error)
	BeforeProduce func(context.Context, *kafkacore.Record) error
	AfterProduce  func(context.Context, kafkacore.Record, error)
}

func (o Options) withDefaults() Options {
	o.Parallelism = cmp.Or(o.Parallelism, 128)
	o.Window = cmp.Or(o.Window, 10_000)
	o.BatchSize = cmp.Or(o.BatchSize, 500)
	o.Retry.Attempts = cmp.Or(o.Retry.Attempts, 10)
	o.Retry.Delay = cmp.Or(o.Retry.Delay, 50*time.Millisecond)
	o.Retry.Factor = cmp.Or(o.Retry.Factor, 2)
	o.Retry.MaxDelay = cmp.Or(o.Retry.MaxDelay, max(o.Retry.Delay, 5*time.Second))
	o.MaxRepublishes = cmp.Or(o.MaxRepublishes, 10)
	o.CommitInterval = cmp.Or(o.CommitInterval, time.Second)
	o.DrainTimeout = cmp.Or(o.DrainTimeout, 30*time.Second)
	o.DiscoveryInterval = cmp.Or(o.DiscoveryInterval, 5*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.Default()).With("group", o.Group)
	o.RetryTopics = slices.Clone(o.RetryTopics)
	for i, retry := range o.RetryTopics {
		o.RetryTopics[i].Group = cmp.Or(retry.Group, retry.Topic+"-group")
	}
	return o
}

func (o Options) validate() error {
	switch {
	case o.Group == "":
		return errors.New("no Group is given")
	case len(o.Topics) == 0 && o.Match == nil:
		return errors.New("neither Topics nor Match is given")
	case min(o.Parallelism, o.Window, o.BatchSize, o.Retry.Attempts) < 0:
		return errors.New("a count is negative: check Parallelism, Window, BatchSize and Retry.Attempts")
	case min(o.Timeout, o.Retry.Delay, o.Retry.MaxDelay, o.Retry.MaxDuration, o.CommitInterval, o.SessionTimeout, o.DrainTimeout, o.DiscoveryInterval) < 0:
		return errors.New("a delay, interval or timeout is negative")
	case !(o.Retry.Factor >= 1):
		return errors.New("the Retry.Factor must be 1 or more")
	case o.DeadLetterTopic != "" && slices.Contains(o.Topics, o.DeadLetterTopic):
		return fmt.Errorf("the DeadLetterTopic %q is also one of the Topics", o.DeadLetterTopic)
	}
	for i, retry := range o.RetryTopics {
		switch {
		case retry.Topic == "" || len(retry.Codes) == 0:
			return fmt.Errorf("RetryTopics[%d] needs a Topic and Codes", i)
		case retry.Topic == o.DeadLetterTopic || slices.Contains(o.Topics, retry.Topic):
			return fmt.Errorf("RetryTopics[%d]: %q is also the DeadLetterTopic or one of the Topics", i, retry.Topic)
		}
	}
	return nil
}

// subscribes reports whether the main group reads a topic.
func (o Options) subscribes(topic string) bool {
	if topic == o.DeadLetterTopic || slices.ContainsFunc(o.RetryTopics, func(r RetryTopic) bool { return r.Topic == topic }) {
		return false
	}
	return slices.Contains(o.Topics, topic) || o.Match != nil && o.Match(topic)
}

// retryTopicFor returns the first retry topic that lists the error's code.
func (o Options) retryTopicFor(err error) (RetryTopic, bool) {
	if failure, ok := errors.AsType[*Failure](err); ok {
		for _, retry := range o.RetryTopics {
			if slices.Contains(retry.Codes, failure.Code) {
				return retry, true
			}
		}
	}
	return RetryTopic{}, false
}
