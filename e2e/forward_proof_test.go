package e2e

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// flakyTarget takes records whose values count up, and fails at random.
type flakyTarget struct {
	t     *testing.T
	delay time.Duration

	mu       sync.Mutex
	random   *rand.Rand
	requests int
	accepted map[int]int    // how often, by value
	newest   map[string]int // the highest value accepted, by key
}

// neverAccepted picks the records that must end as dead letters.
func neverAccepted(n int) bool { return n%499 == 7 }

func (f *flakyTarget) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the forwarder was killed in mid-request
	}
	n, _ := strconv.Atoi(string(body))
	status := f.decide(r.Header.Get("x-record-key"), n)
	time.Sleep(f.delay)
	if status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
}

// decide returns 0 for hanging up.
func (f *flakyTarget) decide(key string, n int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests++
	if neverAccepted(n) {
		return []int{http.StatusBadRequest, http.StatusInternalServerError}[n%2]
	}
	if luck := f.random.IntN(40); luck < 4 {
		return []int{0, http.StatusServiceUnavailable, http.StatusInternalServerError, http.StatusInternalServerError}[luck]
	}
	if f.accepted[n]++; f.accepted[n] == 1 {
		if n < f.newest[key] {
			f.t.Errorf("key %s: %d is first delivered after %d", key, n, f.newest[key])
		}
		f.newest[key] = n
	}
	return http.StatusOK
}

func (f *flakyTarget) await(n int) {
	f.t.Helper()
	// Each step has the whole of the patience, so a large run fails only if it stalls.
	for step := min(n, 1000); ; step = min(n, step+1000) {
		kafka.Eventually(f.t, fmt.Sprint(step, " deliveries"), func() bool {
			f.mu.Lock()
			defer f.mu.Unlock()
			return len(f.accepted) >= step
		})
		if step == n {
			return
		}
	}
}

// TestForwardingSurvivesFaults forwards TIDEMARK_TEST_FORWARD_RECORDS records
// through a target that fails at random. With records in flight each time, the
// forwarder is killed, a second one joins, and the broker is killed and restarted.
func TestForwardingSurvivesFaults(t *testing.T) {
	total, err := strconv.Atoi(cmp.Or(os.Getenv("TIDEMARK_TEST_FORWARD_RECORDS"), "3000"))
	if err != nil || total < 3000 {
		t.Fatal("TIDEMARK_TEST_FORWARD_RECORDS must be a number of 3000 or more")
	}
	cluster := kafka.Start(t, kafka.Options{})
	cluster.CreateTopic(t, "events", 6)
	stage := total / 3
	target := &flakyTarget{t: t, random: rand.New(rand.NewPCG(7, 7)), accepted: map[int]int{}, newest: map[string]int{}}
	target.delay = 3 * time.Second * 50 / time.Duration(stage) // a stage outlasts the start of its fault
	server := httptest.NewServer(target)
	t.Cleanup(server.Close)
	start := func() *forwardProcess {
		return startForwarder(t, "KAFKA_BROKER="+cluster.Addr(), "TARGET_BASE_URL="+server.URL, "TOPICS_ROUTES=events:/", "GROUP_ID=proof",
			"DEAD_LETTER_TOPIC=dead", "RETRY_POLICY_EXPONENTIAL_BACKOFF=10,100,2", "SESSION_TIMEOUT=6000", "COMMIT_INTERVAL_MS=1000")
	}

	first, written, deliverable := start(), 0, 0
	var second *forwardProcess
	for i, fault := range []func(){
		func() { first.stop(syscall.SIGKILL); first = start() },
		func() { second = start() },
		func() { cluster.Nodes[0].Kill(); cluster.Nodes[0].Restart(t) },
	} {
		var records []*kgo.Record
		for ; written < total*(i+1)/3; written++ {
			records = append(records, kafka.Put(fmt.Sprint("key-", written*7919%(total/15)), strconv.Itoa(written)))
			if !neverAccepted(written) {
				deliverable++
			}
		}
		cluster.Produce(t, "events", records...)
		target.await(deliverable - stage*3/4)
		fault()
		target.await(deliverable)
	}

	admin := cluster.Admin(t)
	kafka.Eventually(t, "the last commit", func() bool {
		lags, err := admin.Lag(t.Context(), "proof")
		return err == nil && lags.Ok() && len(lags["proof"].Lag["events"]) == 6 && lags["proof"].Lag.Total() == 0
	})
	if secondShare := second.metric("process_message_success"); secondShare == "0" {
		t.Error("the second forwarder delivered nothing")
	}
	if codes := []int{first.stop(syscall.SIGTERM), second.stop(syscall.SIGTERM)}; codes[0] != 0 || codes[1] != 0 {
		t.Errorf("exit codes %v", codes)
	}
	server.Close()

	letters, dead := cluster.Read(t, "dead"), map[int]bool{}
	for _, letter := range letters {
		n, _ := strconv.Atoi(string(letter.Value))
		dead[n] = true
	}
	repeats := 0
	for n := range total {
		if target.accepted[n] == 0 && !dead[n] {
			t.Errorf("record %d is lost", n)
		}
		repeats += max(0, target.accepted[n]-1)
	}
	t.Logf("%d records in %d requests: %d delivered with %d duplicates, %d dead letters with %d duplicates",
		total, target.requests, len(target.accepted), repeats, len(dead), len(letters)-len(dead))
}
