package changes_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// failHalfway applies a change while one partition answers with an error, for
// longer than the producer tries.
func (c *console) failHalfway(change *changes.Change, answer *kerr.Error) *changes.Change {
	c.t.Helper()
	defer c.impatient()()
	fault := c.broker.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: c.topic, Partitions: []int32{1}, Err: answer, Count: -1})
	change = c.run(change, "", changes.Failed)
	fault.Remove()
	return change
}

func (c *console) impatient() (restore func()) {
	usual := c.cluster.Producer
	var err error
	c.cluster.Producer, err = c.cluster.Kafka.NewProducer(kafkacore.ProducerOptions{Timeout: time.Second})
	check(c.t, err)
	return func() { c.cluster.Producer = usual }
}

// begin starts an apply that cannot write to partition 1, and waits until it has written the rest.
func (c *console) begin(change *changes.Change, logged int) *kfake.FaultHandle {
	c.t.Helper()
	fault := c.broker.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{1}, Err: kerr.NotEnoughReplicas, Count: -1})
	_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
	check(c.t, err)
	kafka.Eventually(c.t, "the first records", func() bool { return c.logged() == logged })
	return fault
}

func (c *console) await(change *changes.Change, what string, done func(*changes.Change) bool) {
	c.t.Helper()
	kafka.Eventually(c.t, what, func() bool {
		now, err := c.Get(c.ctx, c.cluster, change.ID)
		check(c.t, err)
		return done(now)
	})
}

func (c *console) runChores() {
	var running sync.WaitGroup
	running.Go(func() { _ = c.Run(c.t.Context()) })
	c.t.Cleanup(running.Wait)
}

func twoPartitions(c *console) *changes.Change {
	c.broker.ProduceTo(c.t, c.topic, 0, kafka.Put("a", "old"))
	c.broker.ProduceTo(c.t, c.topic, 1, kafka.Put("b", "old"))
	return c.preview(changes.Request{}, "a,new\nb,new")
}

func TestChangeFailsWhenKafkaGoesAndIsFinishedWhenItIsBack(t *testing.T) {
	_, port, _ := strings.Cut(kafka.FreeAddr(), ":")
	number, _ := strconv.Atoi(port)
	same := []kfake.Opt{kfake.Ports(number), kfake.DataDir(t.TempDir())}
	b := kafka.Fake(t, same...)
	c := open(t, b, b.Topic(t, 2, compact))
	change := twoPartitions(c)
	restore := c.impatient()
	c.begin(change, 3)
	b.Fake.Close()
	c.await(change, "the failure", func(now *changes.Change) bool { return now.Status == changes.Failed })
	restore()
	_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
	refused(t, err, problem.Unavailable, "cannot reach Kafka")

	c.broker = kafka.Fake(t, same...)
	c.runChores()
	kafka.Eventually(t, "the log to be read", func() bool {
		writers, err := c.WrittenBy(c.ctx, c.cluster, c.topic, kafkacore.Record{Offset: 1})
		return err == nil && writers[0] != nil
	})
	c.apply(change)
	equal(t, "state and records", []any{c.state(), c.logged()}, []any{map[string]string{"a": "new", "b": "new"}, 4})
}

func TestAnotherReplicaCanStopAnApplyOrTakeItForDead(t *testing.T) {
	b, db := kafka.Fake(t), storetest.Open(t, storetest.PostgresURL(t), "")
	c := open(t, b, b.Topic(t, 2, compact), on(db))
	change := twoPartitions(c)
	fault := c.begin(change, 3)
	other := open(t, b, c.topic, on(db))
	other.runChores()
	stopping, err := other.Stop(c.ctx, other.cluster, change.ID)
	check(t, err)
	equal(t, "status after a second replica has started", stopping.Status, changes.Applying)
	c.await(change, "the stop", func(now *changes.Change) bool { return now.Error == "it was stopped by system:test" })
	fault.Remove()

	// This is how the row of a replica that was killed a minute ago looks.
	_, err = db.Exec(`UPDATE changes SET status = 'applying', active_at = active_at - 60000, turn = turn + 1`)
	check(t, err)
	c.await(change, "the lease to run out", func(now *changes.Change) bool { return strings.Contains(now.Error, "the console stopped") })

	undo := other.undo(change, "")
	other.apply(change)
	equal(t, "state and records", []any{c.state(), c.logged()}, []any{map[string]string{"a": "new", "b": "new"}, 4})
	_, err = c.Apply(c.ctx, c.cluster, undo.ID, changes.ApplyOptions{})
	refused(t, err, problem.Conflict, "undo it anew")
}

