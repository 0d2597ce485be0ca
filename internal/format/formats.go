// Package format decodes keys and values for people to read, and encodes what
// they write.
package format

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/schema"
	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// Format says how a topic's keys or values are stored. It is one of the
// constants, the name of a recordjson.Encoding, or "protobuf:" and the full
// name of a message in the local files.
type Format string

// The formats that are not named after an encoding.
const (
	Auto Format = "auto" // detected record by record
	JSON Format = "json"
)

const localPrefix = "protobuf:"

// Choice is a topic's pair of formats. An empty one is not set.
type Choice struct {
	Key   Format `json:"key,omitempty" yaml:"key-format"`
	Value Format `json:"value,omitempty" yaml:"value-format"`
}

// Config holds a cluster's settings.
type Config struct {
	Registry      schema.RegistryConfig `embed:"" yaml:",inline"`
	ProtobufPaths []string              `placeholder:"DIR" help:"Folders of .proto files, for topics without a registry." yaml:"protobuf-paths"`
}

// TopicConfig holds the settings of the topics that match a pattern.
type TopicConfig struct {
	Choice       `yaml:",inline"`
	KeySubject   string       `yaml:"key-subject"`
	ValueSubject string       `yaml:"value-subject"`
	Password     secret.Value `yaml:"encryption-password"`
	Salt         secret.Value `yaml:"encryption-salt"`
}

// Formats holds what a cluster's views share. A nil *Formats has the defaults.
type Formats struct {
	registry *schema.Registry
	messages map[string]*schema.Schema
	rules    []rule
	chosen   atomic.Pointer[map[string]Choice] // in the console, by topic
	loading  sync.Mutex                        // so that an older reading cannot replace a newer
}

type rule struct {
	TopicConfig
	pattern string
	cipher  codec.Codec[[]byte]
}

// New checks the settings and compiles the local .proto files. It contacts nothing.
func New(config Config) (f *Formats, err error) {
	f = &Formats{}
	f.chosen.Store(new(map[string]Choice))
	if config.Registry.URL != "" {
		if f.registry, err = schema.NewRegistry(config.Registry); err != nil {
			return nil, err
		}
	}
	if f.messages, err = schema.LocalMessages(config.ProtobufPaths); err != nil {
		return nil, fmt.Errorf("protobuf-paths: %w", err)
	}
	return f, nil
}

// Configure adds settings for the topics that match a pattern, before any view
// is made. Each setting comes from the first pattern that matches and has it,
// so a broad pattern cannot hide a later one's encryption.
func (f *Formats) Configure(pattern string, config TopicConfig) (err error) {
	r := rule{TopicConfig: config, pattern: pattern}
	if config.Password != "" || config.Salt != "" {
		r.cipher, err = codec.Encrypted(codec.Bytes(), string(config.Password), string(config.Salt))
	}
	f.rules = append(f.rules, r)
	return errors.Join(err, f.check(config.Choice))
}

// Close drops idle connections to the registry.
func (f *Formats) Close() {
	if f.registry != nil {
		f.registry.Close()
	}
}

// Available lists the formats that a topic can be set to.
func (f *Formats) Available() []Format {
	all := []Format{Auto, JSON, "lenient-json", "text", "long", "integer", "hex", "base64"}
	if f.registry != nil {
		all = append(all, "avro", "protobuf", "json-schema")
	}
	for _, name := range slices.Sorted(maps.Keys(f.messages)) {
		all = append(all, Format(localPrefix+name))
	}
	return all
}

func (f *Formats) check(choice Choice) error {
	for _, format := range []Format{choice.Key, choice.Value} {
		switch {
		case format == "", slices.Contains(f.Available(), format):
		case strings.HasPrefix(string(format), localPrefix):
			return problem.New(problem.Invalid, "no file under protobuf-paths defines the message of %q; give its full name, with the package", format)
		case isRegistered(recordjson.Encoding(format)):
			return problem.New(problem.Invalid, "the format %s needs a schema registry, and this cluster has none", format)
		default:
			return problem.New(problem.Invalid, "there is no format %q; use one of %v", format, f.Available())
		}
	}
	return nil
}

func isRegistered(e recordjson.Encoding) bool {
	return e == recordjson.Avro || e == recordjson.Protobuf || e == recordjson.JSONSchema
}

// Settings is what holds for one topic.
type Settings struct {
	Choice
	Configured Choice `json:"configured"` // fixed by the configuration file
	Encrypted  bool   `json:"encrypted"`
}

// Settings returns a topic's formats. The configuration file wins over the console.
func (f *Formats) Settings(topic string) Settings {
	r := f.ruleFor(topic)
	return Settings{f.choice(topic, r), r.Choice, r.cipher != nil}
}

func (f *Formats) choice(topic string, r rule) Choice {
	chosen := (*f.chosen.Load())[topic]
	return Choice{cmp.Or(r.Key, chosen.Key, Auto), cmp.Or(r.Value, chosen.Value, Auto)}
}

func (f *Formats) ruleFor(topic string) (merged rule) {
	for _, r := range f.rules {
		if matches, _ := path.Match(r.pattern, topic); matches {
			merged.Key, merged.KeySubject = cmp.Or(merged.Key, r.Key), cmp.Or(merged.KeySubject, r.KeySubject)
			merged.Value, merged.ValueSubject = cmp.Or(merged.Value, r.Value), cmp.Or(merged.ValueSubject, r.ValueSubject)
			merged.cipher = cmp.Or(merged.cipher, r.cipher)
		}
	}
	return merged
}

// Subject is what the registry holds for a topic's keys or values.
type Subject struct {
	Name   string
	Latest *schema.Schema
	Err    error
}

// Subjects asks the registry for the topic's schemas, and leaves out those it lacks.
func (v *View) Subjects() (subjects []Subject) {
	for _, s := range []side{v.value, v.key} {
		if s.registry != nil {
			if latest, err := s.registry.Latest(s.subject); !errors.Is(err, schema.ErrNotRegistered) {
				subjects = append(subjects, Subject{s.subject, latest, err})
			}
		}
	}
	return subjects
}
