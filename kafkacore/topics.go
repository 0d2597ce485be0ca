package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// adminTimeout is how long Kafka may take over a change to a topic.
const adminTimeout = 20 * time.Second

// TopicSpec describes a topic to create. Zero counts mean the broker's defaults.
type TopicSpec struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
	Configs           map[string]string
}

// CreateTopic creates a topic and waits until it takes records. It returns
// ErrExists if the name is taken, and ErrRejected with Kafka's reason for a
// bad name, count or config.
func (c *Cluster) CreateTopic(ctx context.Context, spec TopicSpec) error {
	if err := c.createTopic(ctx, spec, false); err != nil {
		return err
	}
	c.awaitLeaders(ctx, spec.Name, 1)
	return nil
}

// CheckTopic returns the error that CreateTopic would, and creates nothing.
func (c *Cluster) CheckTopic(ctx context.Context, spec TopicSpec) error {
	return c.createTopic(ctx, spec, true)
}

// EnsureTopic creates a topic unless there is one of that name, which it
// leaves as it is. Only a missing topic needs the right to create one.
func (c *Cluster) EnsureTopic(ctx context.Context, spec TopicSpec) error {
	_, err := c.Topic(ctx, spec.Name)
	if errors.Is(err, ErrNotFound) {
		err = c.CreateTopic(ctx, spec)
	}
	if errors.Is(err, ErrExists) { // someone else was quicker
		c.awaitLeaders(ctx, spec.Name, 1)
		return nil
	}
	return err
}

func (c *Cluster) createTopic(ctx context.Context, spec TopicSpec, checkOnly bool) error {
	if !topicName.MatchString(spec.Name) || spec.Name == "." || spec.Name == ".." {
		return fmt.Errorf("topic %q: %w: a name has 1 to 249 letters, digits, dots, dashes or underscores", spec.Name, ErrRejected)
	}
	detail := &sarama.TopicDetail{
		NumPartitions: cmp.Or(spec.Partitions, -1), ReplicationFactor: cmp.Or(spec.ReplicationFactor, -1), ConfigEntries: SetConfigs(spec.Configs),
	}
	request := sarama.NewCreateTopicsRequest(c.sarama.Version, map[string]*sarama.TopicDetail{spec.Name: detail}, adminTimeout, checkOnly)
	return administer(ctx, c, spec.Name, (*sarama.Broker).CreateTopics, request, func(r *sarama.CreateTopicsResponse) error {
		if result := r.TopicErrors[spec.Name]; result != nil {
			return refused(result.Err, result.ErrMsg)
		}
		return sarama.ErrIncompleteResponse
	})
}

// DeleteTopic deletes a topic with all its records, and waits until it is gone.
func (c *Cluster) DeleteTopic(ctx context.Context, topic string) error {
	request := sarama.NewDeleteTopicsRequest(c.sarama.Version, []string{topic}, adminTimeout)
	err := administer(ctx, c, topic, (*sarama.Broker).DeleteTopics, request, func(r *sarama.DeleteTopicsResponse) error {
		return refused(r.TopicErrorCodes[topic], r.TopicErrorMessages[topic])
	})
	if err == nil {
		settle(ctx, func() bool {
			_, err := c.Topic(ctx, topic)
			return err != nil
		})
	}
	return err
}

// AddPartitions grows a topic to total partitions. Stored records stay where
// they are, so most keys then hash to another partition than the one they live in.
func (c *Cluster) AddPartitions(ctx context.Context, topic string, total int32) error {
	request := &sarama.CreatePartitionsRequest{TopicPartitions: map[string]*sarama.TopicPartition{topic: {Count: total}}, Timeout: adminTimeout}
	err := administer(ctx, c, topic, (*sarama.Broker).CreatePartitions, request, func(r *sarama.CreatePartitionsResponse) error {
		if result := r.TopicPartitionErrors[topic]; result != nil {
			return refused(result.Err, result.ErrMsg)
		}
		return sarama.ErrIncompleteResponse
	})
	if err == nil {
		c.awaitLeaders(ctx, topic, int(total))
	}
	return err
}

