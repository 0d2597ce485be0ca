// Package policies creates, changes and deletes topics for a caller: it checks
// their rights, says what a change would destroy, and keeps the audit log.
package policies

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// MaxPartitions is the most partitions that a topic is given from here.
const MaxPartitions = 10_000

// Manager works on the topics of one cluster.
type Manager struct {
	Cluster *clusters.Cluster
	// Audit is nil in a command that runs without a console.
	Audit *audit.Log
}

// NewTopic describes a topic to create. Zero counts mean the broker's defaults.
type NewTopic struct {
	Name              string `json:"name"`
	Partitions        int32  `json:"partitions"`
	ReplicationFactor int16  `json:"replicationFactor"`
	Preset            string `json:"preset"`
	Configs           Values `json:"configs"`
}

func (t NewTopic) spec() (kafkacore.TopicSpec, error) {
	spec := kafkacore.TopicSpec{Name: t.Name, Partitions: t.Partitions, ReplicationFactor: t.ReplicationFactor, Configs: map[string]string{}}
	change, err := Compose(t.Preset, kafkacore.PolicyChange(t.Configs))
	for name, value := range change {
		if value != nil {
			spec.Configs[name] = *value
		}
	}
	return spec, cmp.Or(err, checkPartitions(t.Partitions))
}

func checkPartitions(n int32) error {
	if n > MaxPartitions {
		return problem.New(problem.Unprocessable, "a topic can be given %d partitions at most, not %d", MaxPartitions, n)
	}
	return nil
}

// Create creates a topic.
func (m Manager) Create(ctx context.Context, topic NewTopic) error {
	defer m.refresh(ctx)
	return m.create(ctx, topic)
}

func (m Manager) create(ctx context.Context, topic NewTopic) error {
	spec, err := topic.spec()
	if err != nil {
		return err
	}
	detail := describe(edits(nil, kafkacore.SetConfigs(spec.Configs)))
	return m.do(ctx, "topic.create", topic.Name, detail, func() error { return m.Cluster.Kafka.CreateTopic(ctx, spec) })
}

// Delete deletes a topic, if confirm is its name.
func (m Manager) Delete(ctx context.Context, topic, confirm string) error {
	return m.destroy(ctx, "topic.delete", topic, confirm, m.Cluster.Kafka.DeleteTopic)
}

// Empty removes a topic's records, if confirm is its name.
func (m Manager) Empty(ctx context.Context, topic, confirm string) error {
	return m.destroy(ctx, "topic.empty", topic, confirm, m.Cluster.Kafka.EmptyTopic)
}

func (m Manager) destroy(ctx context.Context, action, topic, confirm string, destroy func(context.Context, string) error) error {
	defer m.refresh(ctx)
	return m.do(ctx, action, topic, "", func() error {
		if _, err := m.Cluster.Kafka.Topic(ctx, topic); err != nil {
			return err
		}
		if confirm != topic {
			return problem.New(problem.Conflict, "this destroys every record of %s and cannot be undone: confirm it with the topic's name", topic)
		}
		return destroy(ctx, topic)
	})
}

// AddPartitions grows a topic to total partitions.
func (m Manager) AddPartitions(ctx context.Context, topic string, total int32) error {
	defer m.refresh(ctx)
	return m.do(ctx, "topic.partitions", topic, fmt.Sprintf("to %d partitions", total), func() error {
		if err := checkPartitions(total); err != nil {
			return err
		}
		return m.Cluster.Kafka.AddPartitions(ctx, topic, total)
	})
}

// do runs an action if the caller may manage the topic, and audits the outcome.
func (m Manager) do(ctx context.Context, action, topic, detail string, run func() error) error {
	err := m.may(ctx, topic)
	if err == nil {
		err = run()
	}
	m.record(ctx, action, topic, detail, err)
	return err
}

func (m Manager) may(ctx context.Context, topic string) error {
	if m.Cluster.ReadOnly { // a command's caller does not know
		return problem.New(problem.Forbidden, "cluster %s is read-only", m.Cluster.Name)
	}
	return auth.From(ctx).Check(auth.Manage, m.Cluster.Name, topic)
}

func (m Manager) record(ctx context.Context, action, topic, detail string, err error) {
	if m.Audit != nil {
		m.Audit.Record(ctx, audit.Entry{Action: action, Cluster: m.Cluster.Name, Topic: topic, Detail: detail, Err: err})
	}
}

// refresh lets the console's next page show what was just done.
func (m Manager) refresh(ctx context.Context) {
	if m.Audit != nil {
		m.Cluster.Health.Refresh(ctx)
	}
}