func TestAnApplyShowsLifeWhileItAbortsItsTransaction(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, compact))
	change := c.preview(changes.Request{Atomic: true}, "a,1")
	b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord, Count: -1})
	stuck := b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.CoordinatorLoadInProgress, Count: -1})
	_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
	check(t, err)
	beats := map[int64]bool{}
	kafka.Eventually(t, "heartbeats", func() bool {
		var at int64
		check(t, c.db.QueryRow(`SELECT active_at FROM changes WHERE status = 'applying'`).Scan(&at))
		beats[at] = true
		return len(beats) > 3
	})
	stuck.Remove()
	c.await(change, "the failure", func(now *changes.Change) bool { return now.Status == changes.Failed })
}

func TestFailedChangeIsFinishedOrUndone(t *testing.T) {
	// The second error is given for records that were stored all the same.
	for _, answer := range []*kerr.Error{kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend} {
		for _, next := range []string{"finish", "undo", "atomic"} {
			t.Run(answer.Message+"/"+next, func(t *testing.T) {
				t.Parallel()
				b := kafka.Fake(t)
				c := open(t, b, b.Topic(t, 3, compact))
				first, before := numbered(200, "1")
				second, after := numbered(300, "2")
				c.apply(c.preview(changes.Request{}, first))
				change := c.failHalfway(c.preview(changes.Request{Atomic: next == "atomic"}, second), answer)

				if next == "atomic" {
					equal(t, "state after the abort", c.state(), before)
					equal(t, "records to undo", c.undo(change, "").Records, 0)
				}
				if next == "undo" {
					c.apply(c.undo(change, ""))
					equal(t, "state", c.state(), before)
					_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
					refused(t, err, problem.Conflict, "has been undone")
					return
				}
				equal(t, "written", c.apply(change).Written, 300)
				equal(t, "state", c.state(), after)
				equal(t, "records", c.logged(), 500)
				c.apply(c.undo(change, ""))
				equal(t, "state after the undo", c.state(), before)
			})
		}
	}
}

func TestFinishingLeavesWhatOthersWroteOverOurs(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 2, compact))
	b.ProduceTo(t, c.topic, 0, kafka.Put("landed", "old"))
	b.ProduceTo(t, c.topic, 1, kafka.Put("missing", "old"), kafka.Put("moved", "old"))
	change := c.failHalfway(c.preview(changes.Request{}, "landed,ours\nmissing,ours\nmoved,ours"), kerr.NotEnoughReplicas)
	b.ProduceTo(t, c.topic, 0, kafka.Put("landed", "old"))
	b.ProduceTo(t, c.topic, 1, kafka.Put("moved", "theirs"))

	equal(t, "records to undo", c.undo(change, "").Records, 0)
	_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
	equal(t, "conflicts", conflicts(t, err).Keys, []string{"moved"})
	c.run(change, changes.Skip, changes.Applied)
	equal(t, "state", c.state(), map[string]string{"landed": "old", "missing": "ours", "moved": "theirs"})
}

