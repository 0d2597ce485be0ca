package health

import (
	"context"
	"errors"
	"sync"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Group describes one consumer group as it is now, with the trends of the
// snapshot. Where Kafka does not answer promptly, the figures are unknown.
func (m *Monitor) Group(ctx context.Context, name string) (Group, error) {
	snapshot := m.Snapshot()
	before, seen := snapshot.Group(name)
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if seen {
		ctx = brief
	}
	described, err := m.kafka.Group(ctx, name)
	if errors.Is(err, kafkacore.ErrUnavailable) && seen {
		return snapshot.measure(before.outOfReach(), before, false), nil
	} else if err != nil {
		return Group{}, err
	}

	var layouts []kafkacore.Topic
	for _, t := range snapshot.measure(described, before, false).Topics {
		if topic, known := snapshot.Topic(t.Name); known && topic.Partitions >= len(t.Partitions) {
			layouts = append(layouts, topic.layout) // it knows which leaders not to wait for
		} else if layout, err := m.kafka.Topic(ctx, t.Name); err == nil {
			layouts = append(layouts, layout)
		}
	}
	var starts []kafkacore.Offsets
	var wg sync.WaitGroup
	wg.Go(func() { starts, _ = m.kafka.ListOffsets(ctx, layouts, kafkacore.LogStart) })
	ends, _ := m.kafka.ListOffsets(ctx, layouts, kafkacore.HighWatermark) // what failed holds -1, which is Unknown
	wg.Wait()
	var now Snapshot
	for i, layout := range layouts {
		topic := newTopic(layout)
		topic.starts, topic.ends = starts[i], ends[i]
		now.Topics = append(now.Topics, topic)
	}
	return now.measure(described, before, false), nil
}
