package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// session is one generation of a group, as a sarama.ConsumerGroupHandler.
type session struct {
	member
	client sarama.Client
	topics layout

	starts map[partitionID]checkpoint
	slots  map[string]chan struct{} // by topic
}

type partitionID struct {
	topic     string
	partition int32
}

func (s *session) Setup(group sarama.ConsumerGroupSession) error {
	commits, err := s.fetchCommits(group.Claims())
	if err != nil {
		return err
	}
	s.starts, s.slots = map[partitionID]checkpoint{}, map[string]chan struct{}{}
	for topic, partitions := range group.Claims() {
		s.slots[topic] = make(chan struct{}, s.options.Parallelism)
		for _, p := range partitions {
			var start checkpoint
			if commit := commits.GetBlock(topic, p); commit != nil && commit.Offset >= 0 {
				start = parseCheckpoint(commit.Offset, commit.Metadata, s.topics[topic].log)
			}
			s.starts[partitionID{topic, p}] = start
			s.mark(group, topic, p, start)
		}
	}
	s.update(func(status *Status) { status.Partitions += len(s.starts) })
	s.setReady(true)
	s.options.Logger.Info("joined", "member", s.group, "partitions", len(s.starts))
	return nil
}

func (s *session) Cleanup(sarama.ConsumerGroupSession) error {
	s.update(func(status *Status) { status.Partitions -= len(s.starts) })
	s.setReady(false)
	return nil
}

func (s *session) ConsumeClaim(group sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	topic, id := claim.Topic(), claim.Partition()
	start := s.starts[partitionID{topic, id}]
	if claim.InitialOffset() != start.offset {
		if start.offset > 0 && claim.InitialOffset() == sarama.OffsetOldest {
			s.report("records may be lost", fmt.Errorf("offset %d of %s/%d is no longer in the log: reading from its start", start.offset, topic, id))
		}
		start = checkpoint{offset: max(0, claim.InitialOffset())}
	}
	p := partition{
		Worker: s.Worker, window: newWindow(start, s.options), messages: claim.Messages(), delayed: s.delayed, slots: s.slots[topic],
		mark: func(c checkpoint) { s.mark(group, topic, id, c) },
	}
	p.run(group.Context())
	return nil
}

// mark offers a checkpoint for the next commit. MarkOffset takes only a later
// offset and ResetOffset only another, and the metadata may change on its own.
func (s *session) mark(group sarama.ConsumerGroupSession, topic string, partition int32, c checkpoint) {
	metadata := c.metadata(s.topics[topic].log)
	group.ResetOffset(topic, partition, c.offset, metadata)
	group.MarkOffset(topic, partition, c.offset, metadata)
}

// fetchCommits returns the commits with their metadata, which a sarama session keeps to itself.
func (s *session) fetchCommits(partitions map[string][]int32) (*sarama.OffsetFetchResponse, error) {
	coordinator, err := s.client.Coordinator(s.group)
	if err != nil {
		return nil, err
	}
	response, err := coordinator.FetchOffset(sarama.NewOffsetFetchRequest(s.client.Config().Version, s.group, partitions))
	if err == nil && !errors.Is(response.GroupError(), sarama.ErrNoError) {
		err = response.GroupError()
	}
	return response, err
}

// fixStart commits the ends of the topics for a new group that starts at the
// latest offset. From then on, a partition without an offset is one that came later.
func (m member) fixStart(ctx context.Context) error {
	if !m.options.StartAtLatest {
		return nil
	}
	group, err := m.cluster.Group(ctx, m.group)
	if isNew := errors.Is(err, kafkacore.ErrNotFound) || err == nil && len(group.Committed) == 0; !isNew {
		return err
	}
	topics, err := m.discover(ctx)
	if err != nil || len(topics) == 0 {
		return err
	}
	ends := map[string]kafkacore.Offsets{}
	for topic := range topics {
		if ends[topic], err = m.cluster.Offsets(ctx, topic, kafkacore.LogEnd); err != nil {
			return err
		}
	}
	if err = m.cluster.CommitOffsets(ctx, m.group, ends); errors.Is(err, sarama.ErrNonEmptyGroup) {
		return nil // another member was first
	}
	return err
}
