package forwarders

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/metrics"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
)

// State sums up a forwarder.
type State string

// The states, from the one that wins.
const (
	Paused     State = "paused"
	Stalled    State = "stalled"    // records are held
	Waiting    State = "waiting"    // for the target
	Connecting State = "connecting" // to Kafka, or to the target's health check
	Running    State = "running"
)

// Report describes a forwarder over all replicas. Counts start when those did.
type Report struct {
	Name            string          `json:"name"`
	State           State           `json:"state"`
	Pause           *Pause          `json:"pause,omitempty"`
	Group           string          `json:"group"`
	Target          string          `json:"target"` // scheme and host only: the rest may hold a secret
	Routes          []forward.Route `json:"routes"`
	Topics          []string        `json:"topics"`
	DeadLetterTopic string          `json:"deadLetterTopic,omitempty"`
	Replicas        int             `json:"replicas"`
	Partitions      int             `json:"partitions"`

	Rate         health.Rate  `json:"rate"`
	Lag          health.Count `json:"lag"`
	Delivered    int64        `json:"delivered"`
	Failures     int64        `json:"failures"`
	DeadLettered int64        `json:"deadLettered"`
	Waiting      int          `json:"waiting"`
	Held         int          `json:"held"`
	LastError    string       `json:"lastError,omitempty"`
	LastErrorAt  time.Time    `json:"lastErrorAt,omitzero"`

	// Locked says why the caller may not pause or resume the forwarder.
	Locked error `json:"-"`
}

// List reports on the cluster's forwarders of which the caller may read every
// topic, since a target's answer can quote any record.
func (s *Service) List(ctx context.Context, cluster *clusters.Cluster) ([]Report, error) {
	reports := []Report{}
	for _, f := range s.all {
		if f.cluster == cluster && f.check(ctx, auth.Read) == nil {
			report, err := s.report(ctx, f)
			if err != nil {
				return nil, err
			}
			reports = append(reports, report)
		}
	}
	return reports, nil
}

// Get reports on one of the forwarders of List.
func (s *Service) Get(ctx context.Context, cluster *clusters.Cluster, name string) (Report, error) {
	f, err := s.find(ctx, cluster, name)
	if err != nil {
		return Report{}, err
	}
	return s.report(ctx, f)
}

func (s *Service) find(ctx context.Context, cluster *clusters.Cluster, name string) (*running, error) {
	for _, f := range s.all {
		if f.cluster == cluster && f.name == name && f.check(ctx, auth.Read) == nil {
			return f, nil
		}
	}
	return nil, problem.New(problem.NotFound, "there is no forwarder named %q", name)
}

func (s *Service) report(ctx context.Context, f *running) (Report, error) {
	sum, replicas, err := s.total(ctx, f)
	if err != nil {
		return Report{}, err
	}
	target, _ := url.Parse(f.config.Target) // forward.New has checked it
	r := Report{
		Name: f.name, State: Running, Group: f.config.Group, Target: target.Scheme + "://" + target.Host, Topics: f.topics(),
		DeadLetterTopic: f.config.DeadLetterTopic, Replicas: replicas, Partitions: sum.Partitions,
		Rate: health.Rate(sum.Rate), Lag: health.Unknown, Delivered: sum.Handled, Failures: sum.Failures, DeadLettered: sum.DeadLettered,
		Waiting: sum.Waiting, Held: sum.Held, LastError: sum.LastError, LastErrorAt: sum.LastErrorAt, Locked: f.check(ctx, auth.Manage),
	}
	for _, route := range f.config.Routes {
		route.Path, _, _ = strings.Cut(route.Path, "?")
		r.Routes = append(r.Routes, route)
	}
	if group, ok := f.cluster.Health.Snapshot().Group(r.Group); ok {
		if group, ok = group.Only(f.Routes); ok {
			r.Lag = group.Lag
		}
	}
	switch r.Pause, err = s.pauseOf(ctx, f); {
	case r.Pause != nil:
		r.State = Paused
	case sum.Held > 0:
		r.State = Stalled
	case sum.Waiting > 0:
		r.State = Waiting
	case !sum.Ready:
		r.State = Connecting
	}
	return r, err
}

// topics returns the topics that the forwarder reads, as far as they were seen to exist.
func (f *running) topics() []string {
	topics := []string{}
	for _, topic := range f.cluster.Health.Snapshot().Topics {
		if !topic.Internal && f.Routes(topic.Name) {
			topics = append(topics, topic.Name)
		}
	}
	return topics
}

// check asks for a right on each of the forwarder's topics; on all topics, while it has none.
func (f *running) check(ctx context.Context, action auth.Action) error {
	topics := f.topics()
	if len(topics) == 0 {
		topics = []string{auth.All}
	}
	for _, topic := range topics {
		if err := auth.From(ctx).Check(action, f.cluster.Name, topic); err != nil {
			return err
		}
	}
	return nil
}

// Scrape adds this replica's share of the forwarders that the caller may see.
func (s *Service) Scrape(ctx context.Context, scrape *metrics.Scrape) {
	for _, f := range s.all {
		if f.check(ctx, auth.Read) != nil {
			continue
		}
		status, labels := f.Status(), []string{"cluster", f.cluster.Name, "forwarder", f.name}
		metrics.Add(scrape, "forwarder_delivered_total", "Records that the target accepted.", status.Handled, labels...)
		metrics.Add(scrape, "forwarder_failures_total", "Requests that failed.", status.Failures, labels...)
		metrics.Add(scrape, "forwarder_dead_letters_total", "Records written to the dead-letter topic.", status.DeadLettered, labels...)
		metrics.Add(scrape, "forwarder_held_records", "Records whose retries are used up and that have nowhere to go.", status.Held, labels...)
		metrics.Add(scrape, "forwarder_waiting_requests", "Requests that wait for an outage of the target to end.", status.Waiting, labels...)
		metrics.Add(scrape, "forwarder_paused", "1 while the forwarder is paused.", metrics.Bit(status.Paused), labels...)
	}
}
