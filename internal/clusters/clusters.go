// Package clusters holds what the console keeps for each Kafka cluster.
package clusters

import (
	"fmt"
	"math"

	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/tables"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Cluster is one configured cluster and the parts that work on it.
type Cluster struct {
	Name     string
	ReadOnly bool
	Settings config.Cluster
	Kafka    *kafkacore.Cluster
	Producer *kafkacore.Producer
	Tables   *tables.Pool
	Formats  *format.Formats
	// Health knows nothing until it is run, which only the console does.
	Health *health.Monitor
}

// Open prepares one cluster, with no limit on its caches. It does not wait for Kafka.
func Open(settings config.Cluster) (*Cluster, error) {
	formats, err := format.New(settings.Formats)
	if err != nil {
		return nil, err
	}
	for _, topic := range settings.Topics {
		if err := formats.Configure(topic.Name, topic.Formats); err != nil {
			return nil, fmt.Errorf("topic %s: %w", topic.Name, err)
		}
	}
	kafka, err := settings.Connect()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Name: settings.Name, ReadOnly: settings.ReadOnly, Settings: settings, Kafka: kafka, Formats: formats, Tables: tables.NewPool(math.MaxInt64), Health: health.NewMonitor(kafka)}
	if c.Producer, err = kafka.NewProducer(kafkacore.ProducerOptions{Partitioner: settings.Partitioner}); err != nil {
		return nil, err
	}
	return c, nil
}

// Close stops all work on the cluster.
func (c *Cluster) Close() {
	c.Formats.Close()
	c.Kafka.Close()
}

// Set is all clusters of a console, in the order they were configured.
type Set []*Cluster

// OpenAll prepares every cluster of the configuration.
func OpenAll(cfg *config.Config) (Set, error) {
	all, err := cfg.AllClusters()
	if err != nil {
		return nil, err
	}
	var set Set
	pool := tables.NewPool(int64(cfg.CacheMemory))
	for _, settings := range all {
		c, err := Open(settings)
		if err != nil {
			set.Close()
			return nil, fmt.Errorf("cluster %s: %w", settings.Name, err)
		}
		c.Tables = pool
		set = append(set, c)
	}
	return set, nil
}

// Get finds a cluster by name.
func (s Set) Get(name string) (*Cluster, error) {
	for _, c := range s {
		if c.Name == name {
			return c, nil
		}
	}
	return nil, problem.New(problem.NotFound, "there is no cluster named %q", name)
}

// Close closes every cluster.
func (s Set) Close() {
	for _, c := range s {
		c.Close()
	}
}
