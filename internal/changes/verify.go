package changes

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// verify learns where an apply's records went, and which writes of others they overwrote.
func (j *job) verify(ctx context.Context) error {
	from := j.ledger.From
	end, err := j.cluster.Kafka.Offsets(ctx, j.Topic, kafkacore.HighWatermark)
	if err != nil {
		return err
	}
	if from.Until(end) == j.acked.Load() { // the log holds nothing but our records
		var spans []span
		for p := range end {
			if end[p] > from.At(p) {
				spans = append(spans, span{int32(p), from.At(p), end[p] - 1})
			}
		}
		return j.saveSpans(ctx, &j.Change, spans)
	}
	found, err := j.readBack(ctx, j.cluster, &j.Change, end)
	if err != nil || len(found.overwritten) == 0 {
		return err
	}
	return j.rewrite(ctx, &j.Change, found.amend)
}

// settle brings the journal of a failed change up to date with the log. What a
// failed write left there is no clean prefix, and may include records that were
// reported as failed.
func (s *Service) settle(ctx context.Context, cluster *clusters.Cluster, c *Change) error {
	topic, err := cluster.Kafka.Topic(ctx, c.Topic)
	if err == nil {
		err = c.checkTopic(topic)
	}
	if err == nil && c.Atomic { // aborts the transaction if it is still open
		err = cluster.Kafka.Transact(ctx, c.transactionID(), cluster.Producer.Options(), func(*kafkacore.Producer) error { return nil })
	}
	if err != nil {
		return err
	}
	end, err := cluster.Kafka.Offsets(ctx, c.Topic, kafkacore.HighWatermark)
	if err != nil {
		return err
	}
	if c.settled && c.ledger.From.Covers(end) {
		return nil
	}
	found, err := s.readBack(ctx, cluster, c, end)
	if err != nil {
		return err
	}
	if err := s.rewrite(ctx, c, found.amend); err != nil {
		return err
	}
	c.ledger.From, c.settled = end, true
	_, err = s.save(ctx, c, Failed, c.turn)
	return err
}

// findings is what the log says of the writes that a change had yet to make.
type findings struct {
	change  *Change
	pending map[xxh3.Uint128]expected
	// overwritten holds the last record of someone else before each of ours.
	overwritten map[xxh3.Uint128]kafkacore.Record

	scratch []byte
	writes  []kafkacore.Record
}

// expected is a write to look for. Only in an append can there be several alike.
type expected struct {
	content      uint64
	wanted, seen int32
}

// identify knows a write by its partition and key, or in an append by its partition and all that it holds.
func (f *findings) identify(key []byte, r *kafkacore.Record) (id xxh3.Uint128, content uint64) {
	f.scratch = appendContent(appendBytes(f.scratch[:0], key), r)
	if f.change.Mode == Append {
		key = f.scratch
	}
	id = xxh3.Hash128(key)
	id.Lo += uint64(r.Partition)
	return id, xxh3.Hash(f.scratch)
}

// readBack reads the log from the ledger's offsets up to end, and stores where c's records are.
func (s *Service) readBack(ctx context.Context, cluster *clusters.Cluster, c *Change, end kafkacore.Offsets) (*findings, error) {
	f := &findings{change: c, pending: make(map[xxh3.Uint128]expected, c.Records), overwritten: map[xxh3.Uint128]kafkacore.Record{}}
	for e, err := range s.entries(ctx, c) {
		if err != nil {
			return nil, err
		}
		for _, write := range f.outstanding(e) {
			id, content := f.identify(e.key, &write)
			f.pending[id] = expected{content: content, wanted: f.pending[id].wanted + 1}
		}
	}

	ctx, cancel := context.WithTimeout(ctx, 2*syncTimeout)
	defer cancel()
	var spans []span
	open := map[int32]int{} // each partition's last span
	for batch, err := range cluster.Kafka.Scan(ctx, c.Topic, c.ledger.From, end) {
		if err != nil {
			return nil, err
		}
		for i := range batch.Records {
			r := &batch.Records[i]
			if !f.ours(r) {
				continue
			}
			if last, ok := open[r.Partition]; ok && spans[last].last == r.Offset-1 {
				spans[last].last++
			} else {
				open[r.Partition], spans = len(spans), append(spans, span{r.Partition, r.Offset, r.Offset})
			}
		}
	}
	return f, s.saveSpans(ctx, c, spans)
}

func (f *findings) outstanding(e *entry) []kafkacore.Record {
	if e.flags&landed != 0 {
		return nil
	}
	f.writes = e.appendWrites(f.writes[:0])
	return f.writes
}

// ours takes note of a record in the log, and reports whether the change wrote it.
func (f *findings) ours(r *kafkacore.Record) bool {
	if r.Key == nil && f.change.Mode != Append {
		return false
	}
	id, content := f.identify(r.Key, r)
	write := f.pending[id]
	switch {
	case write.seen == write.wanted:
		return false
	case write.content != content:
		f.overwritten[id] = r.Clone()
		return false
	}
	write.seen++
	f.pending[id] = write
	return true
}

// amend marks an entry that landed, and makes what it overwrote its previous value.
func (f *findings) amend(e *entry) bool {
	writes := f.outstanding(e)
	missing := len(writes)
	for _, write := range writes {
		id, _ := f.identify(e.key, &write)
		found := f.pending[id]
		if found.seen == 0 {
			continue
		}
		missing--
		found.seen--
		f.pending[id] = found
		if theirs, ok := f.overwritten[id]; ok && !sameContent(&theirs, copyIn(e.before, theirs.Partition)) {
			e.overwrite(theirs)
			f.change.ledger.Rules.classify(e)
		}
	}
	if len(writes) > 0 && missing == 0 {
		e.flags |= landed
	}
	return true
}

func (e *entry) overwrite(theirs kafkacore.Record) {
	e.flags |= overwrote
	e.before = slices.DeleteFunc(e.before, func(r kafkacore.Record) bool { return r.Partition == theirs.Partition })
	if theirs.Deleted() {
		return
	}
	place := 0
	for place < len(e.before) && e.before[place].Outranks(&theirs) {
		place++
	}
	e.before = slices.Insert(e.before, place, theirs)
}
