package changes_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
	"github.com/tidemark-kafka/tidemark/internal/tables"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

const (
	retention = 30 * 24 * time.Hour
	compact   = "cleanup.policy=compact"
)

// console is one replica, working on one topic.
type console struct {
	*changes.Service
	t       *testing.T
	ctx     context.Context
	db      *store.DB
	broker  *kafka.Broker
	cluster *clusters.Cluster
	topic   string
}

type setup struct {
	db      *store.DB
	cache   int64
	topics  []config.Topic
	formats format.Config
}

func open(t *testing.T, b *kafka.Broker, topic string, adjust ...func(*setup)) *console {
	t.Helper()
	s := setup{cache: 1 << 30}
	for _, f := range adjust {
		f(&s)
	}
	if s.db == nil {
		s.db = storetest.SQLite(t)
	}
	cluster, err := clusters.Open(config.Cluster{Name: "default", Kafka: config.Kafka{Brokers: b.Addrs}, Topics: s.topics, Formats: s.formats})
	check(t, err)
	cluster.Tables = tables.NewPool(s.cache)
	t.Cleanup(cluster.Close)
	service, err := changes.Open(t.Context(), s.db, clusters.Set{cluster}, retention)
	check(t, err)
	return &console{service, t, auth.AsSystem(t.Context(), "test"), s.db, b, cluster, topic}
}

func on(db *store.DB) func(*setup) { return func(s *setup) { s.db = db } }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, kind problem.Kind, text string) {
	t.Helper()
	if err == nil || problem.Of(err).Kind != kind || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want a problem of kind %d that says %q", err, kind, text)
	}
}

func (c *console) try(req changes.Request, file string) (*changes.Change, error) {
	req.Topic = c.topic
	return c.PreviewFile(c.ctx, c.cluster, req, strings.NewReader(file), recordsfile.Options{})
}

func (c *console) preview(req changes.Request, file string) *changes.Change {
	c.t.Helper()
	change, err := c.try(req, file)
	check(c.t, err)
	return change
}

// run applies a change and expects it to end in that status.
func (c *console) run(change *changes.Change, how changes.OnConflict, want changes.Status) *changes.Change {
	c.t.Helper()
	_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{OnConflict: how, Confirm: c.topic})
	check(c.t, err)
	change, err = c.Wait(c.ctx, c.cluster, change.ID, 3*time.Minute)
	check(c.t, err)
	if change.Status != want {
		c.t.Fatalf("the change is %s (%s), want %s", change.Status, change.Error, want)
	}
	return change
}

func (c *console) apply(change *changes.Change) *changes.Change {
	c.t.Helper()
	return c.run(change, "", changes.Applied)
}

func (c *console) undo(change *changes.Change, how changes.OnConflict) *changes.Change {
	c.t.Helper()
	undo, err := c.Undo(c.ctx, c.cluster, change.ID, how)
	check(c.t, err)
	return undo
}

func (c *console) put(pairs ...string) {
	c.t.Helper()
	var records []*kgo.Record
	for pair := range slices.Chunk(pairs, 2) {
		records = append(records, kafka.Put(pair[0], pair[1]))
	}
	c.broker.Produce(c.t, c.topic, records...)
}

// copies describes every live record, as an independent client reads them.
func (c *console) copies() []string {
	live := map[string]string{}
	for _, r := range c.broker.Read(c.t, c.topic) {
		place := fmt.Sprintf("%q@%d", r.Key, r.Partition)
		if live[place] = fmt.Sprintf("%s=%q%q", place, r.Value, r.Headers); r.Value == nil {
			delete(live, place)
		}
	}
	var all []string
	for _, text := range live {
		all = append(all, text)
	}
	slices.Sort(all)
	return all
}

func (c *console) state() map[string]string { return c.broker.State(c.t, c.topic) }

func (c *console) logged() int { return len(c.broker.Read(c.t, c.topic)) }

// rows lists a diff as "kind key".
func (c *console) rows(change *changes.Change, show string) (rows []string) {
	c.t.Helper()
	for q := (changes.DiffQuery{Show: show, Limit: 3}); ; {
		page, err := c.Diff(c.ctx, c.cluster, change, q)
		check(c.t, err)
		for _, row := range page.Rows {
			rows = append(rows, row.Kind.String()+" "+row.Key.String())
		}
		if q.After = page.Next; page.Next == 0 {
			return rows
		}
	}
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want) {
		t.Fatalf("%s:\n got %+.2000v\nwant %+.2000v", what, got, want)
	}
}

// numbered makes a file, and the state that it stands for, of n keys.
func numbered(n int, value string) (string, map[string]string) {
	var file strings.Builder
	state := map[string]string{}
	for i := range n {
		key := fmt.Sprintf("k%05d", i)
		state[key] = fmt.Sprintf(`{"v":%s,"i":%d}`, value, i)
		fmt.Fprintf(&file, "%s,%s\n", key, state[key])
	}
	return file.String(), state
}
