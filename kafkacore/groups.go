package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"
)

// Group is a consumer group, of the classic or the newer protocol.
type Group struct {
	Name     string
	State    string // Kafka's word: Stable, Empty, PreparingRebalance…
	Assignor string
	Members  []Member // by id
	// Committed holds the next offset to read, by topic; -1 where there is none.
	Committed map[string]Offsets
	Err       error // why the group could not be described in full
}

// Member is one consumer in a group.
type Member struct {
	ID       string
	ClientID string
	Host     string
	Assigned map[string][]int32 // partitions by topic
}

// Groups describes the consumer groups that the given brokers coordinate, by
// name, with a few requests to each. What the others said is returned beside
// the error of one that failed.
func (c *Cluster) Groups(ctx context.Context, brokers []Broker) ([]Group, error) {
	found, errs := askEach(brokers, func(b Broker) ([]Group, error) {
		list, err := ask(ctx, c, b.Addr, (*sarama.Broker).ListGroups, &sarama.ListGroupsRequest{Version: 4})
		if err != nil {
			return nil, err
		}
		var names []string
		for name, protocol := range list.Groups {
			if protocol == "consumer" || protocol == "" || protocol == "streams" { // not Connect's workers, nor share groups
				names = append(names, name)
			}
		}
		return c.describeGroups(ctx, b.Addr, names), classify(list.Err)
	})
	groups := slices.Concat(found...)
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	// Two brokers list a group while its coordinator moves.
	return slices.CompactFunc(groups, func(a, b Group) bool { return a.Name == b.Name }), cmp.Or(errs...)
}

// Group describes one group. It returns ErrNotFound if there is none of that name.
func (c *Cluster) Group(ctx context.Context, name string) (group Group, err error) {
	err = c.withCoordinator(ctx, name, func(addr string) error {
		group = c.describeGroups(ctx, addr, []string{name})[0]
		if group.Err == nil && group.State == "" {
			return ErrNotFound
		}
		return group.Err
	})
	return group, err
}

