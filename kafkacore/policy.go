package kafkacore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"
)

// The topic configs that decide what Kafka keeps.
const (
	CleanupPolicy     = "cleanup.policy"
	RetentionMs       = "retention.ms"
	RetentionBytes    = "retention.bytes"
	DeleteRetentionMs = "delete.retention.ms"
)

// Policy holds a topic's configs by name.
type Policy map[string]Setting

// Setting is one config of a topic.
type Setting struct {
	Value string `json:"value"`
	// Default is true when the value comes from the broker and not from the topic.
	Default bool `json:"default"`
}

// Compacts reports whether Kafka drops a key's older records.
func (p Policy) Compacts() bool { return strings.Contains(p[CleanupPolicy].Value, "compact") }

// Deletes reports whether retention applies.
func (p Policy) Deletes() bool { return strings.Contains(p[CleanupPolicy].Value, "delete") }

// Expires reports whether retention can remove a key's latest record.
func (p Policy) Expires() bool {
	return p.Deletes() && (p.Int(RetentionMs) >= 0 || p.Int(RetentionBytes) >= 0)
}

// Int returns a numeric config, or -1, Kafka's "no limit", if there is none.
func (p Policy) Int(name string) int64 {
	n, err := strconv.ParseInt(p[name].Value, 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// Policy returns a topic's configs.
func (c *Cluster) Policy(ctx context.Context, topic string) (Policy, error) {
	if _, err := c.Topic(ctx, topic); err != nil {
		return nil, err
	}
	policies, err := c.describe(ctx, c.nearest(), sarama.TopicResource, []string{topic}, nil)
	return policies[topic], err
}

// Policies returns the configs of many topics with one request: all configs,
// or only those named. Topics that could not be described are left out, and
// the first such error is returned beside the rest.
func (c *Cluster) Policies(ctx context.Context, topics []string, only ...string) (map[string]Policy, error) {
	if _, err := c.metadata(ctx, []string{}); err != nil {
		return nil, err
	}
	return c.describe(ctx, c.nearest(), sarama.TopicResource, topics, only)
}

// DefaultRetention returns the cleanup policy and the three retention configs
// that a topic has unless it sets its own. It needs the right to describe the
// cluster's configs.
func (c *Cluster) DefaultRetention(ctx context.Context) (Policy, error) {
	meta, err := c.metadata(ctx, []string{})
	if err != nil {
		return nil, err
	}
	if len(meta.Brokers) == 0 {
		return nil, classify(sarama.ErrBrokerNotAvailable)
	}
	// A broker describes only itself.
	asked := meta.Brokers[max(0, slices.IndexFunc(meta.Brokers, func(b Broker) bool { return b.Addr == c.nearest() }))]
	id := fmt.Sprint(asked.ID)
	brokers, err := c.describe(ctx, asked.Addr, sarama.BrokerResource, []string{id}, nil)
	if err != nil {
		return nil, err
	}
	broker := brokers[id]
	inMillis := func(name string, unit time.Duration) string {
		if broker[name].Value == "" {
			return ""
		}
		return fmt.Sprint(max(-1, broker.Int(name)*unit.Milliseconds()))
	}
	return Policy{
		CleanupPolicy:     {cmp.Or(broker["log.cleanup.policy"].Value, "delete"), true},
		RetentionMs:       {cmp.Or(broker["log.retention.ms"].Value, inMillis("log.retention.minutes", time.Minute), inMillis("log.retention.hours", time.Hour), "604800000"), true},
		RetentionBytes:    {cmp.Or(broker["log.retention.bytes"].Value, "-1"), true},
		DeleteRetentionMs: {cmp.Or(broker["log.cleaner.delete.retention.ms"].Value, "86400000"), true},
	}, nil
}

func (c *Cluster) describe(ctx context.Context, addr string, kind sarama.ConfigResourceType, names, only []string) (map[string]Policy, error) {
	request := &sarama.DescribeConfigsRequest{Version: 2}
	for _, name := range names {
		request.Resources = append(request.Resources, &sarama.ConfigResource{Type: kind, Name: name, ConfigNames: only})
	}
	response, err := ask(ctx, c, addr, (*sarama.Broker).DescribeConfigs, request)
	if err != nil {
		return nil, err
	}
	policies := make(map[string]Policy, len(names))
	for _, resource := range response.Resources {
		if refusal := refused(sarama.KError(resource.ErrorCode), &resource.ErrorMsg); refusal != nil {
			err = cmp.Or(err, fmt.Errorf("configs of %q: %w", resource.Name, refusal))
			continue
		}
		policy := make(Policy, len(resource.Configs))
		for _, config := range resource.Configs {
			policy[config.Name] = Setting{Value: config.Value, Default: config.Source != sarama.SourceTopic}
		}
		policies[resource.Name] = policy
	}
	return policies, err
}

// PolicyChange sets the configs that it names, or resets them to the broker's
// default where it holds nil.
type PolicyChange map[string]*string

// SetConfigs returns the change that sets configs.
func SetConfigs(configs map[string]string) PolicyChange {
	change := make(PolicyChange, len(configs))
	for name, value := range configs {
		change[name] = &value
	}
	return change
}

// Pending returns the part of a change that p does not reflect yet.
func (p Policy) Pending(change PolicyChange) PolicyChange {
	pending := maps.Clone(change)
	maps.DeleteFunc(pending, func(name string, value *string) bool {
		setting, known := p[name]
		if value == nil {
			return known && setting.Default
		}
		return known && !setting.Default && slices.Equal(canonical(setting.Value), canonical(*value))
	})
	return pending
}

// canonical evens out how a value may be written: "delete, compact", "1.0", "TRUE".
func canonical(value string) []string {
	items := splitList(strings.TrimSuffix(strings.ToLower(value), ".0"))
	slices.Sort(items)
	return items
}

// AlterPolicy changes the named configs, all or none, and no others. It does
// not ask whether records would be lost. A bad name or value is ErrRejected.
func (c *Cluster) AlterPolicy(ctx context.Context, topic string, change PolicyChange) error {
	if err := c.alterPolicy(ctx, topic, change, false); err != nil {
		return err
	}
	settle(ctx, func() bool {
		policy, err := c.Policy(ctx, topic)
		return err != nil || len(policy.Pending(change)) == 0
	})
	return nil
}

// CheckPolicy returns the error that AlterPolicy would, and changes nothing.
func (c *Cluster) CheckPolicy(ctx context.Context, topic string, change PolicyChange) error {
	return c.alterPolicy(ctx, topic, change, true)
}

func (c *Cluster) alterPolicy(ctx context.Context, topic string, change PolicyChange, checkOnly bool) error {
	entries := map[string]sarama.IncrementalAlterConfigsEntry{}
	for name, value := range change {
		entry := sarama.IncrementalAlterConfigsEntry{Operation: sarama.IncrementalAlterConfigsOperationSet, Value: value}
		if value == nil {
			entry.Operation = sarama.IncrementalAlterConfigsOperationDelete
		}
		entries[name] = entry
	}
	request := &sarama.IncrementalAlterConfigsRequest{
		Resources:    []*sarama.IncrementalAlterConfigsResource{{Type: sarama.TopicResource, Name: topic, ConfigEntries: entries}},
		ValidateOnly: checkOnly,
	}
	return administer(ctx, c, topic, (*sarama.Broker).IncrementalAlterConfigs, request, func(r *sarama.IncrementalAlterConfigsResponse) error {
		if len(r.Resources) == 0 {
			return sarama.ErrIncompleteResponse
		}
		return refused(sarama.KError(r.Resources[0].ErrorCode), &r.Resources[0].ErrorMsg)
	})
}

// Cleanup says how Kafka sheds a topic's records.
type Cleanup string

// The cleanup policies.
const (
	CleanupDelete           Cleanup = "delete"
	CleanupCompact          Cleanup = "compact"
	CleanupCompactAndDelete Cleanup = "compact,delete"
)

// Forever is the Retention that keeps records without a limit.
const Forever = -time.Millisecond

// TopicPolicy is what an application expects of its topics. Zero fields are left alone.
type TopicPolicy struct {
	// Partitions and ReplicationFactor count only when the topic is created.
	Partitions        int32
	ReplicationFactor int16

	Cleanup Cleanup
	// TimestampType is "CreateTime" or "LogAppendTime".
	TimestampType string
	Retention     time.Duration
	SegmentAge    time.Duration
	SegmentBytes  int64
	// Configs holds any others, by Kafka's names.
	Configs map[string]string
}

// ApplyPolicy creates each topic that is missing, and sets on each the configs
// that policy names. One topic's failure does not stop the others.
func (c *Cluster) ApplyPolicy(ctx context.Context, policy TopicPolicy, topics ...string) error {
	if policy.Retention.Truncate(time.Millisecond) != policy.Retention || policy.SegmentAge.Truncate(time.Millisecond) != policy.SegmentAge {
		return errors.New("a policy's durations must be whole milliseconds")
	}
	configs := map[string]string{
		CleanupPolicy:            string(policy.Cleanup),
		"message.timestamp.type": policy.TimestampType,
		RetentionMs:              fmt.Sprint(max(policy.Retention, Forever).Milliseconds()),
		"segment.ms":             fmt.Sprint(policy.SegmentAge.Milliseconds()),
		"segment.bytes":          fmt.Sprint(policy.SegmentBytes),
	}
	maps.DeleteFunc(configs, func(_, value string) bool { return value == "" || value == "0" })
	maps.Copy(configs, policy.Configs)

	var errs []error
	for _, topic := range topics {
		err := c.EnsureTopic(ctx, TopicSpec{topic, policy.Partitions, policy.ReplicationFactor, configs})
		if err == nil && len(configs) > 0 {
			err = c.AlterPolicy(ctx, topic, SetConfigs(configs))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
