package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
)

func recordsFile(lines int) string {
	var text bytes.Buffer
	for i := range lines {
		r := standard.record(i)
		fmt.Fprintf(&text, "%s,%s\n", r.Key, r.Value)
	}
	path := filepath.Join(workDir, fmt.Sprint(lines, ".txt"))
	check(os.WriteFile(path, text.Bytes(), 0o600))
	return path
}

// writing times work that must put so many records into a new topic.
func writing(records int, work func(topic string)) func() figures {
	return func() figures {
		topic, drop := scratchTopic(standard.partitions)
		defer drop()
		took := seconds(func() { work(topic) })
		expect("records written", recordsIn(topic), records)
		return figures{took}
	}
}

// importing previews and applies a file on a new console, and reports its peak memory too.
func importing(file string, records int) func() figures {
	return func() figures {
		console := serve()
		defer console.stop()
		return append(writing(records, func(topic string) { applyFile(console, topic, file) })(), console.memory("VmHWM"))
	}
}

func applyFile(console *process, topic, file string) {
	body := must(os.Open(file)) // the client closes it
	change := api + "/changes/" + gjson.Get(console.do(http.MethodPost, api+"/topics/"+topic+"/changes", body), "id").String()
	status := gjson.Get(console.do(http.MethodPost, change+"/apply", nil), "status").String()
	for ; status == "applying"; status = gjson.Get(console.get(change), "status").String() {
		time.Sleep(10 * time.Millisecond)
	}
	expect("status", status, "applied")
}

func publish() {
	comparison("Writing a file of 1M lines, all acks, lz4")
	const lines = 1_000_000
	file := recordsFile(lines)
	r := race(
		writing(lines, func(topic string) {
			shell(consolePath() + " publish " + file + " --brokers " + *brokers + " --topic " + topic)
		}),
		importing(file, lines),
		writing(lines, func(topic string) {
			shell("kcat -b " + *brokers + " -P -t " + topic + " -K , -z lz4 -X acks=all -X partitioner=murmur2_random -X queue.buffering.max.messages=1000000 -l " + file)
		}),
	)
	atMost("`console publish`, checking included", r[0][0], "kcat -P", r[2][0], 2, duration)
	atMost("Preview and apply", r[1][0], "kcat -P", r[2][0], 6, duration)
	atMost("Peak resident memory of that console", r[1][1], "the file", float64(must(os.Stat(file)).Size()), 0, size)
}
