package kafkacore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/IBM/sarama"
)

const (
	fetchBytes   = 1 << 20 // Kafka sends the first batch whole, however large
	fetchVersion = 12      // the last that names topics
	unknown      = -1
	endless      = math.MaxInt64
)

// Why a log does not continue what was read from it.
var (
	ErrRecreated = errors.New("the topic was deleted and created again")
	ErrTruncated = errors.New("the log was cut back behind the reader's position")
)

// LimitDecompression makes a batch that unpacks to more bytes an error. The
// limit is sarama's and holds for the whole process, so set it once, at the start.
func LimitDecompression(bytes int32) { sarama.MaxDecompressedBatchSize = bytes }

// cursor is where a reader stands in one partition.
type cursor struct {
	Partition
	next  int64 // unknown: wherever the log starts
	stop  int64 // endless; or unknown: the first end seen
	start int64
	end   int64 // the last stable offset, or unknown

	lastEpoch int32 // of the batch before next, or unknown
	verify    bool  // the leader has changed, so that batch may have been replaced
	starved   int   // responses in a row that brought nothing, though there is more
}

func (c *cursor) done() bool   { return c.stop != unknown && max(c.next, 0) >= c.stop }
func (c *cursor) behind() bool { return c.verify || c.end == unknown || c.next < c.end }

func (c *cursor) fetchOffset() int64 {
	if c.verify {
		return c.next - 1
	}
	return c.next
}

func (c *cursor) truncated(topic string) error {
	return fmt.Errorf("partition %d of %q: %w", c.ID, topic, ErrTruncated)
}

func newFetchRequest(wait time.Duration) *sarama.FetchRequest {
	return &sarama.FetchRequest{
		Version: fetchVersion, MaxWaitTime: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: fetchBytes,
		Isolation: sarama.ReadCommitted, SessionEpoch: -1,
	}
}

// fetch also waits out a quota, which the next fetch would evade on another connection.
func (c *Cluster) fetch(ctx context.Context, addr string, request *sarama.FetchRequest) (*sarama.FetchResponse, error) {
	response, err := call(ctx, c, addr, (*sarama.Broker).Fetch, request)
	if err == nil && response.ThrottleTime > 0 {
		sleep(ctx, response.ThrottleTime)
	}
	return response, err
}

// advance moves the cursor over what a response brought for its partition.
func (c *cursor) advance(topic string, response *sarama.FetchResponse, asked time.Time) (stretch, error) {
	block := response.GetBlock(topic, c.ID)
	if block == nil {
		return stretch{}, partitionError(topic, c.ID, sarama.ErrIncompleteResponse)
	}
	if block.Err != sarama.ErrNoError {
		return stretch{}, partitionError(topic, c.ID, block.Err)
	}
	s := stretch{from: c.next, block: block}
	for _, set := range block.RecordsSet {
		if b := set.RecordBatch; b != nil && !b.PartialTrailingRecord {
			if c.verify && b.FirstOffset < c.next && b.PartitionLeaderEpoch != c.lastEpoch {
				return stretch{}, c.truncated(topic)
			}
			c.verify = false
			if b.LastOffset() >= c.next {
				c.next, c.lastEpoch = b.LastOffset()+1, b.PartitionLeaderEpoch
			}
		} else if m := set.MsgSet; m != nil && len(m.Messages) > 0 {
			c.next, c.lastEpoch, c.verify = max(c.next, m.Messages[len(m.Messages)-1].Offset+1), unknown, false
		}
	}
	c.start, c.end = max(c.start, block.LogStartOffset), block.LastStableOffset
	if c.end < 0 {
		c.end = block.HighWaterMarkOffset
	}
	if c.stop == unknown {
		c.stop = max(c.end, s.from)
	}
	c.next = min(c.next, c.stop)
	if c.starved++; c.next > s.from || !c.behind() {
		c.starved = 0
	}
	if !c.behind() {
		s.currentAt = asked
	}
	s.cursor = *c
	return s, nil
}

// stepOverEmptyBatch passes a batch that the cleaner has left without records,
// which sarama drops unseen. Any longer step could skip a record.
func (c *cursor) stepOverEmptyBatch() {
	switch {
	case c.verify:
		c.verify = c.end < c.next // a new leader needs a moment to learn its high watermark
	case c.next < c.end:
		c.next, c.lastEpoch = c.next+1, unknown
	}
}
