package worker

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// A log passes through one owner after another, each of which finishes batches
// in any order and hands over its checkpoint at any moment.
func TestWindowHandlesEachRecordOnceInKeyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log []kafkacore.Record
		offset := int64(0)
		for _, key := range rapid.SliceOfN(rapid.SampledFrom([][]byte{nil, {}, {'a'}, {'b'}, {'c'}}), 1, 60).Draw(t, "keys") {
			offset += rapid.Int64Range(1, 9).Draw(t, "gap")
			log = append(log, kafkacore.Record{Key: key, Offset: offset})
		}
		options := Options{Window: rapid.IntRange(1, 30).Draw(t, "window")}
		id := logID{"cluster", "topic"}
		w, unread := newWindow(checkpoint{}, options), log
		var running [][]*task
		finished := map[int64]bool{}

		start := func(n int) {
			batch := w.take(n)
			for i, next := range batch {
				for _, r := range log {
					earlier := r.Offset < next.record.Offset && (lane{string(r.Key), r.Key == nil}) == next.lane
					inBatch := slices.ContainsFunc(batch[:i], func(other *task) bool { return other.record.Offset == r.Offset })
					if earlier && !finished[r.Offset] && !inBatch {
						t.Fatalf("%d starts before %d of its key", next.record.Offset, r.Offset)
					}
				}
			}
			running = append(running, batch)
		}
		finish := func(i int) {
			for _, task := range running[i] {
				if finished[task.record.Offset] {
					t.Fatalf("%d is handled twice", task.record.Offset)
				}
				finished[task.record.Offset] = true
				w.finish(task)
			}
			running = slices.Delete(running, i, i+1)
		}
		read := func() {
			for len(unread) > 0 && !w.full() {
				w.add(unread[0])
				unread = unread[1:]
			}
		}

		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 9), 0, 200).Draw(t, "steps") {
			switch {
			case step < 2:
				read()
			case step < 6:
				start(rapid.IntRange(1, 4).Draw(t, "batch"))
			case step < 9 && len(running) > 0:
				finish(rapid.IntRange(0, len(running)-1).Draw(t, "which"))
			case step == 9:
				c := w.checkpoint()
				c = parseCheckpoint(c.offset, c.metadata(id), id)
				for _, r := range log {
					if claimed := r.Offset < c.offset || c.has(r.Offset); claimed != finished[r.Offset] {
						t.Fatalf("the checkpoint says finished=%t of %d", claimed, r.Offset)
					}
				}
				w, running = newWindow(c, options), nil
				unread = slices.DeleteFunc(slices.Clone(log), func(r kafkacore.Record) bool { return r.Offset < c.offset })
			}
		}
		for range 2*len(log) + len(running) {
			read()
			start(1)
			for len(running) > 0 {
				finish(0)
			}
		}
		if len(finished) != len(log) || w.bytes != 0 || len(w.tails) != 0 {
			t.Fatalf("finished %d of %d; %d bytes and %d keys are left", len(finished), len(log), w.bytes, len(w.tails))
		}
	})
}

func TestCheckpointIsTrustedOnlyWhereItWasWritten(t *testing.T) {
	c := checkpoint{offset: 40}
	c.set(42)
	c.set(40 + maxCheckpointBits - 1)
	c.set(40 + maxCheckpointBits)
	id := logID{"MkU3OEVBNTcwNTJENDM2Qk", "000102030405060708090a0b0c0d0e0f"}
	metadata := c.metadata(id)
	if len(metadata) > 4096 {
		t.Errorf("%d bytes of metadata are more than Kafka takes", len(metadata))
	}
	for name, test := range map[string]struct {
		got    checkpoint
		offset int64
		has42  bool
	}{
		"as written":      {parseCheckpoint(40, metadata, id), 40, true},
		"offset moved":    {parseCheckpoint(41, metadata, id), 41, false},
		"another cluster": {parseCheckpoint(40, metadata, logID{"mirror", "ff"}), 40, false},
		"topic recreated": {parseCheckpoint(40, metadata, logID{id.cluster, "ff"}), 0, false},
		"another client":  {parseCheckpoint(40, "", id), 40, false},
	} {
		if test.got.offset != test.offset || test.got.has(42) != test.has42 {
			t.Errorf("%s: offset %d, has 42: %t", name, test.got.offset, test.got.has(42))
		}
	}
}
