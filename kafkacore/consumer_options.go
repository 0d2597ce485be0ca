package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ConsumerOptions adjusts a Consumer. The zero value reads the whole topic from its start.
type ConsumerOptions struct {
	// From is where to start: LogStart (the default), LogEnd, FirstSince a time,
	// Offsets or a Position. With a Group it applies until the group has committed.
	From Start
	// Group makes the consumer a member of that group. The members share the
	// partitions, and each goes on at the committed offsets.
	Group string
	// ManualCommit leaves commits to Commit and CommitAsync, as does the property
	// enable.auto.commit=false. Otherwise what is handled is committed every
	// CommitInterval (5 s), at a rebalance and at Close.
	ManualCommit   bool
	CommitInterval time.Duration
	// OnCommit gets the outcome of every commit, with -1 for the partitions that
	// it left alone. It must not call Commit or Close. Without it, a failure
	// that no call returns is logged.
	OnCommit func(Offsets, error)

	// PollInterval lets records gather that long once the consumer has caught up.
	// By default each is handed over at once.
	PollInterval time.Duration
	// BatchSize is the most messages in a batch; 500 by default.
	BatchSize int
	// OnError is asked about ErrDecode, ErrLost, ErrRecreated, ErrTruncated, and a
	// topic that is no longer found, allowed or readable. By default each stops the
	// consumer. To skip is to pass over the record or the lost ones, to read the
	// log from its start again, or to wait for the topic.
	OnError ErrorHandler
}

// ErrLost says that retention removed records before a consumer had read them.
var ErrLost = errors.New("records were removed before they were read")

// Start is where a consumer starts: a Mark, Offsets or a Position. Offsets are
// inclusive, and -1 is the log's start.
type Start interface {
	locate(ctx context.Context, c *Cluster, topic string) (Position, error)
}

func (m Mark) locate(ctx context.Context, c *Cluster, topic string) (Position, error) {
	at, err := c.Position(ctx, topic, m)
	if m == LogStart { // wherever that is by the time we read
		at.Offsets = noOffsets(len(at.Offsets))
	}
	return at, err
}

func (o Offsets) locate(ctx context.Context, c *Cluster, topic string) (Position, error) {
	return Position{Offsets: o}.locate(ctx, c, topic)
}

func (p Position) locate(ctx context.Context, c *Cluster, topic string) (Position, error) {
	at, err := LogStart.locate(ctx, c, topic)
	if err != nil {
		return at, err
	}
	if p.TopicID == (TopicID{}) && len(p.Offsets) > len(at.Offsets) {
		return at, fmt.Errorf("partition %d is %w", len(at.Offsets), ErrNotFound)
	}
	for i, offset := range p.Offsets[:min(len(p.Offsets), len(at.Offsets))] {
		at.Offsets[i] = max(unknown, offset)
	}
	at.TopicID = cmp.Or(p.TopicID, at.TopicID)
	return at, nil
}

func noOffsets(partitions int) Offsets { return slices.Repeat(Offsets{unknown}, partitions) }

func (o *ConsumerOptions) complete(config Config) error {
	switch {
	case o.BatchSize < 0 || o.PollInterval < 0 || o.CommitInterval < 0:
		return errors.New("BatchSize, PollInterval and CommitInterval cannot be negative")
	case o.Group == "" && (o.ManualCommit || o.OnCommit != nil):
		return errNoGroup
	case o.From == nil:
		o.From = LogStart
	}
	o.ManualCommit = o.ManualCommit || strings.EqualFold(strings.TrimSpace(config.Properties["enable.auto.commit"]), "false")
	o.BatchSize, o.CommitInterval = cmp.Or(o.BatchSize, 500), cmp.Or(o.CommitInterval, 5*time.Second)
	return nil
}
