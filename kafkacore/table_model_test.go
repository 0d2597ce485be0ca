package kafkacore

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// logModel is a topic as plain slices, with a table that is fed from it.
type logModel struct {
	logs     [][]Record
	starts   Offsets
	progress Progress
	table    *Table
}

func newLogModel(partitions int) *logModel {
	m := &logModel{logs: make([][]Record, partitions), starts: make(Offsets, partitions), table: newTable(nil, "t", TableOptions{})}
	m.progress = Progress{Position: Position{Offsets: make(Offsets, partitions)}, Ends: make(Offsets, partitions), Replayed: true}
	_ = m.table.take(Update{Batch: Batch{Partition: -1}, Progress: &m.progress})
	return m
}

func (m *logModel) write(p int, records ...Record) {
	for i := range records {
		records[i].Topic, records[i].Partition, records[i].Offset = "t", int32(p), m.progress.Offsets[p]
		m.progress.Offsets[p]++
	}
	m.logs[p] = append(m.logs[p], records...)
	batch := Batch{Partition: int32(p), Records: records, Next: m.progress.Offsets[p], Start: m.starts[p]}
	_ = m.table.take(Update{Batch: batch, Progress: &m.progress})
}

func (m *logModel) want() (state map[string]Record, contested int, keyless int64) {
	state = map[string]Record{}
	copies := map[string]int{}
	for p, log := range m.logs {
		own := map[string]Record{}
		for _, r := range log[m.starts[p]:] {
			switch {
			case r.Key == nil:
				keyless++
			case r.Deleted():
				delete(own, string(r.Key))
			default:
				own[string(r.Key)] = r
			}
		}
		for key, r := range own {
			if other, ok := state[key]; !ok || r.Timestamp >= other.Timestamp {
				state[key] = r
			}
			if copies[key]++; copies[key] == 2 {
				contested++
			}
		}
	}
	return state, contested, keyless
}

// holder is a client that keeps a map from Changes.
type holder struct {
	cursor Cursor
	state  map[string]Record
	resets int
}

func (h *holder) step(table *Table, maxBytes int) (more bool) {
	records, more, err := table.Changes(nil, &h.cursor, maxBytes)
	if errors.Is(err, ErrStale) {
		h.cursor, h.state, h.resets = table.Beginning(), map[string]Record{}, h.resets+1
		return true
	}
	for _, r := range records {
		if h.state[string(r.Key)] = r.Record; r.Deleted() {
			delete(h.state, string(r.Key))
		}
	}
	return more
}

func TestTableMatchesAMapOverRandomHistories(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	keys := []string{"", "\x00", "\x00\x00", "a", "a\x00", "ab", "b", "\xff", "\xff\xff", "long-shared-prefix-1", "long-shared-prefix-2", "long-shared-prefix"}
	rapid.Check(t, func(t *rapid.T) {
		m := newLogModel(rapid.IntRange(1, 3).Draw(t, "partitions"))
		partition := rapid.IntRange(0, len(m.logs)-1)
		record := rapid.Custom(func(t *rapid.T) Record {
			r := Record{Key: []byte(rapid.SampledFrom(keys).Draw(t, "key")), Timestamp: rapid.Int64Range(-1, 4).Draw(t, "time") << 40}
			if size := rapid.SampledFrom([]int{-1, -1, 0, 3, 200, 9000, 40000}).Draw(t, "size"); size >= 0 {
				r.Value = []byte(strings.Repeat(rapid.SampledFrom([]string{"x", "y"}).Draw(t, "fill"), size))
			}
			switch rapid.IntRange(0, 9).Draw(t, "kind") {
			case 1:
				r.Key = nil
			case 2:
				r.Headers = []Header{{"a", nil}, {"", []byte{}}, {"a", []byte("v")}}
			}
			return r
		})
		client := &holder{}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				m.write(partition.Draw(t, "partition"), rapid.SliceOfN(record, 1, 8).Draw(t, "records")...)
			},
			"expire": func(t *rapid.T) {
				p := partition.Draw(t, "partition")
				m.starts[p] = rapid.Int64Range(m.starts[p], m.progress.Offsets[p]).Draw(t, "start")
				m.write(p)
			},
			"read a little": func(t *rapid.T) { client.step(m.table, rapid.IntRange(1, 300).Draw(t, "bytes")) },
			"catch up": func(t *rapid.T) {
				for client.step(m.table, 500) {
				}
				if want, _, _ := m.want(); !reflect.DeepEqual(client.state, want) {
					t.Fatalf("the holder has keys %q, want %q", slices.Sorted(maps.Keys(client.state)), slices.Sorted(maps.Keys(want)))
				}
			},
			"": func(t *rapid.T) {
				prefix := rapid.SampledFrom(keys).Draw(t, "prefix")
				if problem := m.compare(prefix); problem != "" {
					t.Fatal(problem)
				}
			},
		})
	})
}

