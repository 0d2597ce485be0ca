package changes_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// Random changes meet random histories, with keys in several partitions and
// every kind of value and header. Each must take effect, and its undo must
// bring back every copy and the same winners.
func TestUndoRestoresBytesHeadersAndPartitions(t *testing.T) {
	keys := [][]byte{{}, []byte("a"), []byte("b"), []byte("c"), {0, 0xff}}
	values := [][]byte{nil, {}, []byte("null"), []byte("{rate=1.10}"), []byte(" {\"a\": 1}\n"), {0xff, 0}}
	headers := [][]kgo.RecordHeader{nil, {{Key: "h", Value: []byte{}}}, {{Key: "h"}}, {{Key: "h", Value: []byte{0xff}}, {Key: "h", Value: []byte("2")}}}
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := open(t, b, b.Topic(t, 3, compact))
		writer := b.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
		winners := func() map[string]string {
			table, err := kafkacore.ReadTable(c.ctx, c.cluster.Kafka, c.topic, nil, kafkacore.TableOptions{})
			check(t, err)
			state := map[string]string{}
			for r := range table.Range(kafkacore.KeyRange{}) {
				state[string(r.Key)] = string(r.Value)
			}
			return state
		}
		random := rand.New(rand.NewPCG(1, 2))
		for round := range 12 {
			for range 6 {
				check(t, writer.ProduceSync(c.ctx, &kgo.Record{
					Topic: c.topic, Partition: random.Int32N(3), Timestamp: time.Now().Add(time.Duration(random.IntN(7)-3) * time.Hour / 10),
					Key: keys[random.IntN(len(keys))], Value: values[random.IntN(len(values))], Headers: headers[random.IntN(len(headers))],
				}).FirstErr())
			}
			copies, before := c.copies(), winners()
			req, want := changes.Request{Topic: c.topic, Atomic: round%4 == 3, KeepHeaders: round%2 == 0}, winners()
			if round%3 == 0 {
				req.Mode, want = changes.Replace, map[string]string{}
			}
			var records []kafkacore.Record
			for range 4 {
				r := kafkacore.Record{Partition: kafkacore.AnyPartition, Key: keys[random.IntN(len(keys))], Value: values[random.IntN(len(values))]}
				if records, want[string(r.Key)] = append(records, r), string(r.Value); r.Deleted() {
					delete(want, string(r.Key))
				}
			}
			change, err := c.Preview(c.ctx, c.cluster, req, changes.Records(records...))
			check(t, err)
			c.apply(change)
			equal(t, fmt.Sprint("state in round ", round), winners(), want)
			c.apply(c.undo(change, ""))
			equal(t, fmt.Sprint("copies after the undo in round ", round), c.copies(), copies)
			equal(t, fmt.Sprint("winners after the undo in round ", round), winners(), before)
		}
	})
}

func TestRepairLeavesTheWinnerAlone(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 3, compact))
	b.ProduceTo(t, c.topic, 2, &kgo.Record{Key: []byte("a"), Value: []byte("old"), Timestamp: time.Now().Add(-time.Hour)})
	b.ProduceTo(t, c.topic, 0, kafka.Put("a", "new"), kafka.Put("b", "1"))
	equal(t, "records for an unchanged key", c.preview(changes.Request{}, "a,new").Records, 0)

	change, err := c.PreviewRepair(c.ctx, c.cluster, c.topic, nil)
	check(t, err)
	equal(t, "diff", c.rows(c.apply(change), "all"), []string{"changed a"})
	equal(t, "copies", c.copies(), []string{`"a"@0="new"[]`, `"b"@0="1"[]`})
	_, err = c.PreviewRepair(c.ctx, c.cluster, c.topic, []byte("a"))
	refused(t, err, problem.Conflict, "nothing to repair")
}

// feed writes a key of its own without pause, until the test ends.
func (c *console) feed() {
	client, stop := c.broker.Client(c.t), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			case <-time.After(2 * time.Millisecond):
				client.ProduceSync(c.ctx, &kgo.Record{Topic: c.topic, Key: []byte("feed"), Value: []byte(strconv.Itoa(i))})
			}
		}
	})
	c.t.Cleanup(func() { close(stop); running.Wait() })
}

func (c *console) stateBesideFeed() map[string]string {
	state := c.state()
	delete(state, "feed")
	return state
}