// describeGroups leaves State empty for a group that does not exist.
func (c *Cluster) describeGroups(ctx context.Context, addr string, names []string) []Group {
	if len(names) == 0 {
		return nil
	}
	groups := make([]Group, len(names))
	byName := map[string]*Group{}
	for i, name := range names {
		groups[i] = Group{Name: name, Committed: map[string]Offsets{}}
		byName[name] = &groups[i]
	}
	others, err := c.describeClassic(ctx, addr, names, byName)
	if err == nil && len(others) > 0 {
		err = c.describeModern(ctx, addr, others, byName)
	}
	if err == nil {
		err = c.fetchCommitted(ctx, addr, names, byName)
	}
	for _, g := range byName {
		g.Err = cmp.Or(g.Err, err)
		if g.State == "" && len(g.Committed) > 0 {
			g.State = "Unknown" // of a protocol that we cannot describe, such as Kafka Streams' own
		}
		slices.SortFunc(g.Members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	}
	return groups
}

// describeClassic returns the names that are not classic groups.
func (c *Cluster) describeClassic(ctx context.Context, addr string, names []string, groups map[string]*Group) (others []string, err error) {
	response, err := ask(ctx, c, addr, (*sarama.Broker).DescribeGroups, &sarama.DescribeGroupsRequest{Version: 5, Groups: names})
	if err != nil {
		return nil, err
	}
	for _, described := range response.Groups {
		g := groups[described.GroupId]
		if g == nil {
			continue
		}
		if described.State == "Dead" || described.Err == sarama.ErrGroupIDNotFound {
			others = append(others, g.Name)
			continue
		}
		g.State, g.Assignor, g.Err = described.State, described.Protocol, classify(described.Err)
		for id, m := range described.Members {
			member := Member{ID: id, ClientID: m.ClientId, Host: strings.TrimPrefix(m.ClientHost, "/")}
			if assignment, err := m.GetMemberAssignment(); err == nil && assignment != nil {
				member.Assigned = assignment.Topics
			}
			g.Members = append(g.Members, member)
		}
	}
	return others, nil
}

func (c *Cluster) describeModern(ctx context.Context, addr string, names []string, groups map[string]*Group) error {
	request := sarama.NewConsumerGroupDescribeRequest(c.sarama.Version)
	request.GroupIDs = names
	response, err := ask(ctx, c, addr, (*sarama.Broker).ConsumerGroupDescribe, request)
	if errors.Is(err, sarama.ErrUnsupportedVersion) {
		return nil
	} else if err != nil {
		return err
	}
	for _, described := range response.Groups {
		g := groups[described.GroupID]
		if g == nil || described.ErrorCode == sarama.ErrGroupIDNotFound || described.ErrorCode == sarama.ErrUnsupportedVersion {
			continue
		}
		g.State, g.Assignor, g.Err = described.GroupState, described.AssignorName, classify(described.ErrorCode)
		for _, m := range described.Members {
			member := Member{ID: m.MemberID, ClientID: m.ClientID, Host: strings.TrimPrefix(m.ClientHost, "/"), Assigned: map[string][]int32{}}
			for _, t := range m.Assignment.TopicPartitions {
				member.Assigned[t.TopicName] = t.Partitions
			}
			g.Members = append(g.Members, member)
		}
	}
	return nil
}

func (c *Cluster) fetchCommitted(ctx context.Context, addr string, names []string, groups map[string]*Group) error {
	for batch := c.sarama.Version.IsAtLeast(sarama.V3_0_0_0); len(names) > 0; {
		request := sarama.NewOffsetFetchRequest(c.sarama.Version, names[0], nil)
		asked := 1
		for ; batch && asked < len(names); asked++ {
			request.Groups = append(request.Groups, sarama.OffsetFetchRequestGroup{GroupId: names[asked]})
		}
		response, err := ask(ctx, c, addr, (*sarama.Broker).FetchOffset, request)
		if _, tooOld := errors.AsType[sarama.PacketEncodingError](err); tooOld && batch {
			batch = false // before Kafka 3.0 a request holds one group
			continue
		} else if err != nil {
			return err
		}
		if response.Version < 8 {
			response.Groups = []sarama.OffsetFetchResponseGroup{{GroupId: names[0], Blocks: response.Blocks, Err: response.Err}}
		}
		names = names[asked:]
		for _, fetched := range response.Groups {
			if g := groups[fetched.GroupId]; g != nil {
				g.setCommitted(fetched)
			}
		}
	}
	return nil
}

func (g *Group) setCommitted(fetched sarama.OffsetFetchResponseGroup) {
	g.Err = cmp.Or(g.Err, classify(fetched.Err))
	for topic, blocks := range fetched.Blocks {
		for partition, block := range blocks {
			if g.Err = cmp.Or(g.Err, classify(block.Err)); block.Offset < 0 || partition < 0 {
				continue
			}
			for len(g.Committed[topic]) <= int(partition) {
				g.Committed[topic] = append(g.Committed[topic], -1)
			}
			g.Committed[topic][partition] = block.Offset
		}
	}
}

// CommitOffsets sets where a group without members goes on reading, by topic,
// and creates the group if need be. Partitions that hold -1 are left alone. It
// returns ErrRejected while the group has members.
func (c *Cluster) CommitOffsets(ctx context.Context, group string, offsets map[string]Offsets) error {
	return c.withCoordinator(ctx, group, func(addr string) error {
		return c.sendCommit(ctx, addr, *sarama.NewOffsetCommitRequest(c.sarama, group), offsets, classify(sarama.ErrNonEmptyGroup))
	})
}

// sendCommit returns outsider if the sender is no member of the group's current generation.
func (c *Cluster) sendCommit(ctx context.Context, addr string, request sarama.OffsetCommitRequest, offsets map[string]Offsets, outsider error) error {
	for topic, partitions := range offsets {
		for p, offset := range partitions {
			if offset >= 0 {
				request.AddBlockWithLeaderEpoch(topic, int32(p), offset, -1, 0, "")
			}
		}
	}
	response, err := ask(ctx, c, addr, (*sarama.Broker).CommitOffset, &request)
	if err != nil {
		return err
	}
	for topic, codes := range response.Errors {
		for p, code := range codes {
			switch code {
			case sarama.ErrNoError:
			case sarama.ErrUnknownMemberId, sarama.ErrIllegalGeneration, sarama.ErrRebalanceInProgress:
				return outsider
			default:
				return fmt.Errorf("partition %d of %q: %w", p, topic, classify(code))
			}
		}
	}
	return nil
}

// DeleteGroup removes a group and its offsets. It returns ErrRejected while
// the group has members.
func (c *Cluster) DeleteGroup(ctx context.Context, group string) error {
	return c.withCoordinator(ctx, group, func(addr string) error {
		response, err := ask(ctx, c, addr, (*sarama.Broker).DeleteGroups, &sarama.DeleteGroupsRequest{Version: 2, Groups: []string{group}})
		if err != nil {
			return err
		}
		return classify(response.GroupErrorCodes[group])
	})
}

// withCoordinator calls f with the address of the group's coordinator, and
// again while it fails with ErrUnavailable, for askTimeout at most.
func (c *Cluster) withCoordinator(ctx context.Context, group string, f func(addr string) error) error {
	for deadline := time.Now().Add(askTimeout); ; {
		addr, err := c.coordinator(ctx, group)
		if err == nil {
			err = f(addr)
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, ErrUnavailable) || time.Now().After(deadline) || !sleep(ctx, retryDelay) {
			return fmt.Errorf("group %q: %w", group, err)
		}
	}
}

func (c *Cluster) coordinator(ctx context.Context, group string) (string, error) {
	if group == "" || len(group) > 32767 {
		return "", classify(sarama.ErrInvalidGroupId)
	}
	// This puts a broker that answers at the head of the contacts.
	if _, err := c.metadata(ctx, []string{}); err != nil {
		return "", err
	}
	response, err := ask(ctx, c, c.nearest(), (*sarama.Broker).FindCoordinator, &sarama.FindCoordinatorRequest{Version: 3, CoordinatorKey: group})
	if err != nil {
		return "", err
	}
	if response.Err != sarama.ErrNoError {
		return "", classify(response.Err)
	}
	return response.Coordinator.Addr(), nil
}
