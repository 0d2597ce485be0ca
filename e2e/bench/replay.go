package main

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/e2e/java"
)

// coldState times the first request for a page of state on a new console, and reports its peak memory.
func coldState(s shape, flags ...string) func() figures {
	topic := s.topic()
	keys, _ := s.live()
	return func() figures {
		console := serve(flags...)
		defer console.stop()
		time.Sleep(300 * time.Millisecond) // its start-up is not replay
		var page string
		took := seconds(func() { page = console.get(api + "/topics/" + topic + "/state") })
		expect("keys of "+topic, int(gjson.Get(page, "count").Int()), keys)
		return figures{took, console.memory("VmHWM")}
	}
}

// filler times a peer that fills a map, and reports its peak memory.
func filler(s shape, command func(args ...string) *exec.Cmd) func() figures {
	topic := s.topic()
	keys, _ := s.live()
	return func() figures {
		peer := command(topic, strconv.Itoa(s.records))
		f := numbers(output(peer))
		expect("keys of "+topic, int(f[1]), keys)
		return figures{f[0], peakMemory(peer)}
	}
}

func goPeer(name string) func(...string) *exec.Cmd {
	return func(args ...string) *exec.Cmd {
		command := peerCommand(name, args...)
		return exec.Command(command[0], command[1:]...)
	}
}

func javaPeer(more ...string) func(...string) *exec.Cmd {
	program := java.Program{Main: "peers/Fill.java", Artifacts: []string{java.KafkaClient, "com.google.code.gson:gson:2.15.0"},
		FullSpeed: true, Flags: []string{"-Xms2g", "-XX:+UseParallelGC"}}
	return func(args ...string) *exec.Cmd {
		return must(program.Command(append(append([]string{*brokers}, args...), more...)...))
	}
}

func replay() {
	comparison("Cold replay, 2M records into 1M keys")
	r := race(coldState(standard), filler(standard, goPeer("franz")), filler(standard, goPeer("sarama")), filler(standard, javaPeer()))
	for i, peer := range []string{"franz-go into a map", "sarama's PartitionConsumer into a map", "Java client into a HashMap"} {
		faster("First page of state", r[0][0], peer, r[i+1][0], 2)
	}
	atMost("Peak resident memory", r[0][1], "franz-go", r[1][1], 0, size)
}

func heap() {
	comparison("Memory of that state")
	topic, drop := scratchTopic(standard.partitions)
	defer drop()
	standard.write(topic)
	holder := goPeer("heap")(topic)
	ask, answers := must(holder.StdinPipe()), bufio.NewReader(must(holder.StdoutPipe()))
	check(holder.Start())
	_, live := standard.live()
	measure := func(when string) {
		must(fmt.Fprintln(ask))
		atMost("Live heap "+when, numbers(must(answers.ReadString('\n')))[0], "key and value bytes", float64(live), 1.5, size)
	}
	measure("after replay")
	for _, rewrites := range []string{"2M", "4M"} {
		standard.write(topic)
		measure("after " + rewrites + " rewrites")
	}
	check(ask.Close())
	check(holder.Wait())
}

// lookup times reads while 5,000 records a second rewrite, add and delete keys.
func lookup() {
	comparison("Reads under live writes, 1M keys")
	console := serve()
	defer console.stop()
	under := func(s shape) (run func() figures, drop func()) {
		topic, drop := scratchTopic(s.partitions)
		s.write(topic)
		path := api + "/topics/" + topic
		return func() figures {
			console.get(path + "/state")
			ctx, stop := context.WithCancel(context.Background())
			defer stop()
			go churn(ctx, s, topic)
			var keys, pages []float64
			for i := range 1000 {
				k := string(s.record(i).Key)
				keys = append(keys, seconds(func() { console.get(path + "/key?key=" + k) }))
				pages = append(pages, seconds(func() { console.get(path + "/state?prefix=" + k[:len(k)-3]) }))
			}
			return figures{percentile(keys, 50), percentile(pages, 50), percentile(pages, 99)}
		}, drop
	}
	onLarge, dropLarge := under(standard)
	defer dropLarge()
	onSmall, dropSmall := under(small)
	defer dropSmall()
	r := race(onLarge, onSmall)
	for i, work := range []string{"Key lookup, median", "Page of state, median", "Page of state, 99th percentile"} {
		atMost(work, r[0][i], "1,000 keys", r[1][i], 3, duration)
	}
}

func churn(ctx context.Context, s shape, topic string) {
	producer := newProducer(kgo.DefaultProduceTopic(topic))
	defer producer.Close()
	for i, tick := 0, time.Tick(10*time.Millisecond); ctx.Err() == nil; <-tick {
		for range 25 {
			passing := &kgo.Record{Key: append(s.record(i/2).Key, '+')}
			if i%2 == 0 {
				passing.Value = []byte("{}")
			}
			producer.Produce(ctx, s.record(i), nil)
			producer.Produce(ctx, passing, nil)
			i++
		}
	}
}
