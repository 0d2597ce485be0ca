package health

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Group is a consumer group and how far behind it is.
type Group struct {
	Name     string `json:"name"`
	State    string `json:"state"` // Kafka's word, or Unknown
	Assignor string `json:"assignor,omitempty"`
	Lag      Count  `json:"lag"`
	// Partial says that the lag of some partitions is unknown, so the whole may be larger.
	Partial bool     `json:"partial,omitempty"`
	Members []Member `json:"members"`
	// Topics holds those with a committed offset or an assigned partition, by name.
	Topics []GroupTopic `json:"-"`
}

// StateUnknown is the state of a group whose coordinator does not describe it.
const StateUnknown = "Unknown"

// Member is one consumer in a group.
type Member struct {
	ID       string             `json:"id"`
	ClientID string             `json:"clientId"`
	Host     string             `json:"host"`
	Assigned map[string][]int32 `json:"assigned"`
}

// GroupTopic is a group's progress in one topic.
type GroupTopic struct {
	Name       string
	Lag        Count
	Partial    bool
	Trend      Trend[Count]
	Partitions []GroupPartition // indexed by partition
}

// GroupPartition is a group's progress in one partition.
type GroupPartition struct {
	Topic     string       `json:"topic"`
	Partition int32        `json:"partition"`
	Committed Count        `json:"committed"`
	Start     Count        `json:"start"`
	End       Count        `json:"end"`
	Lag       Count        `json:"lag"`
	Member    string       `json:"member,omitempty"`
	Trend     Trend[Count] `json:"trend,omitempty"`
}

// groups keeps a group that has gone missing while a broker is not answering, since that one may hold it.
func (s *Snapshot) groups(found findings, last *Snapshot, step step) []Group {
	groups := make([]Group, 0, len(found.groups))
	listed := map[string]bool{}
	for _, described := range found.groups {
		before, seen := last.Group(described.Name)
		if listed[described.Name] = true; described.Err != nil && seen {
			described = before.outOfReach()
		}
		if described.State != "" || described.Err != nil {
			groups = append(groups, s.measure(described, before, step.due))
		}
	}
	unsure := found.groupsErr != nil || slices.ContainsFunc(s.Faults, func(f Fault) bool {
		return f.Kind == Offline && f.Topic == "__consumer_offsets"
	})
	for _, before := range last.Groups {
		if unsure && !listed[before.Name] {
			groups = append(groups, s.measure(before.outOfReach(), before, step.due))
		}
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

// outOfReach describes g by the names of its topics alone.
func (g Group) outOfReach() kafkacore.Group {
	described := kafkacore.Group{Name: g.Name, Committed: map[string]kafkacore.Offsets{}, Err: kafkacore.ErrUnavailable}
	for _, t := range g.Topics {
		described.Committed[t.Name] = nil
	}
	return described
}

// measure sets a group's commits against the ends of the snapshot's topics, and carries on the trends of before.
func (s *Snapshot) measure(described kafkacore.Group, before Group, due bool) Group {
	g := Group{Name: described.Name, State: cmp.Or(described.State, StateUnknown), Assignor: described.Assignor, Lag: Unknown, Members: []Member{}}
	owners := map[string]map[int32]string{}
	for topic := range described.Committed {
		owners[topic] = map[int32]string{}
	}
	for _, m := range described.Members {
		g.Members = append(g.Members, Member(m))
		for topic, partitions := range m.Assigned {
			if owners[topic] == nil {
				owners[topic] = map[int32]string{}
			}
			for _, p := range partitions {
				owners[topic][p] = m.ID
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		topic, exists := s.Topic(name)
		committed := described.Committed[name]
		past, _ := before.Topic(name)
		t := GroupTopic{Name: name, Lag: Unknown, Partial: described.Err != nil, Trend: past.Trend}
		for i := range max(topic.Partitions, len(committed)) {
			p := GroupPartition{
				Topic: name, Partition: int32(i), Member: owners[name][int32(i)], Lag: between(offsetAt(committed, i), offsetAt(topic.ends, i)),
				Committed: Count(offsetAt(committed, i)), Start: Count(offsetAt(topic.starts, i)), End: Count(offsetAt(topic.ends, i)),
			}
			if i < len(past.Partitions) {
				p.Trend = past.Partitions[i].Trend
			}
			unanswered := described.Err != nil || exists && p.Committed.Known() && !p.End.Known()
			if due {
				p.Trend = p.Trend.extend(charted(p.Lag, unanswered), partitionLength)
			}
			t.Lag, t.Partial = plus(t.Lag, p.Lag), t.Partial || unanswered
			t.Partitions = append(t.Partitions, p)
		}
		if due {
			t.Trend = t.Trend.extend(charted(t.Lag, t.Partial), historyLength)
		}
		g.add(t)
	}
	return g
}

func (g *Group) add(t GroupTopic) {
	g.Topics, g.Lag, g.Partial = append(g.Topics, t), plus(g.Lag, t.Lag), g.Partial || t.Partial
}

// Partitions lists the group's progress in all its topics.
func (g Group) Partitions() []GroupPartition {
	partitions := []GroupPartition{}
	for _, t := range g.Topics {
		partitions = append(partitions, t.Partitions...)
	}
	return partitions
}

// Topic finds the group's progress in a topic.
func (g Group) Topic(name string) (GroupTopic, bool) {
	i, ok := slices.BinarySearchFunc(g.Topics, name, func(t GroupTopic, name string) int { return cmp.Compare(t.Name, name) })
	if !ok {
		return GroupTopic{}, false
	}
	return g.Topics[i], true
}
