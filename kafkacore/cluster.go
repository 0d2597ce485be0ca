package kafkacore

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"
)

// Cluster is the way to one Kafka cluster. It is safe for concurrent use, and
// one is enough for a process: everything opened on it shares its connections.
type Cluster struct {
	config Config
	sarama *sarama.Config

	// life ends at Close; work holds the goroutines that Close waits for.
	life context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	mu       sync.Mutex
	idle     map[string][]*connection // by address
	contacts []string                 // whom to ask for metadata, best first

	tails     tails
	lastProbe atomic.Pointer[probeResult]
}

// Connect checks the configuration and returns at once. Connections open on
// first use and reopen by themselves, so Kafka need not be up yet.
func Connect(config Config) (*Cluster, error) {
	conf, err := config.sarama()
	if err != nil {
		return nil, err
	}
	c := &Cluster{config: config, sarama: conf, idle: map[string][]*connection{}, contacts: slices.Clone(config.Brokers)}
	c.life, c.stop = context.WithCancel(context.Background())
	return c, nil
}

// Config returns what the cluster was connected with.
func (c *Cluster) Config() Config { return c.config }

// SaramaConfig returns a copy of the cluster's settings, for a sarama client of
// your own.
func (c *Cluster) SaramaConfig() *sarama.Config {
	conf := *c.sarama
	return &conf
}

// Close ends every call in progress with ErrClosed and closes all connections.
func (c *Cluster) Close() {
	c.mu.Lock()
	c.stop()
	idle := c.idle
	c.idle = nil
	c.mu.Unlock()
	for _, connections := range idle {
		for _, conn := range connections {
			conn.close()
		}
	}
	c.work.Wait()
}

// spawn runs f in a goroutine that Close waits for. It reports false, and runs
// nothing, once the cluster is closed.
func (c *Cluster) spawn(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.work.Go(f)
	return true
}
