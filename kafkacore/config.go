package kafkacore

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/IBM/sarama"
)

// Config says how to reach a cluster. It has three layers: the plain fields
// beat Properties, which beat Sarama.
type Config struct {
	// Brokers are the host:port addresses to ask first.
	Brokers  []string
	ClientID string
	TLS      *tls.Config
	SASL     *SASL

	// Properties are settings of the Java client, as [ReadProperties] returns
	// them. A security property that cannot be honoured is an error; other
	// properties that mean nothing here are ignored, as Java ignores them.
	Properties map[string]string

	// Sarama is a configuration to start from; it is not changed. Its settings
	// that lose records are replaced: reads are of committed records, writes are
	// idempotent and wait for all replicas, and no topic is created by accident.
	Sarama *sarama.Config
}

// With returns c with properties laid over its own. If they name brokers, a
// client id or a security protocol, those replace c's.
func (c Config) With(properties map[string]string) Config {
	merged := make(map[string]string, len(c.Properties)+len(properties))
	maps.Copy(merged, c.Properties)
	maps.Copy(merged, properties)
	c.Properties = merged
	if properties["bootstrap.servers"] != "" {
		c.Brokers = nil
	}
	if properties["client.id"] != "" {
		c.ClientID = ""
	}
	if properties["security.protocol"] != "" {
		c.TLS, c.SASL = nil, nil
	}
	return c
}

// String names the brokers and nothing else, so printing a Config shows no secret.
func (c Config) String() string {
	return cmp.Or(strings.Join(c.Brokers, ","), c.Properties["bootstrap.servers"])
}

// LogValue keeps secrets out of structured logs.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

// sarama merges the layers into a new configuration, and leaves the addresses
// to dial in c.Brokers.
func (c *Config) sarama() (_ *sarama.Config, err error) {
	if c.Brokers, err = brokerAddrs(c.String()); err != nil {
		return nil, err
	}
	conf := c.base()
	if err := tune(conf, c.Properties); err != nil {
		return nil, err
	}
	if err := c.secure(conf); err != nil {
		return nil, err
	}
	conf.ClientID = cmp.Or(c.ClientID, conf.ClientID)
	return conf, conf.Validate()
}

// base returns the lowest layer, without sarama's defaults that lose records.
func (c Config) base() *sarama.Config {
	conf := sarama.NewConfig()
	stockID := conf.ClientID
	conf.Producer.Compression = sarama.CompressionLZ4
	conf.Producer.Partitioner = sarama.NewMurmur2Partitioner
	if c.Sarama != nil {
		*conf = *c.Sarama
	}
	if conf.ClientID == stockID {
		conf.ClientID = "tidemark"
	}
	if conf.Version == sarama.DefaultVersion && conf.ApiVersionsRequest {
		conf.Version = sarama.MaxVersion // each request is lowered to what its broker speaks
	}
	conf.Metadata.AllowAutoTopicCreation = false
	conf.Consumer.IsolationLevel = sarama.ReadCommitted
	conf.Consumer.Return.Errors = true
	conf.Producer.RequiredAcks, conf.Producer.Idempotent = sarama.WaitForAll, true
	conf.Producer.Retry.Max = max(conf.Producer.Retry.Max, 1)
	conf.Producer.Timeout = max(conf.Producer.Timeout, 30*time.Second) // outlasts an election
	conf.Net.MaxOpenRequests = 1
	return conf
}

// brokerAddrs splits a list of addresses, each of which may start with a
// listener's name as in Java: SSL://host:9093.
func brokerAddrs(list string) ([]string, error) {
	addrs := splitList(list)
	if len(addrs) == 0 {
		return nil, errors.New("no brokers are given, and bootstrap.servers is not set")
	}
	for i, addr := range addrs {
		if _, rest, ok := strings.Cut(addr, "://"); ok {
			addrs[i] = rest
		}
		host, port, _ := net.SplitHostPort(addrs[i]) // both are empty on an error
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || strings.ContainsAny(host, `"'`) {
			return nil, fmt.Errorf("broker address %q is not HOST:PORT", addr)
		}
	}
	return addrs, nil
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
