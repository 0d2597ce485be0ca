package main

import (
	"net/http"
	"strings"
	"time"
)

// routes times every page, route and command that reads or writes a topic, on a small and a large one.
func routes() {
	heading("Pages, routes and commands, once the cache is warm", "Request", "1,000 keys", "1M keys")
	console := serve()
	defer console.stop()
	topics := make([]string, 2)
	for i, s := range []shape{small, standard} {
		var drop func()
		topics[i], drop = scratchTopic(s.partitions)
		defer drop()
		s.write(topics[i])
		console.get(api + "/topics/" + topics[i] + "/state")
	}
	time.Sleep(6 * time.Second) // a poll of their sizes
	at := time.Now().UTC().Format(time.RFC3339)
	expand := func(text, topic string) string {
		return strings.NewReplacer("API", api, "PAGE", "/c/default", "TOPIC", topic, "KEY", string(key(7)), "TIME", at).Replace(text)
	}
	both := func(name string, work func(topic string)) {
		r := race(timed(func() { work(topics[0]) }), timed(func() { work(topics[1]) }))
		row("`"+name+"`", duration(r[0][0]), duration(r[1][0]))
	}
	for _, path := range []string{
		"PAGE/topics", "PAGE/topics/TOPIC", "PAGE/topics/TOPIC?q=company", "PAGE/topics/TOPIC/key?key=KEY", "PAGE/topics/TOPIC/edit?key=KEY",
		"PAGE/topics/TOPIC/log", "PAGE/topics/TOPIC/history?key=KEY", "PAGE/topics/TOPIC/policy", "PAGE/topics/TOPIC/import",
		"PAGE/health", "PAGE/groups", "PAGE/changes", "PAGE/streams", "/audit", "/metrics",
		"API/topics", "API/topics/TOPIC/state", "API/topics/TOPIC/state?limit=10000", "API/topics/TOPIC/state?at=TIME", "API/topics/TOPIC/key?key=KEY",
		"API/topics/TOPIC/history?key=KEY", "API/topics/TOPIC/records", "API/topics/TOPIC/records?from=earliest", "API/topics/TOPIC/policy", "API/health", "API/groups",
	} {
		both("GET "+path, func(topic string) { console.get(expand(path, topic)) })
	}
	both("POST API/topics/TOPIC/records, one record", func(topic string) {
		console.do(http.MethodPost, expand("API/topics/TOPIC/records", topic), strings.NewReader(`[{"key":"posted","value":1}]`))
	})
	file := recordsFile(100)
	both("Preview and apply 100 lines", func(topic string) { applyFile(console, topic, file) })
	for _, command := range []string{"publish FILE --topic TOPIC", "export --topic TOPIC", "policy show TOPIC"} {
		both("console "+command, func(topic string) {
			shell(consolePath() + " " + expand(strings.Replace(command, "FILE", file, 1), topic) + " --brokers " + *brokers + " > /dev/null")
		})
	}
	both("console tail --until-ready", func(topic string) {
		shell(consolePath() + " tail --until-ready --token " + adminToken + " '" + console.url + expand("API/stream?topic=TOPIC", topic) + "' > /dev/null")
	})
}
