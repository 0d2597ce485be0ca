package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
)

var oddShapes = []struct {
	title string
	shape
}{
	{"100 keys rewritten 1M times", standard.with("hot", func(s *shape) { s.records, s.keys = 1_000_000, 100 })},
	{"4,000 values of 50 KB", standard.with("large-values", func(s *shape) { s.records, s.keys, s.value = 8000, 4000, document })},
	{"500 partitions", standard.with("wide", func(s *shape) { s.partitions = 500 })},
	{"One record a batch, 100,000", standard.with("unbatched", func(s *shape) { s.records, s.keys, s.unbatched = 100_000, 50_000, true })},
	{"zstd", standard.with("zstd", func(s *shape) { s.compression = kgo.ZstdCompression() })},
	{"gzip", standard.with("gzip", func(s *shape) { s.compression = kgo.GzipCompression() })},
	{"Avro", standard.with("avro", func(s *shape) { s.value = avroAccount })},
	{"90% of keys deleted", standard.with("tombstones", func(s *shape) {
		s.value = func(key, round int) []byte {
			if key%10 != 0 && round > 0 {
				return nil
			}
			return account(key, round)
		}
	})},
	{"Ten records", standard.with("ten", func(s *shape) { s.records, s.keys = 10, 10 })},
}

func shapes() {
	heading("Other shapes (2M records and 1M keys unless stated)", "Topic", "Cold state", "franz-go", "Ratio", "Peak memory", "Text search", "Filter", "Export", "Log search")
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		must(fmt.Fprintf(w, `{"schema":%s}`, strconv.Quote(accountSchema)))
	}))
	defer registry.Close()
	for _, s := range oddShapes {
		cold := race(coldState(s.shape, "--schema-registry", registry.URL), filler(s.shape, goPeer("franz")))
		console, path := warm(s.topic(), "--schema-registry", registry.URL), api+"/topics/"+s.topic()
		keys, _ := s.live()
		get := func(route string) func() figures { return timed(func() { console.get(path + route) }) }
		r := race(get("/state?q=nowhere"), get("/state?filter=value.balance>999900"),
			timed(func() { expect("lines", countIn(console.open(http.MethodGet, path+"/export", nil), '\n', keys), keys) }),
			get("/records?q=nowhere"))
		console.stop()
		row(s.title, duration(cold[0][0]), duration(cold[1][0]), fmt.Sprintf("%.2f×", cold[1][0]/cold[0][0]), size(cold[0][1]),
			duration(r[0][0]), duration(r[1][0]), duration(r[2][0]), duration(r[3][0]))
	}
}

func growth() {
	heading("Ten times as much", "Work", "Ten times the", "Time", "", "Peak memory", "", "Target")
	tenfold := func(work, what string, less, more func() figures) {
		r := race(less, more)
		times, memory := r[1][0]/r[0][0], r[1][1]/r[0][1]
		row(work, what, duration(r[0][0])+" → "+duration(r[1][0]), fmt.Sprintf("%.1f×", times),
			size(r[0][1])+" → "+size(r[1][1]), fmt.Sprintf("%.1f×", memory), verdict("≤", 10, max(times, memory) <= 10))
	}
	tenth := standard.with("tenth", func(s *shape) { s.records, s.keys = s.records/10, s.keys/10 })
	tenfold("Cold state", "records (2M, 100,000 keys)", coldState(tenth), coldState(tenth.with("rewritten", func(s *shape) { s.records *= 10 })))
	tenfold("Cold state", "records and keys (2M, 1M)", coldState(tenth), coldState(standard))
	tenfold("Cold state", "partitions (500)", coldState(standard.with("fifty", func(s *shape) { s.partitions = 50 })), coldState(oddShapes[2].shape))
	tenfold("Preview and apply", "lines (1M)", importing(recordsFile(100_000), 100_000), importing(recordsFile(1_000_000), 1_000_000))
	tenfold("1,000 records to each client", "clients (5,000)", withAudience(tidemarkProxy, 500, burst(1000)), withAudience(tidemarkProxy, 5000, burst(1000)))

	var names []string
	defer func() { must(admin.DeleteTopics(context.Background(), names...)) }()
	listing := func(topics int) figures {
		for ; len(names) < topics; check(must(admin.CreateTopics(context.Background(), 1, 1, nil, names[len(names)-100:]...)).Error()) {
			for range 100 {
				names = append(names, fmt.Sprint("scratch-many-", len(names)))
			}
		}
		console := serve()
		defer console.stop()
		for strings.Count(gjson.Get(console.get(api+"/topics"), "topics.#.name").Raw, "scratch-many-") < topics {
			time.Sleep(time.Second)
		}
		time.Sleep(6 * time.Second) // a poll of their sizes
		return append(race(timed(func() { console.get("/c/default/topics") }))[0], console.memory("VmHWM"))
	}
	few, many := listing(500), listing(5000)
	tenfold("Topic list page", "topics (5,000)", func() figures { return few }, func() figures { return many })
}
