// Package logs reads and searches a topic's log, newest or oldest first.
//
// Records of one partition come in the order of their offsets, and partitions
// are merged by timestamp. Paging yields every record once, whatever the timestamps.
package logs

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Query picks records of a log.
type Query struct {
	Topic       string
	OldestFirst bool
	// Since and Until, unless zero, cut each partition at its first offset from, and past, that time.
	Since, Until time.Time
	Partition    *int64
	Offset       *int64 // of the first record, in the order of reading
	Key          []byte // nil for any
	Filter       *filter.Filter
	After        string // the Next of an earlier search
	Limit        int
	// Partial leaves out the partitions that cannot be reached, where the search would fail.
	Partial bool
}

// Open finds the bounds of a search. It reads no records yet.
func Open(ctx context.Context, kafka *kafkacore.Cluster, q Query) (*Search, error) {
	topic, err := kafka.Topic(ctx, q.Topic)
	if err != nil {
		return nil, err
	}
	s := &Search{Query: q, kafka: kafka, topic: topic, Exact: true}
	if err := s.choosePartitions(); err != nil {
		return nil, err
	}
	err = s.bound(ctx, kafkacore.LogEnd, func(p *partition, end int64) { p.unread.To = end })
	if err == nil {
		err = s.bound(ctx, kafkacore.LogStart, func(p *partition, start int64) {
			p.unread.From, s.Exact = start, s.Exact && start == 0
		})
	}
	if err == nil && !q.Since.IsZero() {
		err = s.bound(ctx, kafkacore.FirstSince(q.Since), (*partition).notBefore)
	}
	if err == nil && !q.Until.IsZero() {
		err = s.bound(ctx, kafkacore.FirstSince(q.Until.Add(time.Millisecond)), (*partition).before)
	}
	if err != nil {
		return nil, err
	}
	if q.Offset != nil && q.OldestFirst {
		s.partitions[0].notBefore(*q.Offset)
	} else if q.Offset != nil {
		s.partitions[0].before(*q.Offset + 1)
	}
	if q.After != "" {
		if err := s.resume(q.After); err != nil {
			return nil, err
		}
	}
	s.Total = s.unread()
	return s, nil
}

func (s *Search) choosePartitions() error {
	chosen := s.topic.Partitions
	switch p := s.Partition; {
	case p != nil && *p >= int64(len(chosen)):
		return problem.New(problem.Invalid, "%s has no partition %d; its last is %d", s.Topic, *p, len(chosen)-1)
	case p != nil:
		chosen = chosen[*p : *p+1]
	case s.Offset != nil && len(chosen) > 1:
		return problem.New(problem.Invalid, "each partition counts its own offsets, so an offset needs a partition")
	}
	// Enough for a page, if the partitions are about equally busy.
	width := int64(min(s.Limit, 2*s.Limit/len(chosen)) + 8)
	if s.OldestFirst && s.selective() { // away from the log's end, a fetch brings this much anyway
		width += 1000
	}
	for _, layout := range chosen {
		s.partitions = append(s.partitions, &partition{id: int(layout.ID), width: width, edge: unseen})
	}
	return nil
}

// bound finds a mark in each partition and passes it on.
func (s *Search) bound(ctx context.Context, mark kafkacore.Mark, set func(*partition, int64)) error {
	if !s.Partial && s.Partition == nil { // this way waits out a change of leader
		offsets, err := s.kafka.Offsets(ctx, s.Topic, mark)
		for _, p := range s.partitions {
			set(p, offsets.At(p.id))
		}
		return err
	}
	asked := kafkacore.Topic{Name: s.Topic}
	for _, p := range s.partitions {
		asked.Partitions = append(asked.Partitions, s.topic.Partitions[p.id])
	}
	offsets, err := s.kafka.ListOffsets(ctx, []kafkacore.Topic{asked}, mark)
	s.narrow(func(i int, _ *partition) int64 { return offsets[0][i] }, set)
	if errors.Is(err, kafkacore.ErrUnavailable) && len(s.partitions) > 0 {
		return nil
	}
	return err
}

// narrow passes each partition's offset to set, and leaves out those whose offset is missing.
func (s *Search) narrow(offset func(int, *partition) int64, set func(*partition, int64)) {
	var kept []*partition
	for i, p := range s.partitions {
		if at := offset(i, p); at == missing {
			s.Missing = append(s.Missing, p.id)
		} else {
			set(p, at)
			kept = append(kept, p)
		}
	}
	s.partitions = kept
}

// Record returns the record at an offset.
func Record(ctx context.Context, kafka *kafkacore.Cluster, topic string, partition, offset int64) (kafkacore.Record, error) {
	s, err := Open(ctx, kafka, Query{Topic: topic, OldestFirst: true, Partition: &partition, Offset: &offset, Limit: 1})
	if err != nil {
		return kafkacore.Record{}, err
	}
	s.partitions[0].before(offset + 1)
	records, err := s.Page(ctx)
	if err != nil {
		return kafkacore.Record{}, err
	} else if len(records) == 0 {
		return kafkacore.Record{}, problem.New(problem.NotFound,
			"partition %d of %s has no record at offset %d: compaction or retention has removed it, or none was committed there", partition, topic, offset)
	}
	return records[0], nil
}
