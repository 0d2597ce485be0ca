package changes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"strings"
	"time"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// MaxRecords bounds one change.
const MaxRecords = 20_000_000

// keylessRun is how many records without a key go to one partition before the next is taken.
const keylessRun = 1000

// Request describes a change to preview.
type Request struct {
	Topic string
	// Title names the change in lists, such as "Restore EUR/USD". It must hold no value.
	Title string
	// Mode is Merge if empty. A merge into a topic that is too large for the
	// cache becomes an append.
	Mode   Mode
	Atomic bool
	// KeepHeaders leaves each key the headers that it has.
	KeepHeaders bool
	// Guarded asks for the topic's name before any key is deleted, as Replace always does.
	Guarded bool

	file  bool // a plain log is appended to, and unchanged keys are renewed
	exact bool // see rules
}

// Preview makes a change of records and writes nothing to Kafka.
//
// Keys and values are the bytes to store, and need to stay valid only until the
// next record. Partition says where to put a key that the topic does not hold:
// usually kafkacore.AnyPartition. Only an append takes records without a key.
func (s *Service) Preview(ctx context.Context, cluster *clusters.Cluster, req Request, records iter.Seq2[kafkacore.Record, error]) (*Change, error) {
	return s.preview(ctx, cluster, req, func(d *draft) error {
		for record, err := range records {
			if err == nil {
				err = d.put(&record)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Records is a source of the records that are given.
func Records(records ...kafkacore.Record) iter.Seq2[kafkacore.Record, error] {
	return func(yield func(kafkacore.Record, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// draft is a change whose journal is being written.
type draft struct {
	*Change
	cluster *clusters.Cluster
	lens    *lens
	limits  kafkacore.RecordLimits
	state   *state // nil in an append
	out     *journalWriter
	entry   entry

	// latest holds the number of each key's last entry. It is nil where every record counts.
	latest     map[xxh3.Uint128]uint32
	superseded int
	keysByText map[xxh3.Uint128][]byte // built if storedKey needs it
}

func (s *Service) preview(ctx context.Context, cluster *clusters.Cluster, req Request, fill func(*draft) error) (*Change, error) {
	d, err := newDraft(ctx, cluster, req)
	if err != nil {
		return nil, err
	}
	if d.state != nil {
		defer d.state.release()
	}
	d.out = s.newJournal(ctx)
	defer d.out.close()
	if err := fill(d); err != nil {
		return nil, err
	}
	if d.Mode == Replace {
		if err := d.deleteTheRest(); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(d.state.intact(), d.out.finish(d.Change)); err != nil {
		return nil, err
	}
	if d.superseded > 0 {
		var number uint32
		err := s.rewrite(ctx, d.Change, func(e *entry) bool {
			number++
			last, named := d.latest[xxh3.Hash128(e.key)]
			return !named || last == number-1
		})
		if err != nil {
			return nil, err
		}
	}
	return d.Change, s.insert(ctx, d.Change)
}

func newDraft(ctx context.Context, cluster *clusters.Cluster, req Request) (*draft, error) {
	mode := cmp.Or(req.Mode, Merge)
	if mode != Merge && mode != Replace && mode != Append {
		return nil, problem.New(problem.Invalid, "mode is merge, replace or append, not %q", mode)
	}
	if err := auth.From(ctx).Check(auth.Write, cluster.Name, req.Topic); err != nil {
		return nil, err
	}
	topic, err := cluster.Kafka.Topic(ctx, req.Topic)
	if err != nil {
		return nil, err
	}
	policy, err := cluster.Kafka.Policy(ctx, req.Topic)
	if err != nil {
		return nil, err
	}
	d := &draft{cluster: cluster, limits: policy.RecordLimits(), lens: newLens(ctx, cluster, req.Topic), Change: &Change{
		ID: rand.Text()[:16], Cluster: cluster.Name, Topic: req.Topic, Status: Previewed, Title: printable(req.Title),
		Mode: mode, Atomic: req.Atomic, Author: auth.From(ctx).Actor(), CreatedAt: now(),
		version: journalVersion,
		ledger: ledger{
			TopicID: topicID(topic), Partitions: len(topic.Partitions), Guarded: req.Guarded || mode == Replace,
			Rules: rules{KeepHeaders: req.KeepHeaders, Renew: req.file && policy.Expires(), Exact: req.exact},
		},
	}}
	switch {
	case mode == Append:
		d.NoDiff = "the records are appended as they are"
	case req.file && !policy.Compacts():
		d.NoDiff = "the topic is a plain log, not compacted"
	default:
		d.latest = map[xxh3.Uint128]uint32{}
		d.state, err = openState(ctx, cluster, req.Topic)
		if !errors.Is(err, kafkacore.ErrTooLarge) || req.exact {
			return d, err
		}
		d.NoDiff = "the topic is too large for the cache"
	}
	if mode == Replace {
		return nil, problem.New(problem.Unprocessable, "there is no state to replace: %s. Use mode merge, which appends", d.NoDiff)
	}
	d.Mode = Append
	return d, nil
}

// current returns a key's live copies; in an append, none.
func (d *draft) current(key []byte) []kafkacore.Record {
	if d.state == nil {
		return nil
	}
	return d.state.Copies(key)
}

func (d *draft) put(r *kafkacore.Record) error {
	current := d.current(r.Key)
	if err := d.check(r, current); err != nil {
		return err
	}
	return d.add(r, current)
}

// check says why the topic cannot take a record.
func (d *draft) check(r *kafkacore.Record, current []kafkacore.Record) error {
	switch {
	case r.Key == nil && d.latest != nil:
		return problem.New(problem.Unprocessable, "a record without a key cannot be a part of the topic's state")
	case int(r.Partition) >= d.ledger.Partitions:
		return problem.New(problem.Unprocessable, "%s has no partition %d", d.Topic, r.Partition)
	}
	written := *r
	if d.ledger.Rules.KeepHeaders && len(current) > 0 && !r.Deleted() {
		written.Headers = current[0].Headers
	}
	return d.limits.Check(&written)
}

func (d *draft) add(r *kafkacore.Record, current []kafkacore.Record) error {
	number := len(d.out.index)
	if number == MaxRecords {
		return problem.New(problem.TooLarge, "a change holds at most %d records: split it", MaxRecords)
	}
	to := kafkacore.Record{Partition: r.Partition, Value: r.Value, Headers: r.Headers}
	switch {
	case to.Partition != kafkacore.AnyPartition || len(current) > 0:
	case r.Key != nil:
		to.Partition = d.cluster.Producer.PartitionFor(d.Topic, r.Key, d.ledger.Partitions)
	default:
		to.Partition = int32((int(keyHash([]byte(d.ID))>>1) + number/keylessRun) % d.ledger.Partitions)
	}
	e := &d.entry
	*e = entry{key: r.Key, kind: Added, after: append(e.after[:0], to)}
	if d.latest != nil {
		known := len(d.latest)
		if d.latest[xxh3.Hash128(r.Key)] = uint32(number); len(d.latest) == known {
			e.flags = repeated
			d.superseded++
		}
	}
	if d.state != nil {
		d.lens.plan(d.ledger.Rules, e, current)
	}
	return d.out.add(e)
}

func (d *draft) deleteTheRest() error {
	for e := range d.state.deletions(func(key xxh3.Uint128) bool { _, named := d.latest[key]; return named }) {
		if err := d.out.add(e); err != nil {
			return err
		}
	}
	return nil
}

// deletions yields an entry that deletes each live key that is not to be kept.
func (st *state) deletions(keep func(xxh3.Uint128) bool) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for record := range st.Range(kafkacore.KeyRange{}) {
			if keep(xxh3.Hash128(record.Key)) {
				continue
			}
			e := entry{key: record.Key, after: []kafkacore.Record{{Partition: record.Partition}}}
			if (rules{}).plan(&e, st.Copies(record.Key)); !yield(&e) {
				return
			}
		}
	}
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// printable makes a name from outside short and fit for any store.
func printable(name string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, name))
	if len(runes) > 250 {
		return string(runes[:250]) + "…"
	}
	return string(runes)
}
