package kafkacore

import (
	"cmp"
	"crypto/tls"
	"errors"

	"github.com/IBM/sarama"
)

// Config says how to reach a cluster.
type Config struct {
	Brokers  []string
	ClientID string
	TLS      *tls.Config
}

// sarama returns a new configuration without the defaults that lose records.
func (c Config) sarama() (*sarama.Config, error) {
	if len(c.Brokers) == 0 {
		return nil, errors.New("no brokers are given")
	}
	conf := sarama.NewConfig()
	conf.ClientID = cmp.Or(c.ClientID, "tidemark")
	conf.Version = sarama.MaxVersion // each request is lowered to what its broker speaks
	conf.Net.TLS.Enable, conf.Net.TLS.Config = c.TLS != nil, c.TLS
	conf.Metadata.AllowAutoTopicCreation = false
	conf.Consumer.IsolationLevel = sarama.ReadCommitted
	conf.Consumer.Return.Errors = true
	return conf, conf.Validate()
}
