// Package kafka gives tests brokers: an embedded one, a shared Apache Kafka,
// and private Apache Kafka clusters. It talks to them with franz-go, so what a
// test writes or reads here does not depend on the code under test.
package kafka

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tidemark-kafka/tidemark/e2e/need"
)

// patience bounds every wait. It is long, because machines that run tests are busy.
const patience = 90 * time.Second

// Broker is a running cluster of either kind.
type Broker struct {
	Addrs []string
	// Apache is set on Apache Kafka, and Fake on the embedded broker.
	Apache bool
	Fake   *kfake.Cluster

	shared bool
}

// Addr returns the addresses as a list with commas.
func (b *Broker) Addr() string { return strings.Join(b.Addrs, ",") }

// Fake runs an embedded broker until the test ends.
func Fake(t testing.TB, opts ...kfake.Opt) *Broker {
	t.Helper()
	defaults := []kfake.Opt{kfake.NumBrokers(1), kfake.BrokerConfigs(map[string]string{"log.retention.ms": "-1"})}
	fake, err := kfake.NewCluster(append(defaults, opts...)...)
	check(t, err)
	t.Cleanup(fake.Close)
	return &Broker{Addrs: fake.ListenAddrs(), Fake: fake}
}

var launchShared = sync.OnceValues(func() (*Cluster, error) {
	return Launch(Options{Settings: map[string]string{"broker.session.timeout.ms": "120000"}})
})

// Shared returns the Apache Kafka that tests share: the one in
// TIDEMARK_TEST_BROKERS, or else one that lives as long as the test binary.
func Shared(t testing.TB) *Broker {
	t.Helper()
	if addrs := os.Getenv("TIDEMARK_TEST_BROKERS"); addrs != "" {
		return &Broker{Addrs: strings.Split(addrs, ","), Apache: true, shared: true}
	}
	need.Java(t)
	c, err := launchShared()
	check(t, err)
	return &Broker{Addrs: c.Addrs, Apache: true, shared: true}
}

// Each runs test on an embedded broker and on the shared Apache Kafka, as the
// subtests "fake" and "apache".
func Each(t *testing.T, test func(t *testing.T, b *Broker)) {
	t.Run("fake", func(t *testing.T) { test(t, Fake(t)) })
	t.Run("apache", func(t *testing.T) { test(t, Shared(t)) })
}

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
