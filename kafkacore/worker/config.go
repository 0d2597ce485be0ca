package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

const maxConfigBytes = 8 << 20

// Config is jedi-kafka-client's kafka-config.json: producers and consumers by
// topic, each with a connection of its own.
type Config struct {
	producers map[string]declared[kafkacore.PublisherOptions]
	consumers map[string]declared[Options]
}

type declared[O any] struct {
	path    string
	cluster *kafkacore.Cluster
	options O
}

// LoadConfig is ReadConfig for a file.
func LoadConfig(path string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	config, err := ReadConfig(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// ReadConfig reads a kafka-config.json. Its error names every field that is
// wrong. Kafka need not be up yet.
func ReadConfig(r io.Reader) (*Config, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxConfigBytes+1))
	if len(text) > maxConfigBytes {
		err = fmt.Errorf("it is larger than %d MiB", maxConfigBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	strict, err := codec.AppendStrictJSON(nil, text)
	if mistake, ok := errors.AsType[*codec.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %s", 1+strings.Count(string(text[:min(mistake.Offset, len(text))]), "\n"), mistake.Reason)
	} else if err != nil {
		return nil, err
	}

	var errs []error
	root := field{Result: gjson.ParseBytes(strict), errs: &errs}
	root.only("producers", "consumers")
	c := &Config{map[string]declared[kafkacore.PublisherOptions]{}, map[string]declared[Options]{}}
	for _, entry := range root.get("producers").members() {
		entry.only("topic", "properties", "maximumThreadCount", "queueSize")
		var options kafkacore.PublisherOptions
		options.MaxUnsent = entry.get("queueSize").number(0, 0)
		declare(c.producers, entry, options)
	}
	for _, entry := range root.get("consumers").members() {
		declare(c.consumers, entry, consumerOptions(entry))
	}
	errs = append(errs, c.linkRetryTopics()...)
	if len(errs) == 0 && len(c.producers)+len(c.consumers) == 0 {
		errs = append(errs, errors.New("there are neither producers nor consumers"))
	}
	if len(errs) > 0 {
		c.Close()
		return nil, errors.Join(errs...)
	}
	return c, nil
}

func declare[O any](byTopic map[string]declared[O], entry field, options O) {
	topic := entry.get("topic").required()
	if other, taken := byTopic[topic]; taken && topic != "" {
		entry.get("topic").fail("%s has the same topic", other.path)
	}
	settings, properties := entry.get("properties"), map[string]string{}
	for _, property := range settings.members() {
		properties[property.name] = property.text()
	}
	cluster, err := kafkacore.Connect(kafkacore.Config{Properties: properties})
	if err != nil {
		settings.fail("%w", err)
		return
	}
	byTopic[topic] = declared[O]{entry.path, cluster, options}
}

func consumerOptions(entry field) Options {
	entry.only("topic", "properties", "maxRetryCount", "partitionCount", "maximumThreadCount", "processTimeout", "retryPolicys", "deadLetterTopic")
	topic, properties := entry.get("topic").text(), entry.get("properties")
	o := Options{
		Group: cmp.Or(properties.get("group.id").text(), topic+"-group"), Topics: []string{topic},
		StartAtLatest: !strings.EqualFold(properties.get("auto.offset.reset").text(), "earliest"),
		Parallelism:   entry.get("maximumThreadCount").number(1, 8), UnorderedKeyless: true,
		BatchSize:       properties.get("max.poll.records").number(1, 0),
		DrainTimeout:    time.Duration(properties.get("max.poll.interval.ms").number(1, 0)) * time.Millisecond,
		MaxRepublishes:  cmp.Or(entry.get("maxRetryCount").number(0, 10), -1),
		DeadLetterTopic: entry.get("deadLetterTopic").text(),
	}
	if o.DeadLetterTopic != "" && o.DeadLetterTopic == topic {
		entry.get("deadLetterTopic").fail("it must differ from the topic")
	}
	listed := map[int]string{}
	for _, policy := range entry.get("retryPolicys").members() {
		policy.only("retryTopic", "errorCode", "seconds")
		retry := RetryTopic{Topic: policy.get("retryTopic").required(), Codes: policy.get("errorCode").numbers()}
		if retry.Topic != "" && (retry.Topic == topic || retry.Topic == o.DeadLetterTopic) {
			policy.get("retryTopic").fail("it must differ from the topic and the dead-letter topic")
		}
		if seconds := policy.get("seconds"); seconds.required() != "" {
			retry.Delay = time.Duration(seconds.number(0, 0)) * time.Second
		}
		for _, code := range retry.Codes {
			if other := listed[code]; other != "" && other != policy.name {
				policy.get("errorCode").fail("the policy %s lists %d too", other, code)
			}
			listed[code] = policy.name
		}
		o.RetryTopics = append(o.RetryTopics, retry)
	}
	return o
}

// linkRetryTopics gives each retry topic the group that the file declares for it.
func (c *Config) linkRetryTopics() (errs []error) {
	owners := map[string]string{}
	for _, consumer := range c.consumers {
		for i, retry := range consumer.options.RetryTopics {
			if owner := owners[retry.Topic]; owner != "" && owner != consumer.path && retry.Topic != "" {
				errs = append(errs, fmt.Errorf("%s.retryPolicys: %s retries through %q too, so each would get the other's records", consumer.path, owner, retry.Topic))
			}
			owners[retry.Topic] = consumer.path
			consumer.options.RetryTopics[i].Group = c.consumers[retry.Topic].options.Group
		}
	}
	return errs
}

// Consumer returns what New and NewBatch take to consume a topic, retry topics
// included. Change the options as you like. It returns kafkacore.ErrNotFound if
// the file has no such consumer.
func (c *Config) Consumer(topic string) (*kafkacore.Cluster, Options, error) {
	cluster, options, err := lookUp(c.consumers, "consumer", topic)
	options.Topics, options.RetryTopics = slices.Clone(options.Topics), slices.Clone(options.RetryTopics)
	return cluster, options, err
}

// Producer returns what kafkacore.NewPublisher takes to write to a topic. It
// returns kafkacore.ErrNotFound if the file has no such producer.
func (c *Config) Producer(topic string) (*kafkacore.Cluster, kafkacore.PublisherOptions, error) {
	return lookUp(c.producers, "producer", topic)
}

func lookUp[O any](byTopic map[string]declared[O], kind, topic string) (_ *kafkacore.Cluster, _ O, err error) {
	found, ok := byTopic[topic]
	if !ok {
		err = fmt.Errorf("a %s of the topic %q: %w", kind, topic, kafkacore.ErrNotFound)
	}
	return found.cluster, found.options, err
}

// Close closes the connections. Stop the workers and close the publishers first.
func (c *Config) Close() {
	for _, producer := range c.producers {
		producer.cluster.Close()
	}
	for _, consumer := range c.consumers {
		consumer.cluster.Close()
	}
}
