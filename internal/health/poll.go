package health

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const (
	// probeTimeout is how long a broker may take to answer before it counts as silent.
	probeTimeout = 4 * time.Second
	// The controller and the policies seldom change, and cost more to read.
	slowInterval = 30 * time.Second
)

// poller gathers snapshots, and holds what it does not read every time.
type poller struct {
	kafka *kafkacore.Cluster

	slowAt        time.Time
	controller    int32
	controllerErr error
	policies      map[string]kafkacore.Policy
	policiesErr   error
}

// findings is what the brokers said in one poll.
type findings struct {
	kafkacore.Health
	starts, ends []kafkacore.Offsets // in the order of Metadata.Topics
	storage      kafkacore.Storage
	groups       []kafkacore.Group

	offsetsErr, storageErr, groupsErr error
}

// poll builds the snapshot that follows last. Only a poll that is due extends
// the trends, so that they keep an even pace.
func (p *poller) poll(ctx context.Context, last *Snapshot, due, thorough bool) *Snapshot {
	start := time.Now()
	found := findings{Health: p.kafka.Probe(ctx, probeTimeout)}
	down := found.Status == kafkacore.StatusDown
	if !down {
		p.gather(ctx, &found, thorough || found.Reason != last.Reason || hasNewTopics(found.Metadata, last))
	}

	next := *last
	next.Time, next.Status, next.Reason = time.Now(), found.Status, found.Reason
	next.took = next.Time.Sub(start)
	if next.Status != last.Status {
		next.Since = next.Time
	}
	step := step{due: due}
	n := len(last.samples)
	if n > 0 {
		step.elapsed = next.Time.Sub(last.samples[n-1].time)
		// After a slow poll the next is due at once, too soon for a rate.
		step.due = due && step.elapsed >= Interval/2
	}
	if step.due {
		next.samples = append(last.samples[max(0, n+1-historyLength):], sample{next.Time, down, n == 0 || last.samples[n-1].down})
	}
	if down {
		next.blackOut(step)
		return &next
	}

	next.ClusterID, next.Controller = found.Metadata.ClusterID, Count(p.controller)
	next.Topics, next.Faults = found.topics(last, p.policies, step)
	next.Brokers = found.brokers(last)
	next.Groups = next.groups(found, last, step)
	next.Gaps = nil
	next.noteGap("controller", p.controllerErr)
	next.noteGap("disk use and sizes", found.storageErr)
	next.noteGap("offsets", found.offsetsErr)
	next.noteGap("topic policies", p.policiesErr)
	next.noteGap(GroupsGap, found.groupsErr)
	return &next
}

// step is the distance from the last sample to this poll.
type step struct {
	due     bool
	elapsed time.Duration
}

func hasNewTopics(meta *kafkacore.Metadata, last *Snapshot) bool {
	return slices.ContainsFunc(meta.Topics, func(layout kafkacore.Topic) bool {
		known, _ := last.Topic(layout.Name)
		return !known.describes(layout)
	})
}

func (p *poller) gather(ctx context.Context, found *findings, thorough bool) {
	meta := found.Metadata
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { found.storage, found.storageErr = p.kafka.Storage(ctx, meta.Brokers) })
	wg.Go(func() { found.starts, _ = p.kafka.ListOffsets(ctx, meta.Topics, kafkacore.LogStart) })
	wg.Go(func() {
		// Commits come before ends, or a group could seem to be past the end.
		found.groups, found.groupsErr = p.kafka.Groups(ctx, meta.Brokers)
		found.ends, found.offsetsErr = p.kafka.ListOffsets(ctx, meta.Topics, kafkacore.HighWatermark)
		if len(found.Silent) > 0 {
			found.groupsErr = kafkacore.ErrUnavailable
		}
	})
	unanswered := errors.Is(p.controllerErr, kafkacore.ErrUnavailable) || errors.Is(p.policiesErr, kafkacore.ErrUnavailable)
	if !thorough && !unanswered && time.Since(p.slowAt) < slowInterval {
		return
	}
	p.slowAt = time.Now()
	wg.Go(func() {
		// Without a quorum nobody answers, and that is when the rest is most wanted.
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		p.controller, p.controllerErr = p.kafka.ActiveController(brief, meta)
	})
	wg.Go(func() {
		names := make([]string, len(meta.Topics))
		for i, t := range meta.Topics {
			names[i] = t.Name
		}
		policies, err := p.kafka.Policies(ctx, names, kafkacore.CleanupPolicy, kafkacore.RetentionMs, "min.insync.replicas")
		if p.policiesErr = err; errors.Is(err, kafkacore.ErrUnavailable) && p.policies != nil {
			maps.Copy(p.policies, policies)
		} else {
			p.policies = policies
		}
	})
}

