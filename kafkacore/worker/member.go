package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// member is a worker's membership of one group: its own, or a retry topic's.
type member struct {
	*Worker
	group      string
	subscribes func(topic string) bool
	delayed    bool // the topic is a retry topic
}

// members returns the main group's member first.
func (w *Worker) members() []member {
	members := []member{{w, w.options.Group, w.options.subscribes, false}}
	seen := map[string]bool{}
	for _, retry := range w.options.RetryTopics {
		if !seen[retry.Topic] {
			members = append(members, member{w, retry.Group, func(topic string) bool { return topic == retry.Topic }, true})
		}
		seen[retry.Topic] = true
	}
	return members
}

// layout holds the subscribed topics that exist, by name.
type layout map[string]topicLayout

type topicLayout struct {
	log        logID
	partitions int
}

func (m member) discover(ctx context.Context) (layout, error) {
	meta, err := m.cluster.Metadata(ctx)
	if err != nil {
		return nil, err
	}
	topics := layout{}
	for _, t := range meta.Topics {
		if !t.Internal && len(t.Partitions) > 0 && m.subscribes(t.Name) {
			topics[t.Name] = topicLayout{logID{meta.ClusterID, fmt.Sprintf("%x", t.ID)}, len(t.Partitions)}
		}
	}
	return topics, nil
}

// awaitChange returns when ctx ends, or a topic has come, gone, grown or been recreated.
func (m member) awaitChange(ctx context.Context, known layout) {
	for sleep(ctx, m.options.DiscoveryInterval) {
		if topics, err := m.discover(ctx); errors.Is(err, kafkacore.ErrClosed) || err == nil && !maps.Equal(topics, known) {
			return
		}
	}
}

// run stays in the group until ctx ends or the cluster is closed.
func (m member) run(ctx context.Context) error {
	for {
		err := m.connect(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, kafkacore.ErrClosed):
			return err
		}
		m.report("cannot read from Kafka", err)
		sleep(ctx, reconnect.delay(3))
	}
}

// dial returns a client of its own for a group, as sarama requires.
func (m member) dial() (sarama.Client, error) {
	conf := m.cluster.SaramaConfig()
	conf.Metadata.Full = false
	conf.Consumer.Return.Errors = true
	conf.Consumer.Retry.Backoff = reconnect.Delay
	conf.Consumer.Offsets.Initial = sarama.OffsetOldest
	conf.Consumer.Offsets.AutoCommit.Enable, conf.Consumer.Offsets.AutoCommit.Interval = true, m.options.CommitInterval
	group := &conf.Consumer.Group
	group.Session.Timeout = cmp.Or(m.options.SessionTimeout, group.Session.Timeout)
	group.Heartbeat.Interval = min(group.Heartbeat.Interval, group.Session.Timeout/10)
	group.Rebalance.Timeout = m.options.DrainTimeout + group.Session.Timeout
	group.Rebalance.Retry.Backoff = reconnect.Delay
	// Range is there for a group that still has members of the Java client.
	group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{sarama.NewBalanceStrategyRoundRobin(), sarama.NewBalanceStrategyRange()}
	return sarama.NewClient(m.cluster.Config().Brokers, conf)
}

// connect takes part in one generation of the group after another, until one fails.
func (m member) connect(ctx context.Context) error {
	topics, err := m.discover(ctx)
	if err != nil {
		return err
	}
	client, err := m.dial()
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	group, err := sarama.NewConsumerGroupFromClient(m.group, client)
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	defer background.Wait()
	defer func() { _ = group.Close() }() // if leaving fails, the session times out instead
	background.Go(func() {
		for err := range group.Errors() {
			m.report("cannot read from Kafka", err)
		}
	})

	for err == nil {
		generation, end := context.WithCancel(ctx)
		known := topics
		background.Go(func() {
			defer end()
			m.awaitChange(generation, known)
		})
		if len(topics) > 0 {
			err = group.Consume(generation, slices.Sorted(maps.Keys(topics)), &session{member: m, client: client, topics: topics})
		} else {
			m.options.Logger.Warn("none of the topics exists yet")
			m.setReady(true)
			<-generation.Done()
			m.setReady(false)
		}
		end()
		// A partition that fails at once ends its generation, and must not make the group spin.
		if (err == nil || errors.Is(err, context.Canceled)) && sleep(ctx, markDelay) {
			topics, err = m.discover(ctx)
		} else if err == nil {
			err = ctx.Err()
		}
	}
	return err
}

func (m member) setReady(ready bool) {
	if !m.delayed {
		m.update(func(s *Status) { s.Ready = ready })
	}
}
