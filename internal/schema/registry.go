package schema

import (
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tidemark-kafka/tidemark/internal/problem"
)

const (
	// freshFor is how long a failure, or a subject's latest version, is believed.
	freshFor = 5 * time.Second
	// maxMisses is how many ids of one topic may fail in that time. Binary data
	// that only looks framed would otherwise cost a request a record.
	maxMisses = 16
)

var errManyMisses = errors.New("its schema id was not looked up, since many others in this topic are unknown")

// Registry remembers what a schema registry has said. It is safe for concurrent use.
//
// A caller waits for the registry only while it is thought to be up. From the
// first failure on, callers get that failure at once, and the registry is tried
// again in the background.
type Registry struct {
	client   *client
	flights  singleflight.Group
	schemas  sync.Map // id → *Schema, for good: an id never changes its meaning
	subjects sync.Map // subject → latest
	outage   atomic.Pointer[outage]

	mu       sync.Mutex
	misses   map[string]map[int32]error // by topic and id
	missedAt time.Time
}

type outage struct {
	err     error
	triedAt time.Time
}

type latest struct {
	id      int32
	err     error
	askedAt time.Time
}

// NewRegistry checks the settings and contacts nothing.
func NewRegistry(config RegistryConfig) (*Registry, error) {
	client, err := newClient(config)
	return &Registry{client: client}, err
}

// Close drops idle connections.
func (r *Registry) Close() { r.client.http.CloseIdleConnections() }

// ByID returns the schema that a record of the topic names.
func (r *Registry) ByID(topic string, id int32) (*Schema, error) {
	if known, ok := r.schemas.Load(id); ok {
		return known.(*Schema), nil
	}
	if err := r.missed(topic, id, nil); err != nil {
		return nil, err
	}
	err := r.ask("id "+strconv.Itoa(int(id)), func() error {
		schema, err := r.client.schema(id)
		if err == nil {
			r.schemas.Store(id, schema)
		}
		return err
	})
	if err == nil {
		return r.ByID(topic, id)
	}
	if r.outage.Load() == nil {
		return nil, r.missed(topic, id, err)
	}
	return nil, err
}

// missed notes a failure, if given one, and returns why the id is not worth asking for.
func (r *Registry) missed(topic string, id int32, failure error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.missedAt) > freshFor {
		r.misses, r.missedAt = map[string]map[int32]error{}, time.Now()
	}
	if failure != nil {
		if r.misses[topic] == nil {
			r.misses[topic] = map[int32]error{}
		}
		r.misses[topic][id] = failure
	}
	if misses := r.misses[topic]; misses[id] != nil || len(misses) < maxMisses {
		return misses[id]
	}
	return errManyMisses
}

// Latest returns a subject's newest schema, or ErrNotRegistered. While the
// registry is unavailable, its last answer stands.
func (r *Registry) Latest(subject string) (*Schema, error) {
	known, ok := r.subjects.Load(subject)
	if !ok || time.Since(known.(latest).askedAt) > freshFor {
		err := r.ask("subject "+subject, func() error {
			doc, err := r.client.version(subject, "latest")
			if !isOutage(err) {
				r.subjects.Store(subject, latest{doc.ID, err, time.Now()})
			}
			return err
		})
		if known, ok = r.subjects.Load(subject); !ok {
			return nil, err
		}
	}
	if err := known.(latest).err; err != nil {
		return nil, err
	}
	return r.ByID(subject, known.(latest).id)
}

// ask makes one request for all who want the same thing, unless there is an outage.
func (r *Registry) ask(what string, request func() error) error {
	try := func() (any, error) {
		err := request()
		if !isOutage(err) {
			r.outage.Store(nil)
		} else if r.outage.Swap(&outage{err, time.Now()}) == nil {
			slog.Warn("records with unseen schemas show as raw bytes", "error", err)
		}
		return nil, err
	}
	down := r.outage.Load()
	if down == nil || time.Since(down.triedAt) > 3*freshFor { // nobody has asked since, so it may long be over
		_, err, _ := r.flights.Do(what, try)
		return err
	}
	if time.Since(down.triedAt) > freshFor && r.outage.CompareAndSwap(down, &outage{down.err, time.Now()}) {
		r.flights.DoChan(what, try)
	}
	return down.err
}

func isOutage(err error) bool { return err != nil && problem.Of(err).Kind == problem.Unavailable }