// noteGap leaves out the error's own text, which may name a topic that the viewer may not see.
func (s *Snapshot) noteGap(what string, err error) {
	switch {
	case errors.Is(err, kafkacore.ErrDenied):
		s.Gaps = append(s.Gaps, Gap{what, "Kafka denies this to Tidemark's user"})
	case err != nil:
		s.Gaps = append(s.Gaps, Gap{what, "Kafka did not answer"})
	}
}

// blackOut keeps the names that were last seen and forgets what moves.
func (s *Snapshot) blackOut(step step) {
	s.Controller, s.Faults, s.Gaps = Unknown, nil, nil
	s.Brokers, s.Topics, s.Groups = slices.Clone(s.Brokers), slices.Clone(s.Topics), slices.Clone(s.Groups)
	for i := range s.Brokers {
		b := &s.Brokers[i]
		b.State, b.DiskUsed, b.DiskTotal, b.DiskFree = BrokerSilent, Unknown, Unknown, Unknown
	}
	for i := range s.Topics {
		t := &s.Topics[i]
		t.Rate, t.Fault, t.Partial, t.starts, t.ends, t.sampled = Unknown, "", true, nil, nil, nil
		if step.due {
			t.Trend = t.Trend.extend(0, historyLength)
		}
	}
	for i, g := range s.Groups {
		s.Groups[i] = s.measure(g.outOfReach(), g, step.due)
	}
}

func (f *findings) brokers(last *Snapshot) []Broker {
	brokers := map[int32]*Broker{}
	add := func(b kafkacore.Broker, state BrokerState) {
		broker := &Broker{ID: b.ID, Address: b.Addr, Rack: b.Rack, State: state, DiskUsed: Unknown, DiskTotal: Unknown, DiskFree: Unknown}
		broker.addDisks(f.storage.Disks[b.ID])
		brokers[b.ID] = broker
	}
	for _, b := range f.Metadata.Brokers {
		add(b, BrokerUp)
	}
	for _, b := range f.Silent {
		add(b, BrokerSilent)
	}
	for _, id := range f.Lost {
		lost := kafkacore.Broker{ID: id}
		if i := slices.IndexFunc(last.Brokers, func(b Broker) bool { return b.ID == id }); i >= 0 {
			lost.Addr, lost.Rack = last.Brokers[i].Address, last.Brokers[i].Rack
		}
		add(lost, BrokerLost)
	}
	for _, t := range f.Metadata.Topics {
		for _, p := range t.Partitions {
			for _, id := range p.Replicas {
				if brokers[id].Replicas++; id == p.Leader {
					brokers[id].Leaders++
				}
			}
		}
	}
	list := make([]Broker, 0, len(brokers))
	for _, b := range brokers {
		list = append(list, *b)
	}
	slices.SortFunc(list, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

func (b *Broker) addDisks(disks []kafkacore.Disk) {
	for _, disk := range disks {
		b.DiskUsed = plus(b.DiskUsed, Count(disk.Used))
		if disk.Total > 0 {
			b.DiskTotal, b.DiskFree = plus(b.DiskTotal, Count(disk.Total)), plus(b.DiskFree, Count(disk.Free))
		}
		if disk.Failed {
			b.FailedDisks = append(b.FailedDisks, disk.Path)
		}
	}
}
