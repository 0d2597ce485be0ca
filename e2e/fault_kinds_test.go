package e2e

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// faults each break something, see the system work without it, and mend it.
var faults = []struct {
	name string
	do   func(*faultRun)
}{
	{"kill a broker", func(r *faultRun) {
		r.loseBroker(func(n *kafka.Node) { n.Kill() }, func(n *kafka.Node) { n.Restart(r) })
	}},
	{"freeze a broker", func(r *faultRun) {
		r.loseBroker(func(n *kafka.Node) { n.Freeze(r) }, func(n *kafka.Node) { n.Thaw(r) })
	}},
	{"move leaders", (*faultRun).moveLeaders},
	{"cut connections", (*faultRun).cutConnections},
	{"kill a replica", (*faultRun).killReplica},
	{"recreate a topic", (*faultRun).recreateTopic},
	{"fill the cache budget", (*faultRun).fillCaches},
	{"make the store unwritable", (*faultRun).lockStore},
}

// awaitLayout waits until every partition of the served topics is as wanted, by the word of one broker.
func (r *faultRun) awaitLayout(what string, witness *kafka.Node, wanted func(kadm.PartitionDetail) bool) (partitions []kadm.PartitionDetail) {
	r.Helper()
	kafka.Eventually(r, what, func() bool {
		client, err := kgo.NewClient(kgo.SeedBrokers(witness.Addr))
		r.ok(err)
		defer client.Close()
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
		defer cancel()
		topics, _ := kadm.NewClient(client).ListTopics(ctx, servedTopics...) // a failure lists nothing
		partitions = nil
		topics.EachPartition(func(p kadm.PartitionDetail) { partitions = append(partitions, p) })
		return len(partitions) == 3*len(servedTopics) && !slices.ContainsFunc(partitions, func(p kadm.PartitionDetail) bool { return !wanted(p) })
	})
	return partitions
}

func (r *faultRun) awaitReplication(witness *kafka.Node) []kadm.PartitionDetail {
	r.Helper()
	return r.awaitLayout("full replication", witness, func(p kadm.PartitionDetail) bool { return len(p.ISR) == 3 })
}

// loseBroker takes the leader of some partition away.
func (r *faultRun) loseBroker(lose, mend func(*kafka.Node)) {
	partitions := r.awaitReplication(r.cluster.Nodes[0])
	leader := partitions[r.random.IntN(len(partitions))].Leader
	victim, witness := r.cluster.Nodes[leader-1], r.cluster.Nodes[leader%3]
	lose(victim)
	r.awaitLayout("new leaders", witness, func(p kadm.PartitionDetail) bool { return !slices.Contains(p.ISR, leader) })
	r.awaitWrites()
	mend(victim)
	r.awaitReplication(witness)
}

func (r *faultRun) moveLeaders() {
	admin, witness := r.cluster.Admin(r), r.cluster.Nodes[0]
	for range 2 {
		var moves kadm.AlterPartitionAssignmentsReq
		for _, p := range r.awaitReplication(witness) {
			moves.Assign(p.Topic, p.Partition, []int32{p.Leader%3 + 1, (p.Leader+1)%3 + 1, p.Leader})
		}
		moved, err := admin.AlterPartitionAssignments(r.Context(), moves)
		r.ok(cmp.Or(err, moved.Error()))
		r.awaitLayout("the leaders to move", witness, func(p kadm.PartitionDetail) bool {
			there := p.Leader == moves[p.Topic][p.Partition][0]
			if !there {
				_, _ = admin.ElectLeaders(r.Context(), kadm.ElectPreferredReplica, nil) // tried again at the next look
			}
			return there
		})
		r.awaitWrites()
	}
}

// cutConnections cuts those to Kafka and to the store. Stream clients cut their own all the time.
func (r *faultRun) cutConnections() {
	cut := 0
	for i := range 40 {
		if cut += r.cluster.Nodes[r.random.IntN(3)].Cut(); i%10 == 0 {
			r.alterStore(hangUpStore)
		}
		time.Sleep(time.Duration(r.random.IntN(100)) * time.Millisecond)
	}
	if cut == 0 {
		r.Fatal("there was no connection to cut")
	}
}

func (r *faultRun) killReplica() {
	for patience, replica := time.After(3*time.Minute), 0; replica != 1; {
		select {
		case replica = <-r.applying:
		case <-patience:
			r.Fatal("the second replica never began to apply an import")
		}
	}
	r.replicas[1].Kill()
	r.awaitWrites()
	r.replicas[1].Restart(r)
}

func (r *faultRun) recreateTopic() {
	_, err := r.cluster.Admin(r).DeleteTopic(r.Context(), "flags")
	r.ok(err)
	r.cluster.CreateTopic(r, "flags", 3, "cleanup.policy=compact")
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flagsLife.Add(1)
	r.acks["flags"] = nil
}

const cacheMiB = 24

// ballast is topics by their size in MiB. The first ones push each other out, and the last can never fit.
var ballast = []int{cacheMiB / 3, cacheMiB / 3, cacheMiB / 3, cacheMiB + 1}

func (r *faultRun) makeBallast() {
	value := strings.Repeat("x", 16<<10)
	for i, size := range ballast {
		records := make([]*kgo.Record, size<<20/len(value))
		for key := range records {
			records[key] = kafka.Put(fmt.Sprint(key), value)
		}
		r.cluster.CreateTopic(r, fmt.Sprint("ballast-", i), 1)
		r.cluster.Produce(r, fmt.Sprint("ballast-", i), records...)
	}
}

func (r *faultRun) fillCaches() {
	for _, console := range r.replicas {
		for i, size := range ballast {
			want := fmt.Sprintf(`"count":%d`, size<<6)
			if size > cacheMiB {
				want = "raise --cache-memory"
			}
			r.awaitState(console, fmt.Sprint("ballast-", i), want)
			if used := metricValue(r, console.Get(r, "/metrics").Body, "tidemark_cache_used_bytes"); used > cacheMiB<<20 {
				r.Errorf("the caches take %.0f bytes", used)
			}
		}
	}
}

const hangUpStore = `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`

func (r *faultRun) alterStore(statements ...string) {
	db, err := sql.Open("pgx", r.database+"&default_transaction_read_only=off")
	r.ok(err)
	defer func() { _ = db.Close() }()
	for _, statement := range statements {
		_, err := db.ExecContext(r.Context(), statement)
		r.ok(err)
	}
}

// lockStore does what a failover to a standby does.
func (r *faultRun) lockStore() {
	readOnly := func(on bool) {
		r.alterStore(fmt.Sprintf(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %%I SET default_transaction_read_only = %t', current_database()); END $$`, on), hangUpStore)
	}
	readOnly(true)
	defer readOnly(false)
	r.awaitWrites()
	for _, console := range r.replicas {
		console.Post(r, harness.API+"/topics/catalog/changes", "unjournalled, 1\n").Expect(503, "store")
		console.Get(r, harness.API+"/topics/rates/state").Expect(200)
	}
}
