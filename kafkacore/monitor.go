package kafkacore

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// Status sums up a cluster's health.
type Status string

// The states of a cluster.
const (
	StatusUp       Status = "up"
	StatusDegraded Status = "degraded" // a broker is lost or silent, or a partition lacks its leader or a replica
	StatusDown     Status = "down"     // no broker answers
)

// Health is what one probe found.
type Health struct {
	Status Status
	Reason string // why the status is not up; it names no topic
	// Metadata is nil while the cluster is down. Its Brokers are those that
	// answered, and bulk calls given its Topics do not wait for the others.
	Metadata *Metadata
	// Silent brokers did not answer, though the cluster counts them as alive.
	Silent []Broker
	// Lost brokers hold replicas and have left the cluster.
	Lost []int32
}

// Offline reports whether the partition has no leader.
func (p Partition) Offline() bool { return p.Leader < 0 }

// UnderReplicated reports whether a replica is out of sync with the leader.
func (p Partition) UnderReplicated() bool { return !p.Offline() && len(p.InSync) < len(p.Replicas) }

// Probe reads the cluster's metadata and checks that each broker answers
// within timeout, since the cluster takes a while to notice a frozen one.
func (c *Cluster) Probe(ctx context.Context, timeout time.Duration) Health {
	first, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	meta, err := c.Metadata(first)
	if err != nil {
		return Health{Status: StatusDown, Reason: err.Error()}
	}
	second, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, errs := askEach(meta.Brokers, func(b Broker) (*sarama.MetadataResponse, error) {
		request := sarama.NewMetadataRequest(c.sarama.Version, nil)
		request.Topics = []string{}
		return call(second, c, b.Addr, (*sarama.Broker).GetMetadata, request)
	})

	health := Health{Status: StatusUp, Metadata: meta}
	listed := meta.Brokers
	meta.Brokers = nil
	answered := map[int32]bool{}
	var faults []string
	for i, b := range listed {
		if answered[b.ID] = errs[i] == nil; answered[b.ID] {
			meta.Brokers = append(meta.Brokers, b)
		} else {
			health.Silent = append(health.Silent, b)
			faults = append(faults, fmt.Sprintf("broker %d at %s does not answer", b.ID, b.Addr))
		}
	}
	if len(meta.Brokers) == 0 {
		return Health{Status: StatusDown, Reason: cmp.Or(strings.Join(faults, "; "), "the cluster lists no brokers")}
	}
	if faults = append(faults, health.inspectPartitions(answered)...); len(faults) > 0 {
		health.Status, health.Reason = StatusDegraded, strings.Join(faults, "; ")
	}
	if ctx.Err() == nil {
		c.lastProbe.Store(&probeResult{health.Silent, health.Lost, time.Now()})
	}
	return health
}

type probeResult struct {
	silent []Broker
	lost   []int32
	time   time.Time
}

// patience is how long a partition's leader is worth waiting for. It is short
// if a recent probe found that leader, or the want of one, to be no passing thing.
func (c *Cluster) patience(p Partition) time.Duration {
	probe := c.lastProbe.Load()
	if probe != nil && time.Since(probe.time) < 4*askTimeout &&
		(p.Offline() && len(probe.lost) > 0 || slices.ContainsFunc(probe.silent, func(b Broker) bool { return b.ID == p.Leader })) {
		return time.Second
	}
	return askTimeout
}

// inspectPartitions finds the lost brokers, and forgets the address of leaders that did not answer.
func (h *Health) inspectPartitions(answered map[int32]bool) (faults []string) {
	var offline, underReplicated bool
	lost := map[int32]bool{}
	for _, t := range h.Metadata.Topics {
		for i, p := range t.Partitions {
			offline, underReplicated = offline || p.Offline(), underReplicated || p.UnderReplicated()
			if !answered[p.Leader] {
				t.Partitions[i].addr = ""
			}
			for _, id := range p.Replicas {
				if _, listed := answered[id]; !listed {
					lost[id] = true
				}
			}
		}
	}
	h.Lost = slices.Sorted(maps.Keys(lost))
	for _, id := range h.Lost {
		faults = append(faults, fmt.Sprintf("broker %d has left the cluster", id))
	}
	if offline {
		faults = append(faults, "partitions are offline")
	}
	if underReplicated {
		faults = append(faults, "partitions are under-replicated")
	}
	return faults
}

// askEach calls f for all brokers at once. The results follow their order.
func askEach[R any](brokers []Broker, f func(Broker) (R, error)) ([]R, []error) {
	results, errs := make([]R, len(brokers)), make([]error, len(brokers))
	var wg sync.WaitGroup
	for i, b := range brokers {
		wg.Go(func() { results[i], errs[i] = f(b) })
	}
	wg.Wait()
	return results, errs
}

// MonitorOptions paces a monitor. The zero value is ready to use.
type MonitorOptions struct {
	Interval time.Duration // between probes; 5 s by default
	Timeout  time.Duration // for a broker to answer; 5 s by default
}

// Monitor yields the cluster's first state and then each change of status. It
// ends when ctx does or the cluster is closed.
func (c *Cluster) Monitor(ctx context.Context, opts MonitorOptions) iter.Seq[Health] {
	return func(yield func(Health) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.life, cancel)()
		for last := Status(""); ; {
			health := c.Probe(ctx, cmp.Or(opts.Timeout, askTimeout))
			if ctx.Err() != nil || c.life.Err() != nil || health.Status != last && !yield(health) {
				return
			}
			last = health.Status
			sleep(ctx, cmp.Or(opts.Interval, 5*time.Second))
		}
	}
}

// CancelWhenDown returns a context that ends when the cluster is found down,
// at the first probe too. Its [context.Cause] then matches ErrUnavailable.
func (c *Cluster) CancelWhenDown(parent context.Context, opts MonitorOptions) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	c.spawn(func() {
		for health := range c.Monitor(ctx, opts) {
			if health.Status == StatusDown {
				cancel(fmt.Errorf("%w: the cluster is down: %s", ErrUnavailable, strings.TrimPrefix(health.Reason, ErrUnavailable.Error()+": ")))
			}
		}
	})
	return ctx, func() { cancel(nil) }
}
