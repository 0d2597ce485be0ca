package kafkacore

import (
	"context"
	"errors"
	"fmt"
)

// RecordLimits is what a topic asks of each record. The zero value asks nothing.
type RecordLimits struct {
	MaxBytes int64 // max.message.bytes
	NeedsKey bool  // the topic is compacted
}

// RecordLimits returns a topic's limits. For a user who may write to the topic
// but not see its policy there are none, and Kafka is left to refuse.
func (c *Cluster) RecordLimits(ctx context.Context, topic string) (RecordLimits, error) {
	policy, err := c.Policy(ctx, topic)
	if errors.Is(err, ErrDenied) {
		return RecordLimits{}, nil
	}
	return policy.RecordLimits(), err
}

// RecordLimits returns the limits that the policy sets.
func (p Policy) RecordLimits() RecordLimits {
	return RecordLimits{MaxBytes: p.Int("max.message.bytes"), NeedsKey: p.Compacts()}
}

// Check returns ErrTooLarge or ErrRejected for a record that the topic would
// refuse. It takes the size before compression.
func (l RecordLimits) Check(r *Record) error {
	if size := int64(batchHeaderBytes + recordSize(r)); l.MaxBytes > 0 && size > l.MaxBytes {
		return fmt.Errorf("the record is %w: it takes %d bytes, and the topic's max.message.bytes is %d", ErrTooLarge, size, l.MaxBytes)
	}
	if l.NeedsKey && r.Key == nil {
		return fmt.Errorf("a record without a key would be %w, since the topic is compacted", ErrRejected)
	}
	return nil
}
