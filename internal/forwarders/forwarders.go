// Package forwarders runs the HTTP forwarders of the configuration, and keeps
// their pauses and figures in the store, where all replicas see them.
package forwarders

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
)

const (
	// syncInterval is how often a replica reports its figures and looks for pauses.
	syncInterval = 2 * time.Second
	// restartDelay follows a start that Kafka refused, for want of a right, say.
	restartDelay = 30 * time.Second
)

// Service holds the forwarders of all clusters.
type Service struct {
	db      *store.DB
	audit   *audit.Log
	replica string
	all     []*running
}

// running is this replica's share of one forwarder.
type running struct {
	*forward.Forwarder
	name    string
	config  forward.Config
	cluster *clusters.Cluster

	mu       sync.Mutex // also keeps a pause from being overtaken by an older look at the store
	meter    meter
	sent     share
	lastSent time.Time
}

var validName = regexp.MustCompile(`^\w[\w.-]{0,62}$`)

// build makes a cluster's forwarders, in the order of its settings.
func build(kafka *kafkacore.Cluster, settings config.Cluster) ([]*forward.Forwarder, error) {
	var all []*forward.Forwarder
	names, groups := map[string]bool{}, map[string]bool{}
	for _, entry := range settings.Forwarders {
		group := entry.Config().Group
		f, err := forward.New(kafka, entry.Config())
		switch {
		case !validName.MatchString(entry.Name):
			err = errors.New("it needs a name of letters, digits and . _ -")
		case names[entry.Name]:
			err = errors.New("another has the same name")
		case groups[group]:
			err = fmt.Errorf("another has the group %q, and each would get only a part of the records", group)
		case settings.ReadOnly:
			err = errors.New("the cluster is read-only, and a forwarder writes offsets and dead letters")
		}
		if err != nil {
			return nil, fmt.Errorf("cluster %s, forwarder %q: %w", settings.Name, entry.Name, err)
		}
		all, names[entry.Name], groups[group] = append(all, f), true, true
	}
	return all, nil
}

// Open checks the forwarders' settings and restores their pauses. Call Run next.
func Open(ctx context.Context, db *store.DB, set clusters.Set) (*Service, error) {
	s := &Service{db: db, audit: audit.New(db), replica: rand.Text()}
	for _, cluster := range set {
		built, err := build(cluster.Kafka, cluster.Settings)
		if err != nil {
			return nil, err
		}
		for i, entry := range cluster.Settings.Forwarders {
			f := &running{Forwarder: built[i], name: entry.Name, config: entry.Config(), cluster: cluster}
			if err := s.obey(ctx, f); err != nil {
				return nil, err
			}
			s.all = append(s.all, f)
		}
	}
	return s, nil
}

// Run forwards until ctx ends, and then waits for the requests in flight.
func (s *Service) Run(ctx context.Context) error {
	var work sync.WaitGroup
	for _, f := range s.all {
		// A forwarder that cannot start shows why on its page, and must not take the console down.
		work.Go(func() { repeat(ctx, restartDelay, f.name, func() error { return f.Run(ctx) }) })
		work.Go(func() {
			repeat(ctx, syncInterval, f.name, func() error { return errors.Join(s.obey(ctx, f), s.publish(ctx, f)) })
		})
	}
	work.Wait()
	return nil
}

func repeat(ctx context.Context, pause time.Duration, name string, step func() error) {
	for failing := false; ctx.Err() == nil; {
		err := step()
		if err != nil && !failing && ctx.Err() == nil {
			slog.Error("a forwarder is in trouble", "forwarder", name, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// Pause says who paused a forwarder.
type Pause struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// pauseOf returns nil for a forwarder that is not paused.
func (s *Service) pauseOf(ctx context.Context, f *running) (*Pause, error) {
	found, err := store.All(ctx, s.db, func(p *Pause) []any { return []any{&p.By, store.Time(&p.At)} },
		`SELECT author, paused_at FROM forwarder_pauses WHERE cluster = $1 AND forwarder = $2`, f.cluster.Name, f.name)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// obey pauses or resumes this replica's share, as the store says.
func (s *Service) obey(ctx context.Context, f *running) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	pause, err := s.pauseOf(ctx, f)
	if pause != nil {
		f.Pause()
	} else if err == nil {
		f.Resume()
	}
	return err
}

// SetPaused pauses or resumes a forwarder: here at once, and on other replicas
// within a few seconds. The caller must be allowed to manage all its topics.
func (s *Service) SetPaused(ctx context.Context, cluster *clusters.Cluster, name string, paused bool) error {
	f, err := s.find(ctx, cluster, name)
	if err != nil {
		return err
	}
	action := "forwarder.resume"
	if paused {
		action = "forwarder.pause"
	}
	if err = f.check(ctx, auth.Manage); err == nil {
		err = s.storePause(ctx, f, paused)
	}
	if err == nil {
		err = s.obey(ctx, f)
	}
	topics := f.topics()
	if len(topics) == 0 {
		topics = []string{""}
	}
	for _, topic := range topics {
		s.audit.Record(ctx, audit.Entry{Action: action, Cluster: cluster.Name, Topic: topic, Detail: "forwarder " + name, Err: err})
	}
	return err
}

func (s *Service) storePause(ctx context.Context, f *running, paused bool) (err error) {
	if paused {
		_, err = s.db.ExecContext(ctx, `INSERT INTO forwarder_pauses (cluster, forwarder, author, paused_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			f.cluster.Name, f.name, auth.From(ctx).Actor(), time.Now().UnixMilli())
	} else {
		_, err = s.db.ExecContext(ctx, `DELETE FROM forwarder_pauses WHERE cluster = $1 AND forwarder = $2`, f.cluster.Name, f.name)
	}
	return err
}
