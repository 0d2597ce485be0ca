package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// Offsets holds one offset for each partition of a topic, indexed by partition.
type Offsets []int64

// At returns a partition's offset, or 0 for a partition that is newer than o.
func (o Offsets) At(partition int) int64 {
	if partition < len(o) {
		return o[partition]
	}
	return 0
}

// Covers reports whether o is at or past other in every partition.
func (o Offsets) Covers(other Offsets) bool {
	for p, offset := range other {
		if o.At(p) < offset {
			return false
		}
	}
	return true
}

// Until counts the offsets from o up to end.
func (o Offsets) Until(end Offsets) (n int64) {
	for p, offset := range end {
		n += max(0, offset-o.At(p))
	}
	return n
}

// Mark names a place in every partition's log.
type Mark struct {
	timestamp int64
	isolation sarama.IsolationLevel
}

var (
	// LogStart is the first offset that is still stored.
	LogStart = Mark{sarama.OffsetOldest, sarama.ReadCommitted}
	// LogEnd is where a reader stops: before the first transaction that is still open.
	LogEnd = Mark{sarama.OffsetNewest, sarama.ReadCommitted}
	// HighWatermark is the offset of the next record, past open transactions too.
	HighWatermark = Mark{sarama.OffsetNewest, sarama.ReadUncommitted}
)

// FirstSince is the first offset whose timestamp is t or later, else LogEnd.
func FirstSince(t time.Time) Mark { return Mark{max(0, t.UnixMilli()), sarama.ReadCommitted} }

// Offsets finds a mark in each partition of a topic. It waits a few seconds
// for a partition whose leader is changing.
func (c *Cluster) Offsets(ctx context.Context, topic string, mark Mark) (Offsets, error) {
	at, err := c.Position(ctx, topic, mark)
	return at.Offsets, err
}

func (c *Cluster) offsets(ctx context.Context, topic Topic, mark Mark) (Offsets, error) {
	all, err := c.ListOffsets(ctx, []Topic{topic}, mark)
	return all[0], err
}

// ListOffsets finds a mark in many topics with one request to each broker.
// The result follows the order of topics and is returned beside any error:
// partitions that could not be asked hold -1.
func (c *Cluster) ListOffsets(ctx context.Context, topics []Topic, mark Mark) ([]Offsets, error) {
	if mark.timestamp < 0 {
		return c.listOffsets(ctx, topics, mark, nil)
	}
	// The ends come first, or a record written between the two requests would be skipped.
	ends, endErr := c.listOffsets(ctx, topics, LogEnd, nil)
	found, err := c.listOffsets(ctx, topics, mark, ends)
	return found, cmp.Or(endErr, err)
}

func (c *Cluster) listOffsets(ctx context.Context, topics []Topic, mark Mark, fallback []Offsets) ([]Offsets, error) {
	var firstErr error
	requests, patience := map[string]*sarama.OffsetRequest{}, map[string]time.Duration{}
	for _, t := range topics {
		for _, p := range t.Partitions {
			if p.addr == "" {
				firstErr = cmp.Or(firstErr, partitionError(t.Name, p.ID, sarama.ErrLeaderNotAvailable))
				continue
			}
			if requests[p.addr] == nil {
				requests[p.addr] = sarama.NewOffsetRequest(c.sarama.Version)
				requests[p.addr].IsolationLevel = mark.isolation
				patience[p.addr] = c.patience(p)
			}
			requests[p.addr].AddBlock(t.Name, p.ID, mark.timestamp, 1)
		}
	}

	var mu sync.Mutex
	var wg sync.WaitGroup
	responses := map[string]*sarama.OffsetResponse{}
	for addr, request := range requests {
		wg.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, patience[addr])
			defer cancel()
			response, err := call(ctx, c, addr, (*sarama.Broker).GetAvailableOffsets, request)
			mu.Lock()
			defer mu.Unlock()
			responses[addr], firstErr = response, cmp.Or(firstErr, err)
		})
	}
	wg.Wait()

	all := make([]Offsets, len(topics))
	for i, t := range topics {
		all[i] = slices.Repeat(Offsets{-1}, len(t.Partitions))
		for j, p := range t.Partitions {
			if responses[p.addr] == nil {
				continue
			}
			switch block := responses[p.addr].GetBlock(t.Name, p.ID); {
			case block == nil:
				firstErr = cmp.Or(firstErr, partitionError(t.Name, p.ID, sarama.ErrIncompleteResponse))
			case block.Err != sarama.ErrNoError:
				firstErr = cmp.Or(firstErr, partitionError(t.Name, p.ID, block.Err))
			case block.Offset < 0 && fallback != nil:
				all[i][j] = fallback[i][j]
			default:
				all[i][j] = block.Offset
			}
		}
	}
	return all, firstErr
}

// partitionError classifies what a leader said of one partition. Only metadata
// can say that a topic is missing: a broker may not have heard of it yet.
func partitionError(topic string, partition int32, err error) error {
	if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		err = sarama.ErrNotLeaderForPartition
	}
	return classify(fmt.Errorf("partition %d of %q: %w", partition, topic, err))
}

const retryDelay = 100 * time.Millisecond

// withTopic calls f with the topic's layout, and again with a new one while f
// fails with ErrUnavailable, for askTimeout at most.
func (c *Cluster) withTopic(ctx context.Context, name string, f func(Topic) error) error {
	for start := time.Now(); ; {
		topic, err := c.Topic(ctx, name)
		if err != nil {
			return err
		}
		err = f(topic)
		overdue := func(p Partition) bool { return time.Since(start) > c.patience(p) }
		if !errors.Is(err, ErrUnavailable) || time.Since(start) > askTimeout || slices.ContainsFunc(topic.Partitions, overdue) || !sleep(ctx, retryDelay) {
			return err
		}
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
