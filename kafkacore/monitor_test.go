package kafkacore_test

import (
	"context"
	"crypto/tls"
	"errors"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

var quickMonitor = kafkacore.MonitorOptions{Interval: 10 * time.Millisecond, Timeout: time.Second}

func monitored(t *testing.T, addrs ...string) *kafkacore.Cluster {
	c, err := kafkacore.Connect(kafkacore.Config{Brokers: addrs})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestMonitorReportsEachChange(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t, kfake.NumBrokers(2))
	var frozen atomic.Bool
	b.Fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		return nil, nil, frozen.Load() && b.Fake.CurrentNode() == 1 // handled, and never answered
	})
	c := monitored(t, b.Addrs...)
	next, stop := iter.Pull(c.Monitor(t.Context(), quickMonitor))
	defer stop()
	expect := func(want kafkacore.Status) kafkacore.Health {
		t.Helper()
		health, _ := next()
		if health.Status != want {
			t.Fatalf("status %q (%s), want %q", health.Status, health.Reason, want)
		}
		return health
	}

	expect(kafkacore.StatusUp)
	frozen.Store(true)
	if health := expect(kafkacore.StatusDegraded); len(health.Silent) != 1 || len(health.Metadata.Brokers) != 1 || !strings.Contains(health.Reason, "broker 1 ") {
		t.Errorf("with broker 1 frozen: %+v", health)
	}
	frozen.Store(false)
	expect(kafkacore.StatusUp)
	b.Fake.Close()
	expect(kafkacore.StatusDown)
	c.Close()
	if health, more := next(); more {
		t.Errorf("after Close: %+v", health)
	}
}

func TestCancelWhenDown(t *testing.T) {
	t.Parallel()
	b := kafka.Fake(t)
	c := monitored(t, b.Addrs...)
	ctx, cancel := c.CancelWhenDown(t.Context(), quickMonitor)
	defer cancel()
	if c.Probe(ctx, time.Minute).Status != kafkacore.StatusUp || ctx.Err() != nil {
		t.Fatal("cancelled while Kafka was up:", context.Cause(ctx))
	}
	b.Fake.Close()
	<-ctx.Done()
	if cause := context.Cause(ctx); !errors.Is(cause, kafkacore.ErrUnavailable) {
		t.Error("cause:", cause)
	}
}

func TestControllerAndStorage(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		topic := b.Topic(t, 2)
		b.ProduceTo(t, topic, 1, kafka.Put("k", "v"))
		c := monitored(t, b.Addrs...)
		meta, err := c.Metadata(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		// With one broker, the metadata cannot be wrong about the controller.
		if id, err := c.ActiveController(t.Context(), meta); err != nil || id != meta.Controller {
			t.Errorf("controller %d, %v; want %d", id, err, meta.Controller)
		}
		storage, err := c.Storage(t.Context(), meta.Brokers)
		sizes := storage.Sizes[topic]
		if err != nil || sizes[0] != 0 || sizes[1] == 0 || storage.Disks[meta.Brokers[0].ID][0].Used < sizes[1] {
			t.Errorf("sizes %v, disks %v, %v", sizes, storage.Disks, err)
		}
	})
}

func TestControllerOverTLS(t *testing.T) {
	t.Parallel()
	site := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	defer site.Close()
	b := kafka.Fake(t, kfake.TLS(&tls.Config{Certificates: site.TLS.Certificates}))
	c, err := kafkacore.Connect(kafkacore.Config{Brokers: b.Addrs, TLS: site.Client().Transport.(*http.Transport).TLSClientConfig})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	meta, err := c.Metadata(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if id, err := c.ActiveController(t.Context(), meta); err != nil || id != meta.Controller {
		t.Errorf("controller %d, %v; want %d", id, err, meta.Controller)
	}
}