func conflicts(t *testing.T, err error) changes.Conflicts {
	t.Helper()
	found, ok := errors.AsType[*changes.Conflicts](err)
	if !ok || problem.Of(err).Kind != problem.Conflict {
		t.Fatalf("got %v, want conflicts", err)
	}
	return *found
}

func TestUndoOffersTheKeysThatAFeedHasNotCorrected(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		c := open(t, b, b.Topic(t, 3, compact))
		c.feed()
		good, want := numbered(200, "1.1")
		bad, _ := numbered(200, "110")
		c.apply(c.preview(changes.Request{}, good))
		change := c.apply(c.preview(changes.Request{}, bad))
		_, fresh := numbered(150, "1.2")
		var corrections []string
		for key, value := range fresh {
			corrections, want[key] = append(corrections, key, value), value
		}
		c.put(corrections...)

		_, err := c.Undo(c.ctx, c.cluster, change.ID, "")
		found := conflicts(t, err)
		equal(t, "conflicts", []int{found.Count, found.Others, len(found.Keys)}, []int{150, 50, 100})
		equal(t, "undoing all", c.undo(change, changes.Overwrite).Changed, 200)
		undo := c.apply(c.undo(change, changes.Skip))
		equal(t, "counts", undo.Counts, changes.Counts{Changed: 50, Skipped: 150, Records: 50})
		equal(t, "state", c.stateBesideFeed(), want)
	})
}

func TestKeysThatMovedStopTheApply(t *testing.T) {
	kafka.Each(t, func(t *testing.T, b *kafka.Broker) {
		for how, want := range map[changes.OnConflict]map[string]string{
			changes.Skip:      {"quiet": "ours", "moved": "theirs", "same": "theirs", "new": "theirs", "echoed": "ours"},
			changes.Overwrite: {"quiet": "ours", "moved": "ours", "same": "old", "new": "ours", "echoed": "ours"},
		} {
			c := open(t, b, b.Topic(t, 2, compact))
			c.feed()
			c.put("quiet", "old", "moved", "old", "same", "old", "echoed", "old")
			change := c.preview(changes.Request{}, "quiet,ours\nmoved,ours\nsame,old\nnew,ours\nechoed,ours")
			c.put("moved", "theirs", "same", "theirs", "new", "theirs", "echoed", "old")
			before := c.stateBesideFeed()

			_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
			equal(t, "conflicts", conflicts(t, err).Keys, []string{"moved", "same", "new"})
			equal(t, "state after the refusal", c.stateBesideFeed(), before)
			c.run(change, how, changes.Applied)
			equal(t, "state after "+string(how), c.stateBesideFeed(), want)
			c.apply(c.undo(change, ""))
			equal(t, "state after the undo", c.stateBesideFeed(), before)
		}
	})
}

func TestReplaceNeedsTheNameAndSeesNewKeys(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 2, compact))
	c.put("kept", "1")
	change := c.preview(changes.Request{Mode: changes.Replace}, "kept,2")
	c.put("late", "1")
	_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
	equal(t, "conflicts", conflicts(t, err).Keys, []string{"late"})
	_, err = c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{OnConflict: changes.Overwrite, Confirm: "other"})
	refused(t, err, problem.Conflict, "deletes 1 key")
	c.run(change, changes.Overwrite, changes.Applied)
	equal(t, "state", c.state(), map[string]string{"kept": "2"})
	c.apply(c.undo(change, ""))
	equal(t, "state after the undo", c.state(), map[string]string{"kept": "1", "late": "1"})
}

func TestChangeDoesNotOutliveItsTopicOrLayout(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, compact))
	applied, waiting := c.apply(c.preview(changes.Request{}, "a,1")), c.preview(changes.Request{}, "b,1")
	_, err := b.Admin(t).CreatePartitions(c.ctx, 1, c.topic)
	check(t, err)
	_, err = c.Apply(c.ctx, c.cluster, waiting.ID, changes.ApplyOptions{})
	refused(t, err, problem.Conflict, "gained partitions")

	check(t, b.Fake.DeleteTopic(c.topic))
	b.CreateTopic(t, c.topic, 1, compact)
	_, err = c.Apply(c.ctx, c.cluster, waiting.ID, changes.ApplyOptions{})
	refused(t, err, problem.Conflict, "created again")
	_, err = c.Undo(c.ctx, c.cluster, applied.ID, changes.Overwrite)
	refused(t, err, problem.Conflict, "created again")
}
