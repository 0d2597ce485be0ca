package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// call reports whether a replica did as asked. It may be down or refuse, but a 500 is a fault that it did not foresee.
func (r *faultRun) call(ctx context.Context, replica int, method, path, body string, answer any) bool {
	request, _ := http.NewRequestWithContext(ctx, method, r.urls[replica]+harness.API+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+harness.AdminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if status := response.StatusCode; status >= 400 && status != http.StatusServiceUnavailable && !strings.Contains(path, "flags") || status == 500 {
		r.Errorf("%s %s: %s", method, path, content)
	}
	return err == nil && response.StatusCode < 300 && json.Unmarshal(content, answer) == nil
}

// acknowledged is a write that the console said Kafka has.
type acknowledged struct {
	Partition  int32
	Offset     int64
	key, value string // no value is a tombstone
}

// write sends records, each value once, through either replica. Its last request is not cut short.
func (r *faultRun) write(ctx context.Context, id int) {
	random := rand.New(rand.NewPCG(r.seed, uint64(1+id)))
	for serial := id; ctx.Err() == nil; time.Sleep(30 * time.Millisecond) {
		topic, life := []string{"rates", "rates", "flags"}[random.IntN(3)], r.flagsLife.Load()
		answer := struct{ Records []acknowledged }{make([]acknowledged, 1+random.IntN(10))}
		var records []string
		for i := range answer.Records {
			w, content := &answer.Records[i], `"deleted":true`
			if w.key, serial = fmt.Sprint("k", random.IntN(200)), serial+r.writers; random.IntN(5) > 0 {
				w.value = strconv.Itoa(serial)
				content = `"value":` + w.value
			}
			records = append(records, fmt.Sprintf(`{"key":%q,%s}`, w.key, content))
		}
		if r.call(r.Context(), random.IntN(2), http.MethodPost, "/topics/"+topic+"/records", "["+strings.Join(records, ",")+"]", &answer) {
			r.mu.Lock()
			if topic != "flags" || life == r.flagsLife.Load() {
				r.acks[topic] = append(r.acks[topic], answer.Records...)
			}
			r.mu.Unlock()
		}
	}
}

// importFiles sets all keys of the catalog to 1, then to 2, and so on. It does
// what a person would with an import that fails: it applies it again.
func (r *faultRun) importFiles(ctx context.Context) {
	for replica := 0; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
		var file strings.Builder
		for key := range r.importKeys {
			fmt.Fprintf(&file, "k%d, %d\n", key, r.imports.Load()+1)
		}
		var change struct{ ID, Status string }
		if replica = 1 - replica; !r.call(ctx, replica, http.MethodPost, "/topics/catalog/changes", file.String(), &change) {
			continue
		}
		for on := replica; change.Status != "applied" && !r.over.Load(); time.Sleep(50 * time.Millisecond) {
			if was := change.Status; was == "applying" {
				r.call(r.Context(), 0, http.MethodGet, "/changes/"+change.ID, "", &change)
			} else if !r.call(r.Context(), on, http.MethodPost, "/changes/"+change.ID+"/apply", "", &change) {
				on = 1 - on
			} else if was == "failed" {
				r.resumed.Add(1)
			} else {
				select {
				case r.applying <- on:
				default:
				}
			}
		}
		r.imports.Add(1)
	}
}

