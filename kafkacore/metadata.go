package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

// hedgeDelay is how long one broker may keep us waiting before the next is asked too.
const hedgeDelay = 250 * time.Millisecond

// Metadata is the cluster as one broker described it.
type Metadata struct {
	ClusterID string
	// Controller is the broker that takes admin requests. Under KRaft that is
	// any live broker, which passes them on.
	Controller int32
	Brokers    []Broker // by id; only those that the cluster counts as alive
	Topics     []Topic  // by name
}

// Broker is one server of the cluster.
type Broker struct {
	ID   int32
	Addr string
	Rack string
}

// TopicID tells a topic from an earlier one of the same name. It is zero
// before Kafka 2.8.
type TopicID [16]byte

// Topic is a topic's layout.
type Topic struct {
	Name       string
	ID         TopicID
	Internal   bool
	Partitions []Partition // indexed by partition number
	Err        error       // why the topic could not be described
}

// Partition says where one partition lives.
type Partition struct {
	ID       int32
	Leader   int32 // -1 while it has none
	Replicas []int32
	InSync   []int32

	epoch int32
	addr  string // the leader's; empty while it has none
}

// Metadata describes the brokers and all topics.
func (c *Cluster) Metadata(ctx context.Context) (*Metadata, error) {
	return c.metadata(ctx, nil)
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Topic describes one topic. It returns ErrNotFound, and creates nothing, if
// there is none of that name.
func (c *Cluster) Topic(ctx context.Context, name string) (Topic, error) {
	missing := fmt.Errorf("topic %q: %w", name, ErrNotFound)
	if !topicName.MatchString(name) {
		return Topic{}, missing
	}
	meta, err := c.metadata(ctx, []string{name})
	if err != nil {
		return Topic{}, err
	}
	if len(meta.Topics) == 0 || errors.Is(meta.Topics[0].Err, ErrNotFound) || errors.Is(meta.Topics[0].Err, ErrRejected) {
		return Topic{}, missing
	}
	if err := meta.Topics[0].Err; err != nil {
		return Topic{}, fmt.Errorf("topic %q: %w", name, err)
	}
	return meta.Topics[0], nil
}

// metadata describes the named topics: all of them for nil, none for an empty
// list. It asks the broker that answered last, and others as that one fails or
// lingers.
func (c *Cluster) metadata(ctx context.Context, topics []string) (*Metadata, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	c.mu.Lock()
	contacts := c.contacts
	c.mu.Unlock()

	type answer struct {
		addr     string
		response *sarama.MetadataResponse
		err      error
	}
	answers := make(chan answer, len(contacts))
	var firstErr error
	for asked, failed := 0, 0; failed < len(contacts); {
		var hedge <-chan time.Time
		if asked < len(contacts) {
			addr := contacts[asked]
			asked++
			hedge = time.After(hedgeDelay)
			request := sarama.NewMetadataRequest(c.sarama.Version, nil)
			request.Topics = topics
			if !c.spawn(func() {
				response, err := call(ctx, c, addr, (*sarama.Broker).GetMetadata, request)
				answers <- answer{addr, response, err}
			}) {
				return nil, ErrClosed
			}
		}
		select {
		case <-hedge:
		case a := <-answers:
			if a.err == nil {
				meta := newMetadata(a.response)
				c.remember(a.addr, meta.Brokers)
				return meta, nil
			}
			firstErr = cmp.Or(firstErr, a.err)
			failed++
		}
	}
	return nil, firstErr
}

func (c *Cluster) remember(answered string, brokers []Broker) {
	contacts := []string{answered}
	add := func(addr string) {
		if !slices.Contains(contacts, addr) {
			contacts = append(contacts, addr)
		}
	}
	for _, b := range brokers {
		add(b.Addr)
	}
	for _, addr := range c.config.Brokers {
		add(addr)
	}
	c.mu.Lock()
	c.contacts = contacts
	c.mu.Unlock()
}

func newMetadata(response *sarama.MetadataResponse) *Metadata {
	meta := &Metadata{Controller: response.ControllerID}
	if response.ClusterID != nil {
		meta.ClusterID = *response.ClusterID
	}
	addrs := map[int32]string{}
	for _, b := range response.Brokers {
		meta.Brokers = append(meta.Brokers, Broker{ID: b.ID(), Addr: b.Addr(), Rack: b.Rack()})
		addrs[b.ID()] = b.Addr()
	}
	for _, t := range response.Topics {
		topic := Topic{Name: t.Name, ID: TopicID(t.Uuid), Internal: t.IsInternal, Err: classify(t.Err)}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, Partition{
				ID: p.ID, Leader: p.Leader, Replicas: p.Replicas, InSync: p.Isr, epoch: p.LeaderEpoch, addr: addrs[p.Leader],
			})
		}
		slices.SortFunc(topic.Partitions, func(a, b Partition) int { return cmp.Compare(a.ID, b.ID) })
		meta.Topics = append(meta.Topics, topic)
	}
	slices.SortFunc(meta.Brokers, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(meta.Topics, func(a, b Topic) int { return cmp.Compare(a.Name, b.Name) })
	return meta
}