func (m *logModel) compare(prefix string) (problem string) {
	want, contested, keyless := m.want()
	if s := m.table.Status(); s.Keys != len(want) || s.Contested != contested || s.Keyless != keyless || len(m.table.Contested()) != contested {
		return fmt.Sprintf("status %+v, want %d keys, %d contested, %d keyless", s, len(want), contested, keyless)
	}
	inRange := []Record{}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if got, _ := m.table.Get([]byte(key)); !reflect.DeepEqual(got, want[key]) {
			return fmt.Sprintf("key %q is at %d/%d, want %d/%d", key, got.Partition, got.Offset, want[key].Partition, want[key].Offset)
		}
		if strings.HasPrefix(key, prefix) {
			inRange = append(inRange, want[key])
		}
	}
	keys := KeyPrefix([]byte(prefix))
	paged := []Record{}
	for page := (Page{More: true}); page.More; {
		var from []byte
		if len(paged) > 0 {
			from = KeyAfter(paged[len(paged)-1].Key)
		}
		if page = m.table.Page(keys, from, 1+len(want)/5); page.Count != len(inRange) {
			return fmt.Sprintf("prefix %q counts %d, want %d", prefix, page.Count, len(inRange))
		}
		paged = append(paged, page.Records...)
	}
	if !reflect.DeepEqual(paged, inRange) || !reflect.DeepEqual(slices.AppendSeq([]Record{}, m.table.Range(keys)), inRange) {
		return fmt.Sprintf("prefix %q lists other records than the map", prefix)
	}
	odd, err := m.table.Snapshot(keys).Filter(context.Background(), func(r *Record) bool { return r.Offset%2 == 1 })
	inRange = slices.DeleteFunc(inRange, func(r Record) bool { return r.Offset%2 == 0 })
	if err != nil || !reflect.DeepEqual(slices.AppendSeq([]Record{}, odd.All()), inRange) {
		return fmt.Sprintf("prefix %q filters to other records than the map: %v", prefix, err)
	}
	return ""
}

func TestLargeTableStaysRightAndSmallUnderChurn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	m, client := newLogModel(4), &holder{}
	for round := range 400 {
		p, batch := round%4, make([]Record, 300)
		for i := range batch {
			batch[i] = Record{Key: fmt.Appendf(nil, "customer-%06d", random.IntN(4000)*4+p), Timestamp: int64(round)}
			if random.IntN(20) > 0 {
				batch[i].Value = fmt.Appendf(nil, "%0100d", round)
			}
		}
		m.write(p, batch...)
		m.table.Page(KeyRange{}, nil, 1)
		client.step(m.table, 20000)
		if round%100 == 99 {
			if problem := m.compare("customer-01"); problem != "" {
				t.Fatal(problem)
			}
		}
	}
	for client.step(m.table, 20000) {
	}
	want, _, _ := m.want()
	if !reflect.DeepEqual(client.state, want) || client.resets != 1 {
		t.Errorf("the holder has %d keys after %d resets, want %d after one", len(client.state), client.resets, len(want))
	}
	live, tombstones := int64(len(want)*115), int64(m.table.state.log.tombstones)
	if size := m.table.Status().Bytes - tombstones; size > live*3/2 {
		t.Errorf("%d bytes hold %d of keys and values", size, live)
	}
}

func TestCursorBeforeDroppedTombstonesIsStale(t *testing.T) {
	m := newLogModel(1)
	m.write(0, Record{Key: []byte("gone"), Value: []byte("v")})
	early := m.table.Cursor()
	m.write(0, Record{Key: []byte("gone")})
	for i := range 100 {
		m.write(0, Record{Key: fmt.Appendf(nil, "%0100000d", i)})
	}
	if _, _, err := m.table.Changes(nil, &early, 1000); !errors.Is(err, ErrStale) {
		t.Errorf("got %v, want ErrStale", err)
	}
	if size := m.table.Status().Bytes; size > 2*keptTombstoneBytes {
		t.Errorf("tombstones alone take %d bytes", size)
	}
}

func TestKeysOfAnyShapeSortAsBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, shared := range []string{"", "a prefix longer than one pass/"} {
		s, keys := newState("t"), map[string]bool{}
		s.log.partitions = make([]partitionLog, 1)
		for offset := range int64(110_000) { // enough to be shared among processors
			key := []byte(shared + []string{"", "order:000000", "\x00\x00"}[random.IntN(3)])
			for range random.IntN(14) {
				key = append(key, "\x00\x0109az\xff"[random.IntN(7)])
			}
			keys[string(key)] = true
			s.apply([]Record{{Offset: offset, Key: key, Value: []byte{}}})
		}
		s.buildOrder()
		var got []string
		for _, slot := range slices.Concat(s.order.chunks...) {
			got = append(got, string(s.keyOf(slot)))
		}
		if !slices.Equal(got, slices.Sorted(maps.Keys(keys))) {
			t.Errorf("keys that start with %q are out of order", shared)
		}
	}
}
