package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// warm starts a console that has replayed a topic.
func warm(topic string, flags ...string) *process {
	console := serve(flags...)
	console.get(api + "/topics/" + topic + "/state")
	time.Sleep(3 * time.Second) // it tidies up after replay
	return console
}

func search() {
	comparison("Search, 2M records and 1M keys")
	topic := standard.topic()
	console, path := warm(topic), api+"/topics/"+topic
	defer console.stop()
	needle := gjson.GetBytes(account(123_456, 1), "name").String()
	found := func(query, member string) func() figures {
		return timed(func() { expect(query+" finds something", gjson.Get(console.get(path+query), member).Int() > 0, true) })
	}
	r := race(
		found("/state?q="+url.QueryEscape(needle), "count"),
		found("/records?q="+url.QueryEscape(needle), "records.#"),
		found("/records?from=earliest&q="+url.QueryEscape(needle), "records.#"),
		timed(func() { shell(kcat(topic) + ` -K ' ' | grep -F '` + needle + `'`) }),
		found("/state?filter="+url.QueryEscape(`value.balance > 999900 && value.country == "NO"`), "count"),
		timed(func() { shell(kcat(topic) + ` | jq -c 'select(.balance > 999900 and .country == "NO")'`) }),
	)
	faster("Text in the state", r[0][0], `kcat \| grep`, r[3][0], 10)
	faster("Field filter on the state", r[4][0], `kcat \| jq`, r[5][0], 10)
	faster("Text in the whole log, newest first", r[1][0], `kcat \| grep`, r[3][0], 2)
	faster("Text in the whole log, oldest first", r[2][0], `kcat \| grep`, r[3][0], 2)
}

func export() {
	comparison("Export of 1M keys")
	topic := standard.topic()
	console := warm(topic)
	defer console.stop()
	lines := func(command string, want int) func() figures {
		return timed(func() { expect("lines of "+command, shell(command+" | wc -l"), strconv.Itoa(want)) })
	}
	download := func(format string, want int) func() figures {
		return timed(func() {
			expect("lines", countIn(console.open(http.MethodGet, api+"/topics/"+topic+"/export?format="+format, nil), '\n', want), want)
		})
	}
	r := race(
		lines(consolePath()+" export --brokers "+*brokers+" --topic "+topic, standard.keys),
		download("jsonl", standard.keys), download("csv", standard.keys+1),
		lines(kcat(topic)+" -J", standard.records), lines(kcat(topic)+" -K ,", standard.records),
	)
	faster("`console export`, replay included", r[0][0], "kcat -J, the log as JSON", r[3][0], 2)
	faster("`console export`, replay included", r[0][0], "kcat -K, keys and values alone", r[4][0], 2)
	faster("Route, JSON Lines", r[1][0], "kcat -K", r[4][0], 2)
	faster("Route, CSV", r[2][0], "kcat -K", r[4][0], 2)
}

// countIn reads until it has seen want of a byte, or to the end, and closes the body.
func countIn(body io.ReadCloser, mark byte, want int) (n int) {
	defer func() { check(body.Close()) }()
	for buffer := make([]byte, 64<<10); n < want; {
		size, err := body.Read(buffer)
		if n += bytes.Count(buffer[:size], []byte{mark}); err != nil {
			break
		}
	}
	return n
}

// snapshotLines is a put for each key, less the ids, which come to a few lines.
func snapshotLines(s shape) int { return 3 * s.keys }

func snapshot() {
	comparison("Snapshot over SSE")
	topic := standard.topic()
	console, file := warm(topic), filepath.Join(workDir, "snapshot")
	defer console.stop()
	stream := func() io.ReadCloser { return console.open(http.MethodGet, api+"/stream?topic="+topic, nil) }
	var saved bytes.Buffer
	body := stream()
	countIn(io.NopCloser(io.TeeReader(body, &saved)), '\n', snapshotLines(standard))
	check(body.Close())
	check(os.WriteFile(file, saved.Bytes(), 0o600))
	files := httptest.NewServer(http.FileServer(http.Dir(workDir)))
	defer files.Close()
	read := func(open func() io.ReadCloser) func() figures {
		return timed(func() {
			expect("whole", countIn(open(), '\n', snapshotLines(standard)) >= snapshotLines(standard), true)
		})
	}
	r := race(read(stream), read(func() io.ReadCloser { return must(client.Get(files.URL + "/snapshot")).Body }))
	faster(fmt.Sprintf("1M keys, %s", size(float64(saved.Len()))), r[0][0], "the same bytes from a file", r[1][0], 0.5)

	tenth := standard.with("tenth", func(s *shape) { s.records, s.keys = s.records/10, s.keys/10 })
	crowd := warm(tenth.topic())
	defer crowd.stop()
	before := crowd.memory("VmHWM")
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() {
			countIn(crowd.open(http.MethodGet, api+"/stream?topic="+tenth.topic(), nil), '\n', snapshotLines(tenth))
		})
	}
	wg.Wait()
	_, live := tenth.live()
	atMost("Growth of peak memory as 100 clients join 100,000 keys", crowd.memory("VmHWM")-before, "a copy each", float64(100*live), 0, size)
}