// checkWrites reads the topics with another client than the console's.
func (r *faultRun) checkWrites() {
	for topic, acks := range r.acks {
		stored, values := map[acknowledged]bool{}, map[string]bool{}
		for _, record := range r.cluster.Read(r, topic) {
			w := acknowledged{record.Partition, record.Offset, string(record.Key), string(record.Value)}
			if w.value != "" && values[w.value] {
				r.Errorf("%s holds %+v twice", topic, w)
			}
			stored[w], values[w.value] = true, true
		}
		for _, w := range acks {
			if !stored[w] {
				r.Fatalf("%s lacks the acknowledged write %+v", topic, w)
			}
		}
		r.Logf("%s: all %d acknowledged writes are among its %d records", topic, len(acks), len(stored))
	}
	versions := map[string]int64{}
	for _, record := range r.cluster.Read(r, "catalog") {
		version, _ := strconv.ParseInt(string(record.Value), 10, 64)
		if last := versions[string(record.Key)]; version != last && version != last+1 {
			r.Fatalf("in the catalog, %s goes from import %d to import %d", record.Key, last, version)
		}
		versions[string(record.Key)] = version
	}
	maps.DeleteFunc(versions, func(_ string, version int64) bool { return version != r.imports.Load() })
	if len(versions) != r.importKeys {
		r.Errorf("%d of the catalog's keys are as the last import left them, want %d", len(versions), r.importKeys)
	}
	r.Logf("catalog: %d imports, of which %d were finished after a failure", r.imports.Load(), r.resumed.Load())
}

// follower is a stream client, and what it should end with.
type follower struct {
	*harness.Mirror
	query  string
	topics []string
	sees   func(key string, value int) bool
}

func (r *faultRun) followers() (followers []follower) {
	all := func(string, int) bool { return true }
	kinds := []follower{
		{topics: []string{"rates"}, sees: all},
		{topics: []string{"flags"}, sees: all},
		{topics: []string{"rates", "flags"}, sees: all},
		{topics: []string{"rates"}, query: "from=earliest", sees: all},
		{topics: []string{"rates"}, query: "filter=" + url.QueryEscape("value % 3 == 0"), sees: func(_ string, value int) bool { return value%3 == 0 }},
		{topics: servedTopics, query: "prefix=k19", sees: func(key string, _ int) bool { return strings.HasPrefix(key, "k19") }},
	}
	_, token := issueToken(r.T, r.replicas[0].Client, `"role":"stream"`)
	for i := range r.clients {
		f, random := kinds[i%len(kinds)], rand.New(rand.NewPCG(r.seed, uint64(1000+i)))
		if i < 4 {
			f = follower{topics: []string{"catalog"}, sees: all}
		}
		f.Mirror = &harness.Mirror{Token: token, Pause: time.Duration(r.clients) * time.Millisecond, Log: f.query == "from=earliest"}
		f.Connect = func() (string, int64) {
			cut := 1 + random.Int64N(1<<(10+random.IntN(12)))
			if r.calm.Load() {
				cut = math.MaxInt64
			}
			return r.urls[random.IntN(2)] + harness.API + "/stream?" + f.query + "&topic=" + strings.Join(f.topics, "&topic="), cut
		}
		followers = append(followers, f)
	}
	return followers
}

func (r *faultRun) checkFollowers(followers []follower) {
	states, total := map[string]map[string]string{}, map[string]int{}
	for _, topic := range servedTopics {
		states[topic] = r.cluster.State(r, topic)
	}
	for i, f := range followers {
		for _, topic := range f.topics {
			want := maps.Clone(states[topic])
			maps.DeleteFunc(want, func(key, text string) bool {
				value, _ := strconv.Atoi(text)
				return !f.sees(key, value)
			})
			kafka.Eventually(r, fmt.Sprintf("client %d (%s) to hold %s", i, f.query, topic), func() bool { return f.Holds(topic, want) })
		}
		counts, fault := f.Report()
		if fault != nil {
			r.Errorf("client %d (%v %s): %v", i, f.topics, f.query, fault)
		}
		for name, n := range counts {
			rebuilt := strings.Contains(name, "read again") || strings.Contains(name, "cut back")
			if total[name] += n; rebuilt && !slices.Contains(f.topics, "flags") {
				r.Errorf("client %d got %q, though its topics lost nothing", i, name)
			}
		}
	}
	r.Logf("all %d clients hold their topics, after %v", len(followers), total)
}
