package config

import "github.com/tidemark-kafka/tidemark/kafkacore"

// Kafka says how to reach one cluster.
type Kafka struct {
	Brokers []string `placeholder:"HOST:PORT" help:"Kafka brokers to start from." yaml:"brokers"`
}

func (k *Kafka) given() bool { return len(k.Brokers) > 0 }

// Connect returns the way to the cluster, which need not be up yet.
func (k *Kafka) Connect() (*kafkacore.Cluster, error) {
	return kafkacore.Connect(kafkacore.Config{Brokers: k.Brokers})
}
