package e2e

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
)

// faultRun is three brokers and two replicas under load, for faults to be done to.
type faultRun struct {
	*testing.T
	faultSize
	seed     uint64
	random   *rand.Rand
	cluster  *kafka.Cluster
	database string
	// Only the second replica is ever killed, so that a leak in the first adds up.
	replicas [2]*harness.Console
	urls     [2]string

	calm      atomic.Bool  // clients stop cutting their connections
	over      atomic.Bool  // the test is ending, so the importer gives up
	flagsLife atomic.Int64 // moves when the topic flags is recreated
	applying  chan int     // told which replica has begun to apply an import
	imports   atomic.Int64 // that were applied
	resumed   atomic.Int64 // times that an import failed and was taken up again

	mu   sync.Mutex
	acks map[string][]acknowledged // by topic
}

type faultSize struct{ clients, writers, importKeys, rounds int }

// servedTopics are written by the writers, by the importer, and by the writers between deletions.
var servedTopics = []string{"rates", "catalog", "flags"}

// TestFaultRun is not parallel: three brokers are enough for one machine.
func TestFaultRun(t *testing.T) {
	r := startFaultRun(t)
	before := [2]footprint{r.footprint(0), r.footprint(1)}

	var clients, writers sync.WaitGroup
	reading, stopClients := context.WithCancel(t.Context())
	writing, stopWriters := context.WithCancel(reading)
	defer func() { r.over.Store(true); stopWriters(); stopClients(); writers.Wait(); clients.Wait() }()
	followers := r.followers()
	for _, f := range followers {
		clients.Go(func() { f.Run(reading) })
	}
	for id := range r.writers {
		writers.Go(func() { r.write(writing, id) })
	}
	writers.Go(func() { r.importFiles(writing) })

	for range r.rounds {
		for _, i := range r.random.Perm(len(faults)) {
			start := time.Now()
			faults[i].do(r)
			r.awaitWrites()
			t.Logf("%s: %v", faults[i].name, time.Since(start).Round(100*time.Millisecond))
		}
	}
	imported := r.imports.Load()
	kafka.Eventually(t, "the import in progress", func() bool { return r.imports.Load() > imported })
	stopWriters()
	writers.Wait()
	r.calm.Store(true)

	r.checkWrites()
	r.checkFollowers(followers)
	stopClients()
	clients.Wait()
	for i := range r.replicas {
		r.checkFootprint(i, before[i])
	}
}

func startFaultRun(t *testing.T) *faultRun {
	r := &faultRun{T: t, faultSize: faultSize{24, 2, 1000, 1}, applying: make(chan int), acks: map[string][]acknowledged{}}
	if os.Getenv("TIDEMARK_FAULTS") == "full" {
		r.faultSize = faultSize{1000, 4, 5000, 2}
	}
	var err error
	r.seed, err = strconv.ParseUint(cmp.Or(os.Getenv("TIDEMARK_FAULTS_SEED"), "1"), 10, 64)
	r.ok(err)
	t.Logf("seed %d, %+v", r.seed, r.faultSize)
	r.random, r.database = rand.New(rand.NewPCG(r.seed, 0)), storetest.PostgresURL(t)
	r.cluster = kafka.Start(t, kafka.Options{
		Nodes: 3, Listeners: map[string]string{kafka.Relayed: "PLAINTEXT"},
		Settings: map[string]string{
			"min.insync.replicas": "2", "auto.create.topics.enable": "false",
			"broker.session.timeout.ms": "6000", "broker.heartbeat.interval.ms": "500",
		},
	})
	for _, topic := range servedTopics {
		r.cluster.CreateTopic(t, topic, 3, "cleanup.policy=compact")
	}
	r.makeBallast()
	var brokers []string
	for _, node := range r.cluster.Nodes {
		brokers = append(brokers, node.Listeners[kafka.Relayed])
	}
	for i := range r.replicas {
		r.replicas[i] = harness.Serve(t, &kafka.Broker{Addrs: brokers}, "--database", r.database, "--cache-memory", strconv.Itoa(cacheMiB)+"MiB")
		r.urls[i] = r.replicas[i].URL
	}
	return r
}

func (r *faultRun) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// awaitWrites waits until writes are acknowledged anew, so that each fault meets a system at work.
func (r *faultRun) awaitWrites() {
	r.Helper()
	count := func() int {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.acks["rates"])
	}
	goal := count() + 100
	kafka.Eventually(r, "more acknowledged writes", func() bool { return count() >= goal })
}

func (r *faultRun) awaitState(console *harness.Console, topic, text string) {
	r.Helper()
	kafka.Eventually(r, "the state of "+topic+" to say "+text, func() bool {
		return strings.Contains(console.Get(r, harness.API+"/topics/"+topic+"/state?limit=1").Body, text)
	})
}

// footprint is what a replica holds on to, apart from the content of its caches.
type footprint struct{ goroutines, heapMiB float64 }

// footprint opens the same caches each time, and scrapes until the garbage of that has
// caused three collections: pooled buffers outlive two.
func (r *faultRun) footprint(replica int) footprint {
	console := r.replicas[replica]
	for _, topic := range servedTopics {
		r.awaitState(console, topic, `"count"`)
	}
	var scrape string
	for collections := map[float64]bool{}; len(collections) <= 3; {
		scrape = console.Get(r, "/metrics").Expect(200).Body
		collections[metricValue(r, scrape, "go_gc_duration_seconds_count")] = true
	}
	live := metricValue(r, scrape, "go_memstats_next_gc_bytes") / 2
	return footprint{metricValue(r, scrape, "go_goroutines"), (live - metricValue(r, scrape, "tidemark_cache_used_bytes")) / (1 << 20)}
}

// checkFootprint allows for the pool of idle Kafka connections: eight to each broker, with a goroutine each.
func (r *faultRun) checkFootprint(replica int, before footprint) {
	var after footprint
	defer func() {
		r.Logf("goroutines and MiB of replica %d: %.1f at the start, %.1f at the end", replica, before, after)
	}()
	kafka.Eventually(r, "goroutines and memory to return to their start", func() bool {
		after = r.footprint(replica)
		return after.goroutines <= before.goroutines+3*8 && after.heapMiB <= before.heapMiB+8
	})
}

func metricValue(t testing.TB, scrape, name string) float64 {
	t.Helper()
	line := regexp.MustCompile(`(?m)^` + name + ` .*`).FindString(scrape)
	value, err := strconv.ParseFloat(strings.TrimPrefix(line, name+" "), 64)
	if err != nil {
		t.Fatalf("the metric %s: %v", name, err)
	}
	return value
}