// EmptyTopic removes every record, and keeps the topic, its offsets and its
// policy. No tombstones are written, so a consumer keeps what it has read.
func (c *Cluster) EmptyTopic(ctx context.Context, topic string) error {
	err := c.deleteRecords(ctx, topic)
	if !errors.Is(err, sarama.ErrPolicyViolation) {
		return err
	}
	policy, policyErr := c.Policy(ctx, topic)
	if policyErr != nil || policy.Deletes() {
		return cmp.Or(policyErr, err)
	}

	// Kafka truncates only topics that delete. With endless retention the loan
	// is harmless even if we die before we return it.
	loan := SetConfigs(map[string]string{CleanupPolicy: "compact,delete", RetentionMs: "-1", RetentionBytes: "-1"})
	restore := PolicyChange{}
	for name := range loan {
		if restore[name] = nil; !policy[name].Default {
			restore[name] = new(policy[name].Value)
		}
	}
	if err = c.AlterPolicy(ctx, topic, loan); errors.Is(err, ErrDenied) {
		return err
	} else if err == nil {
		settle(ctx, func() bool {
			err = c.deleteRecords(ctx, topic)
			return !errors.Is(err, sarama.ErrPolicyViolation)
		})
	}
	if restoreErr := c.AlterPolicy(context.WithoutCancel(ctx), topic, restore); restoreErr != nil {
		return errors.Join(err, fmt.Errorf("cleanup.policy may be left at compact,delete with endless retention: %w", restoreErr))
	}
	return err
}

func (c *Cluster) deleteRecords(ctx context.Context, name string) error {
	return c.withTopic(ctx, name, func(topic Topic) error {
		leaders := map[string]map[int32]int64{}
		for _, p := range topic.Partitions {
			if p.addr == "" {
				return partitionError(name, p.ID, sarama.ErrLeaderNotAvailable)
			}
			if leaders[p.addr] == nil {
				leaders[p.addr] = map[int32]int64{}
			}
			leaders[p.addr][p.ID] = -1 // the high watermark
		}
		for addr, offsets := range leaders {
			request := &sarama.DeleteRecordsRequest{Topics: map[string]*sarama.DeleteRecordsRequestTopic{name: {PartitionOffsets: offsets}}, Timeout: adminTimeout}
			response, err := call(ctx, c, addr, (*sarama.Broker).DeleteRecords, request)
			if err != nil {
				return err
			}
			for _, result := range response.Topics {
				for id, partition := range result.Partitions {
					if err := partitionError(name, id, partition.Err); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

// administer sends a request about a topic to the broker that answered last,
// which under KRaft passes it on, or else to the controller.
func administer[Q, R any](ctx context.Context, c *Cluster, topic string, send func(*sarama.Broker, Q) (R, error), request Q, outcome func(R) error) error {
	meta, err := c.metadata(ctx, []string{})
	if err != nil {
		return err
	}
	try := func(addr string) error {
		response, err := call(ctx, c, addr, send, request)
		if err != nil {
			return err
		}
		return outcome(response)
	}
	err = try(c.nearest())
	for _, broker := range meta.Brokers {
		if broker.ID == meta.Controller && errors.Is(err, sarama.ErrNotController) {
			err = try(broker.Addr)
		}
	}
	if err = classify(err); err != nil {
		return fmt.Errorf("topic %q: %w", topic, err)
	}
	return nil
}

// nearest is the address of the broker that last answered for metadata.
func (c *Cluster) nearest() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.contacts[0]
}

// refusal is an error code in the broker's own words, which name the cause.
type refusal struct {
	code   sarama.KError
	reason string
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.code }

func refused(code sarama.KError, reason *string) error {
	if reason == nil || *reason == "" {
		return classify(code)
	}
	return classify(refusal{code, *reason})
}

func (c *Cluster) awaitLeaders(ctx context.Context, topic string, partitions int) {
	settle(ctx, func() bool {
		ends, err := c.Offsets(ctx, topic, HighWatermark)
		return err == nil && len(ends) >= partitions || errors.Is(err, ErrDenied)
	})
}

// settle gives the brokers a moment to learn of a change that the controller
// has accepted. The change stands even if they take longer.
func settle(ctx context.Context, seen func() bool) {
	for deadline := time.Now().Add(askTimeout); !seen() && time.Now().Before(deadline) && sleep(ctx, 20*time.Millisecond); {
	}
}
