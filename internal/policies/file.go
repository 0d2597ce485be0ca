package policies

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// MaxFile is the size of the largest policy file.
const MaxFile = 8 << 20

type file struct {
	Policies []Rule `yaml:"policies"`
}

// Parse reads a policy file.
func Parse(data []byte) ([]Rule, error) {
	if len(data) > MaxFile {
		return nil, problem.New(problem.TooLarge, "a policy file may hold %d MiB at most", MaxFile>>20)
	}
	var f file
	if err := config.DecodeYAML(data, &f); err != nil {
		return nil, problem.New(problem.Unprocessable, "%w", err)
	}
	if len(f.Policies) == 0 {
		return nil, problem.New(problem.Unprocessable, "the file lists no policies")
	}
	return f.Policies, nil
}

// Show writes the policies of topics as a file that Parse reads. Configs that
// have the broker's default are left out, unless all is set.
func (m Manager) Show(ctx context.Context, w io.Writer, patterns []string, all bool) error {
	meta, err := m.Cluster.Kafka.Metadata(ctx)
	if err != nil {
		return err
	}
	names, err := m.match(ctx, meta.Topics, patterns)
	if err != nil {
		return err
	}
	policies, err := m.Cluster.Kafka.Policies(ctx, names)
	if err != nil {
		return err
	}
	var f file
	for _, topic := range meta.Topics {
		if policies[topic.Name] == nil || len(topic.Partitions) == 0 {
			continue
		}
		rule := Rule{Topics: Names{topic.Name}, Partitions: int32(len(topic.Partitions)), ReplicationFactor: int16(len(topic.Partitions[0].Replicas)), Configs: Values{}}
		for name, setting := range policies[topic.Name] {
			if all || !setting.Default {
				rule.Configs[name] = new(Human(name, setting.Value))
			}
		}
		f.Policies = append(f.Policies, rule)
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return encoder.Encode(f)
}

// Report writes plans for a terminal.
func Report(w io.Writer, plans []Plan, dryRun bool) error {
	var text strings.Builder
	changed := 0
	for _, plan := range plans {
		verb := "unchanged"
		if !plan.Idle() {
			verb = "change"
			changed++
		}
		if plan.Create {
			verb = "create"
		}
		fmt.Fprintf(&text, "%s: %s\n", plan.Topic, verb)
		for _, edit := range plan.Edits {
			fmt.Fprintf(&text, "  %s\n", edit)
		}
		for _, note := range plan.Notes {
			fmt.Fprintf(&text, "  note: %s\n", note)
		}
		for _, risk := range plan.Risks {
			fmt.Fprintf(&text, "  risk: %s\n", risk)
		}
	}
	outcome := "Changed"
	if dryRun {
		outcome = "Dry run: would change"
	}
	_, err := fmt.Fprintf(w, "%s%s %d of %d topics.\n", &text, outcome, changed, len(plans))
	return err
}

// Names is a list of topics, which may also be written as one text with commas.
type Names []string

// Split reads names that are set apart by commas or white space.
func Split(lists ...string) Names {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// UnmarshalYAML takes a list or a text.
func (n *Names) UnmarshalYAML(node *yaml.Node) (err error) {
	lists := []string{node.Value}
	if node.Kind != yaml.ScalarNode {
		err = node.Decode(&lists)
	}
	*n = Split(lists...)
	return err
}

// Values are configs as people write them: text, a number, a truth value, a
// list, or null for the broker's default.
type Values kafkacore.PolicyChange

// UnmarshalYAML keeps each value as it was typed.
func (v *Values) UnmarshalYAML(node *yaml.Node) error {
	var nodes map[string]yaml.Node
	if err := node.Decode(&nodes); err != nil {
		return err
	}
	*v = Values{}
	for name, value := range nodes {
		var text *string
		var list []string
		switch {
		case value.Tag == "!!null" && value.Value == "":
			return fmt.Errorf("line %d: %s has no value; write null to reset it", value.Line, name)
		case value.Decode(&text) == nil:
		case value.Decode(&list) == nil:
			text = new(strings.Join(list, ","))
		default:
			return fmt.Errorf("line %d: %s must be a value or a list", value.Line, name)
		}
		(*v)[name] = text
	}
	return nil
}

// UnmarshalJSON keeps numbers digit for digit.
func (v *Values) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	*v = Values{}
	for name, value := range members {
		var text *string
		if value[0] == '{' || value[0] == '[' {
			return fmt.Errorf("%s must be a string, a number or null", name)
		} else if json.Unmarshal(value, &text) != nil {
			text = new(string(value))
		}
		(*v)[name] = text
	}
	return nil
}