func TestFinishingAnAppendWritesEachRecordOnce(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 2))
	ping := kafkacore.Record{Value: []byte("ping")}
	records := slices.Repeat([]kafkacore.Record{ping, {Partition: 1, Value: ping.Value}}, 20)
	change, err := c.Preview(c.ctx, c.cluster, changes.Request{Topic: c.topic, Mode: changes.Append}, changes.Records(records...))
	check(t, err)
	c.failHalfway(change, kerr.NotEnoughReplicas)
	equal(t, "records after the failure", c.logged(), 20)
	c.apply(change)
	log := b.Read(t, c.topic)
	equal(t, "records, and the partitions about the middle", []any{len(log), log[19].Partition, log[20].Partition}, []any{40, 0, 1})
}

func TestWritesBetweenTheCheckAndOursAreReportedAndRestored(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, compact))
	other := b.Client(t, kgo.DefaultProduceTopic(c.topic))
	check(t, other.ProduceSync(c.ctx, kafka.Put("a", "old"), kafka.Put("b", "old"), kafka.Put("c", "old")).FirstErr())
	change := c.preview(changes.Request{}, "a,ours\nb,ours\nc,ours")

	// This holds up a producer that has yet to write, as the change's has.
	delay := b.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.CoordinatorLoadInProgress, Count: -1})
	_, err := c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
	check(t, err)
	check(t, other.ProduceSync(c.ctx, kafka.Put("a", "theirs"), kafka.Tombstone("b"), kafka.Put("other", "theirs")).FirstErr())
	delay.Remove()

	change = c.apply(change)
	equal(t, "overwritten", c.rows(change, "overwrote"), []string{"changed a", "added b"})
	writers, err := c.WrittenBy(c.ctx, c.cluster, c.topic, kafkacore.Record{Offset: 5}, kafkacore.Record{Offset: 6}, kafkacore.Record{Offset: 8})
	check(t, err)
	equal(t, "writers", []any{writers[0] == nil, writers[1].ID, writers[2].ID}, []any{true, change.ID, change.ID})
	c.apply(c.undo(change, ""))
	equal(t, "state after the undo", c.state(), map[string]string{"a": "theirs", "c": "old", "other": "theirs"})
}

func TestTwoReplicasApplyEachChangeOnce(t *testing.T) {
	b, database := kafka.Shared(t), storetest.PostgresURL(t)
	topic := b.Topic(t, 3, compact)
	replicas := []*console{open(t, b, topic, on(storetest.Open(t, database, ""))), open(t, b, topic, on(storetest.Open(t, database, "")))}
	file, want := numbered(20_000, "1") // several chunks
	pending := []*changes.Change{replicas[0].preview(changes.Request{}, file), replicas[1].preview(changes.Request{}, "single,1")}
	want["single"] = "1"

	var racing sync.WaitGroup
	for i := range 8 {
		racing.Go(func() {
			c := replicas[i%2]
			if _, err := c.Apply(c.ctx, c.cluster, pending[i/4].ID, changes.ApplyOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	replicas[1].apply(pending[0])
	replicas[0].apply(pending[1])
	equal(t, "records", replicas[0].logged(), len(want))
	equal(t, "state", replicas[0].state(), want)

	last, err := replicas[1].Diff(replicas[1].ctx, replicas[1].cluster, pending[0], changes.DiffQuery{After: 19_999, Limit: 5})
	check(t, err)
	equal(t, "last page", []any{len(last.Rows), last.Rows[0].Key, last.Next}, []any{1, "k19999", 0})
}

func TestDamagedJournalIsNotApplied(t *testing.T) {
	b := kafka.Fake(t)
	c := open(t, b, b.Topic(t, 1, compact))
	file, _ := numbered(100, `"`+strings.Repeat("x", 20_000)+`"`)
	change := c.preview(changes.Request{}, file)
	_, err := c.db.Exec(`DELETE FROM journal_chunks WHERE first_item > 50`)
	check(t, err)
	_, err = c.Apply(c.ctx, c.cluster, change.ID, changes.ApplyOptions{})
	refused(t, err, problem.Internal, "damaged")
	equal(t, "records", c.logged(), 0)
}
