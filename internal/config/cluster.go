package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// DefaultCluster names the cluster that flags describe.
const DefaultCluster = "default"

// Cluster holds one cluster's settings. A cluster in the file's list gets no
// flag defaults, so the zero value of each field must be its default.
type Cluster struct {
	Name       string `kong:"-" yaml:"name"`
	Kafka      `yaml:",inline"`
	ReadOnly   bool          `help:"Refuse every write to Kafka." yaml:"read-only"`
	Formats    format.Config `embed:"" yaml:",inline"`
	Topics     []Topic       `kong:"-" yaml:"topics"`
	Forwarders []Forwarder   `kong:"-" yaml:"forwarders"`
}

// Topic holds the settings of the topics that match a pattern.
type Topic struct {
	// Name is a topic's name, or a pattern in which * stands for any text.
	Name string `yaml:"name"`
	// Partitioner places new keys: murmur2 like Java's client, or crc32 like librdkafka.
	Partitioner string             `yaml:"partitioner"`
	Formats     format.TopicConfig `yaml:",inline"`
}

var partitioners = map[string]kafkacore.Partitioner{"": kafkacore.Murmur2, "murmur2": kafkacore.Murmur2, "crc32": kafkacore.CRC32}

// Partitioner returns the way a topic's new keys are placed.
func (c *Cluster) Partitioner(topic string) kafkacore.Partitioner {
	return partitioners[c.Topic(topic).Partitioner]
}

// Topic returns the first entry that matches the topic, or one with nothing set.
func (c *Cluster) Topic(name string) Topic {
	for _, topic := range c.Topics {
		if matches, _ := path.Match(topic.Name, name); matches {
			return topic
		}
	}
	return Topic{}
}

var (
	clusterName  = regexp.MustCompile(`^\w[\w.-]{0,62}$`)
	topicPattern = regexp.MustCompile(`^[\w.*-]+$`)
)

// ErrNoCluster says that neither a flag nor the file names a cluster.
var ErrNoCluster = errors.New("no cluster is given: use --brokers, --kafka-properties or --config")

// AllClusters returns the clusters to serve, in the order they were given.
func (c *Config) AllClusters() ([]Cluster, error) {
	all := slices.Clone(c.Clusters)
	if c.Default.given() {
		first := c.Default
		first.Name = cmp.Or(first.Name, DefaultCluster)
		all = slices.Insert(all, 0, first)
	} else if len(all) == 0 {
		return nil, ErrNoCluster
	} else if !reflect.DeepEqual(c.Default, Cluster{ReadOnly: c.Default.ReadOnly}) {
		return nil, errors.New("a cluster's setting is given outside any cluster, where it would have no effect: move it into an entry of clusters")
	}
	if f := c.Default.Formats; !c.Default.given() && (f.Registry.URL != "" || len(f.ProtobufPaths) > 0) {
		return nil, errors.New("schema-registry or protobuf-paths is set outside any cluster: move it into an entry of clusters")
	}
	for i, cluster := range all {
		all[i].ReadOnly = cluster.ReadOnly || c.Default.ReadOnly
		switch {
		case !clusterName.MatchString(cluster.Name):
			return nil, fmt.Errorf("each cluster needs a name of letters, digits and . _ -, which %q is not", cluster.Name)
		case slices.ContainsFunc(all[:i], func(c Cluster) bool { return c.Name == cluster.Name }):
			return nil, fmt.Errorf("two clusters are named %q", cluster.Name)
		}
		for _, topic := range cluster.Topics {
			if !topicPattern.MatchString(topic.Name) {
				return nil, fmt.Errorf("cluster %s: each entry of topics needs a name such as rates or rates*, which %q is not", cluster.Name, topic.Name)
			}
			if partitioners[topic.Partitioner] == nil {
				return nil, fmt.Errorf("cluster %s, topic %s: partitioner must be murmur2 or crc32, not %q", cluster.Name, topic.Name, topic.Partitioner)
			}
		}
	}
	return all, nil
}
