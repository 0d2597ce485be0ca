package health

import (
	"cmp"
	"slices"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

func newTopic(layout kafkacore.Topic) Topic {
	t := Topic{
		Name: layout.Name, Internal: layout.Internal, Partitions: len(layout.Partitions),
		Size: Unknown, Records: Unknown, Rate: Unknown, layout: layout,
	}
	if t.Partitions > 0 {
		t.ReplicationFactor = len(layout.Partitions[0].Replicas)
	}
	return t
}

func (f *findings) topics(last *Snapshot, policies map[string]kafkacore.Policy, step step) (topics []Topic, faults []Fault) {
	topics = make([]Topic, len(f.Metadata.Topics))
	for i, layout := range f.Metadata.Topics {
		t := newTopic(layout)
		t.starts, t.ends = f.starts[i], f.ends[i]
		minInSync := 0
		if policy, ok := policies[t.Name]; ok {
			t.CleanupPolicy, t.RetentionMs = policy[kafkacore.CleanupPolicy].Value, policy[kafkacore.RetentionMs].Value
			minInSync = int(policy.Int("min.insync.replicas"))
		}
		sizes := f.storage.Sizes[t.Name]
		for j, p := range layout.Partitions {
			records := between(t.starts[j], t.ends[j])
			size, sized := sizes[p.ID]
			if sized {
				t.Size = plus(t.Size, Count(size))
			}
			t.Records = plus(t.Records, records)
			t.Partial = t.Partial || !records.Known() || !sized && sizes != nil
			belowMinimum := !p.Offline() && len(p.InSync) < min(minInSync, len(p.Replicas)) // as Kafka counts it
			if kind := f.fault(p, belowMinimum); kind != "" {
				faults = append(faults, Fault{kind, t.Name, p.ID, p.Leader, p.Replicas, p.InSync, belowMinimum})
				if t.Fault == "" || kind.rank() < t.Fault.rank() {
					t.Fault = kind
				}
			}
		}
		if before, ok := last.Topic(t.Name); ok && before.layout.ID == layout.ID {
			t.Rate, t.Trend, t.sampled = before.Rate, before.Trend, before.sampled
		}
		if step.due {
			t.sample(step)
		}
		topics[i] = t
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Kind.rank(), b.Kind.rank()) })
	return topics, faults
}

func (f *findings) fault(p kafkacore.Partition, belowMinimum bool) FaultKind {
	switch {
	case p.Offline():
		return Offline
	case slices.ContainsFunc(f.Silent, func(b kafkacore.Broker) bool { return b.ID == p.Leader }):
		return Unreachable
	case belowMinimum:
		return BelowMinimum
	case p.UnderReplicated():
		return UnderReplicated
	}
	return ""
}

func (t *Topic) sample(step step) {
	t.Rate = Unknown
	for p, end := range t.ends {
		if written := between(offsetAt(t.sampled, p), end); written.Known() {
			t.Rate = plus(t.Rate, Rate(float64(written)/step.elapsed.Seconds()))
		}
	}
	t.Trend, t.sampled = t.Trend.extend(max(0, t.Rate), historyLength), t.ends
}

// offsetAt returns -1 for a partition that offsets does not hold.
func offsetAt(offsets kafkacore.Offsets, partition int) int64 {
	if partition < len(offsets) {
		return offsets[partition]
	}
	return Unknown
}

// Written counts the offsets that the topic has ever given out.
func (t Topic) Written() Count {
	sum := Count(Unknown)
	for _, end := range t.ends {
		sum = plus(sum, Count(end))
	}
	return sum
}
