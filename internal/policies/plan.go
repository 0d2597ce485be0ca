package policies

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Rule is one policy and the topics that it is for.
type Rule struct {
	// Topics are names, or patterns in which * stands for any text.
	Topics Names  `yaml:"topics,flow"`
	Preset string `yaml:"preset,omitempty"`
	// With Partitions, a missing topic is created. Neither count changes one that exists.
	Partitions        int32  `yaml:"partitions,omitempty"`
	ReplicationFactor int16  `yaml:"replication-factor,omitempty"`
	Configs           Values `yaml:"configs,omitempty"`
}

// Plan is what rules do to one topic.
type Plan struct {
	Topic  string `json:"topic"`
	Create bool   `json:"create,omitempty"`
	Edits  []Edit `json:"changes"`
	// Risks say how the plan can destroy data. With any, it needs the topic's name.
	Risks []string `json:"risks,omitempty"`
	Notes []string `json:"notes,omitempty"`

	wanted NewTopic
	change kafkacore.PolicyChange
}

// Idle reports whether the topic is as the rules want it.
func (p Plan) Idle() bool { return !p.Create && len(p.Edits) == 0 }

// Edit is the change of one config.
type Edit struct {
	Name string             `json:"name"`
	From *kafkacore.Setting `json:"from,omitempty"` // nil in a new topic
	To   *string            `json:"to"`             // nil resets it
}

// Old is the value that goes, as people read it.
func (e Edit) Old() string {
	switch {
	case e.From == nil:
		return ""
	case e.From.Default:
		return Human(e.Name, e.From.Value) + " (default)"
	}
	return Human(e.Name, e.From.Value)
}

// New is the value that comes, as people read it.
func (e Edit) New() string {
	if e.To == nil {
		return "the default"
	}
	return Human(e.Name, *e.To)
}

func (e Edit) String() string {
	if e.From == nil {
		return e.Name + ": " + e.New()
	}
	return e.Name + ": " + e.Old() + " → " + e.New()
}

func edits(before kafkacore.Policy, change kafkacore.PolicyChange) []Edit {
	list := []Edit{}
	for _, name := range slices.Sorted(maps.Keys(change)) {
		edit := Edit{Name: name, To: change[name]}
		if from, ok := before[name]; ok {
			edit.From = &from
		} else if edit.To == nil && before == nil { // a new topic has nothing to reset
			continue
		}
		list = append(list, edit)
	}
	return list
}

func describe(edits []Edit) string {
	parts := make([]string, len(edits))
	for i, edit := range edits {
		parts[i] = edit.String()
	}
	return strings.Join(parts, "; ")
}

// Plan works out what the rules would do, in the order of the topics' names,
// and has Kafka check it. Where rules overlap, the later one wins.
func (m Manager) Plan(ctx context.Context, rules ...Rule) ([]Plan, error) {
	meta, err := m.Cluster.Kafka.Metadata(ctx)
	if err != nil {
		return nil, err
	}
	existing := make(map[string]kafkacore.Topic, len(meta.Topics))
	for _, topic := range meta.Topics {
		existing[topic.Name] = topic
	}
	wanted := map[string]NewTopic{}
	for _, rule := range rules {
		change, err := Compose(rule.Preset, kafkacore.PolicyChange(rule.Configs))
		if err != nil {
			return nil, err
		}
		names, err := m.match(ctx, meta.Topics, rule.Topics)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			earlier, configs := wanted[name], Values{}
			maps.Copy(configs, earlier.Configs)
			maps.Copy(configs, change)
			wanted[name] = NewTopic{name, cmp.Or(rule.Partitions, earlier.Partitions), cmp.Or(rule.ReplicationFactor, earlier.ReplicationFactor), "", configs}
		}
	}

	plans := make([]Plan, len(wanted))
	for i, name := range slices.Sorted(maps.Keys(wanted)) {
		plans[i] = Plan{Topic: name, wanted: wanted[name]}
	}
	return plans, each(plans, func(plan *Plan) error {
		if err := m.may(ctx, plan.Topic); err != nil {
			return err
		}
		if topic, ok := existing[plan.Topic]; ok {
			return m.planChange(ctx, plan, topic)
		}
		return m.planCreation(ctx, plan)
	})
}

// match turns patterns into the names of topics that the caller can see.
func (m Manager) match(ctx context.Context, topics []kafkacore.Topic, patterns []string) (names []string, _ error) {
	if len(patterns) == 0 {
		return nil, problem.New(problem.Unprocessable, "a policy needs topics: names, or patterns such as rates*")
	}
	for _, pattern := range patterns {
		if !strings.Contains(pattern, "*") {
			names = append(names, pattern)
			continue
		}
		found := len(names)
		for _, topic := range topics {
			matches, _ := path.Match(pattern, topic.Name) // a bad pattern matches nothing
			if matches && !auth.InternalTopic(topic.Name) && auth.From(ctx).Can(auth.Read, m.Cluster.Name, topic.Name) {
				names = append(names, topic.Name)
			}
		}
		if found == len(names) {
			return nil, problem.New(problem.NotFound, "no topic matches %q", pattern)
		}
	}
	return names, nil
}

func (m Manager) planCreation(ctx context.Context, plan *Plan) error {
	if plan.wanted.Partitions == 0 { // or a slip of the finger would create a topic
		return problem.New(problem.NotFound, "there is no topic %q; a policy file creates one if it gives partitions", plan.Topic)
	}
	spec, err := plan.wanted.spec()
	if err != nil {
		return err
	}
	plan.Create, plan.Edits = true, edits(nil, kafkacore.PolicyChange(plan.wanted.Configs))
	return m.Cluster.Kafka.CheckTopic(ctx, spec)
}

func (m Manager) planChange(ctx context.Context, plan *Plan, topic kafkacore.Topic) error {
	before, err := m.Cluster.Kafka.Policy(ctx, plan.Topic)
	if err != nil {
		return err
	}
	if want, has := int(plan.wanted.Partitions), len(topic.Partitions); want != 0 && want != has {
		plan.Notes = append(plan.Notes, fmt.Sprintf("Its partitions stay at %d: partitions: %d counts only for a new topic.", has, want))
	}
	plan.change = before.Pending(kafkacore.PolicyChange(plan.wanted.Configs))
	if plan.Edits = edits(before, plan.change); plan.Idle() {
		return nil
	}
	for _, edit := range plan.Edits {
		if edit.From == nil { // a broker may pass over it in silence
			return problem.New(problem.Unprocessable, "topic %q has no config %q", plan.Topic, edit.Name)
		}
	}
	if err := m.Cluster.Kafka.CheckPolicy(ctx, plan.Topic, plan.change); err != nil {
		return err
	}
	plan.Risks = m.risks(ctx, plan.Topic, before, plan.change)
	return nil
}
