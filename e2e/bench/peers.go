package main

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/r3labs/sse/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// peers run in processes of their own. Their arguments are the brokers, the topic and then their own.
var peers = map[string]func(args []string){
	"franz": fillWithFranz, "sarama": fillWithSarama, "typed": fillTypedCache, "heap": holdTable, "r3labs": serveR3labs,
}

// A peer that fills a map is told how many records there are, which spares it finding the end.
func filled(start time.Time, keys int) { fmt.Println(time.Since(start).Seconds(), keys) }

func apply(state map[string][]byte, key, value []byte) {
	if value == nil {
		delete(state, string(key))
	} else {
		state[string(key)] = value
	}
}

func fillWithFranz(args []string) {
	start, state := time.Now(), map[string][]byte{}
	client := must(kgo.NewClient(kgo.SeedBrokers(args[0]), kgo.ConsumeTopics(args[1]), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(10*time.Millisecond), kgo.DisableClientMetrics()))
	for left := must(strconv.Atoi(args[2])); left > 0; {
		fetches := client.PollFetches(context.Background())
		check(fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			apply(state, r.Key, r.Value)
			left--
		})
	}
	filled(start, len(state))
}

func fillWithSarama(args []string) {
	start, state, config := time.Now(), map[string][]byte{}, sarama.NewConfig()
	config.Version, config.ChannelBufferSize = sarama.V3_6_0_0, 4096
	config.Consumer.IsolationLevel, config.Consumer.MaxWaitTime = sarama.ReadCommitted, 10*time.Millisecond
	client := must(sarama.NewClient(args[:1], config))
	consumer := must(sarama.NewConsumerFromClient(client))
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, p := range must(client.Partitions(args[1])) {
		wg.Go(func() {
			end := must(client.GetOffset(args[1], p, sarama.OffsetNewest))
			messages := must(consumer.ConsumePartition(args[1], p, sarama.OffsetOldest)).Messages()
			for next := int64(0); next < end; {
				m := <-messages
				mu.Lock()
				apply(state, m.Key, m.Value)
				mu.Unlock()
				next = m.Offset + 1
			}
		})
	}
	wg.Wait()
	filled(start, len(state))
}

// holdTable keeps the table that the console would, and prints the live heap that it takes for each line of input.
func holdTable(args []string) {
	live := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools empty on the second
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before := live()
	table := kafkacore.OpenTable(must(kafkacore.Connect(kafkacore.Config{Brokers: args[:1]})), args[1], kafkacore.TableOptions{})
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		must(table.Sync(context.Background()))
		time.Sleep(3 * time.Second) // it tidies up after replay
		table.Page(kafkacore.KeyRange{}, nil, 1)
		fmt.Println(live() - before)
	}
}

// serveR3labs is the obvious proxy: a consumer that publishes each record to an r3labs Server.
func serveR3labs(args []string) {
	server := sse.New()
	server.AutoReplay = false
	server.CreateStream("records")
	go func() { check(http.ListenAndServe(args[2], server)) }()
	client := must(kgo.NewClient(kgo.SeedBrokers(args[0]), kgo.ConsumeTopics(args[1])))
	for {
		client.PollFetches(context.Background()).EachRecord(func(r *kgo.Record) { server.Publish("records", &sse.Event{Data: r.Value}) })
	}
}
