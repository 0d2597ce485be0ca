package kafkacore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

type Rate struct{ Bid, Ask float64 }

// write sends records of the form key=value. A key alone is a tombstone.
func write(cluster *kafkacore.Cluster, topic string, records ...string) {
	ctx := context.Background()
	publisher, err := kafkacore.NewPublisher(cluster, topic, codec.String(), codec.String(), kafkacore.PublisherOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, record := range records {
		if key, value, live := strings.Cut(record, "="); live {
			err = errors.Join(err, publisher.Enqueue(ctx, key, value, nil))
		} else {
			err = errors.Join(err, publisher.EnqueueDelete(ctx, key, nil))
		}
	}
	if err := errors.Join(err, publisher.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}

func ExampleConnect() {
	existing := sarama.NewConfig()
	existing.ClientID = "billing"
	for _, config := range []kafkacore.Config{
		{Brokers: []string{"localhost:9092"}},
		{Properties: map[string]string{"bootstrap.servers": "localhost:9093", "client.id": "rates"}},
		{Brokers: []string{"localhost:9094"}, Sarama: existing},
	} {
		cluster, err := kafkacore.Connect(config) // contacts no broker yet
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(cluster.Config(), cluster.SaramaConfig().ClientID)
		cluster.Close()
	}
	// Output:
	// localhost:9092 tidemark
	// localhost:9093 rates
	// localhost:9094 billing
}

func ExampleOpenCache() {
	cluster, stop := emptyKafka("rates")
	defer stop()
	ctx := context.Background()
	write(cluster, "rates", `EUR/USD={"bid":1.12,"ask":1.13}`, `EUR/ARS={"bid":71}`, "EUR/ARS")

	rates, err := kafkacore.OpenCache(ctx, cluster, "rates", codec.String(), codec.JSON[Rate]())
	if err != nil {
		log.Fatal(err)
	}
	defer rates.Close()
	rate, ok := rates.Get("EUR/USD")
	fmt.Println(rate, ok, rates.Len())
	// Output: {1.12 1.13} true 1
}

func ExampleCache_Watch() {
	cluster, stop := emptyKafka("stock")
	defer stop()
	ctx := context.Background()
	write(cluster, "stock", "bolts=120")

	stock, err := kafkacore.OpenCache(ctx, cluster, "stock", codec.String(), codec.JSON[int]())
	if err != nil {
		log.Fatal(err)
	}
	defer stock.Close()
	for event, err := range stock.Watch(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		switch event.Kind {
		case kafkacore.Put:
			fmt.Println(event.Key, "is", event.Value)
		case kafkacore.Ready:
			fmt.Println("up to date")
			write(cluster, "stock", "bolts")
		case kafkacore.Delete:
			fmt.Println(event.Key, "is gone")
			return
		}
	}
	// Output:
	// bolts is 120
	// up to date
	// bolts is gone
}

func ExampleCacheGroup() {
	cluster, stop := emptyKafka("stock", "prices")
	defer stop()
	write(cluster, "stock", "bolts=120")
	write(cluster, "prices", "bolts=0.25")

	stock := kafkacore.StartCache(cluster, "stock", codec.String(), codec.JSON[float64](), kafkacore.CacheOptions{})
	prices := kafkacore.StartCache(cluster, "prices", codec.String(), codec.JSON[float64](), kafkacore.CacheOptions{})
	group := kafkacore.CacheGroup{stock, prices}
	defer group.Close()
	if err := group.Wait(context.Background()); err != nil {
		log.Fatal(err)
	}
	group.Read(func() {
		for item, units := range stock.All() {
			price, _ := prices.Get(item)
			fmt.Println(item, units*price)
		}
	})
	// Output: bolts 30
}

func ExampleConsumer_Replay() {
	cluster, stop := emptyKafka("stock")
	defer stop()
	ctx := context.Background()
	write(cluster, "stock", "bolts=120", "bolts=90")

	consumer, err := kafkacore.OpenConsumer(ctx, cluster, "stock", codec.String(), codec.JSON[int](), kafkacore.ConsumerOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = consumer.Close() }() // without a group there is no commit to fail

	replay, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for m, err := range consumer.Replay(replay) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(m.Offset, m.Key, m.Value)
	}
	fmt.Println("replay is done at", consumer.Position().Offsets)

	write(cluster, "stock", "bolts")
	for m, err := range consumer.Stream(ctx) {
		fmt.Println(m.Offset, m.Key, m.Deleted(), err)
		if m.Deleted() {
			break
		}
	}
	// Output:
	// 0 bolts 120
	// 1 bolts 90
	// replay is done at [2]
	// 2 bolts true <nil>
}

func ExampleConsumer_Commit() {
	cluster, stop := emptyKafka("orders")
	defer stop()
	ctx := context.Background()
	write(cluster, "orders", "1=bolts", "2=nuts", "3=washers")

	consumer, err := kafkacore.OpenConsumer(ctx, cluster, "orders", codec.String(), codec.String(), kafkacore.ConsumerOptions{
		Group:        "packing",
		ManualCommit: true,
		BatchSize:    2,
		OnCommit:     func(offsets kafkacore.Offsets, err error) { fmt.Println("committed", offsets, err) },
	})
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range consumer.ReplayBatches(ctx) {
		if err == nil {
			fmt.Println("packed", len(batch))
			err = consumer.Commit(ctx, batch...)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(consumer.Close())
	// Output:
	// packed 2
	// committed [2] <nil>
	// packed 1
	// committed [3] <nil>
	// <nil>
}

func ExampleError() {
	cluster, stop := emptyKafka("counts")
	defer stop()
	ctx := context.Background()
	write(cluster, "counts", "a=12345678", "b=short")

	_, err := kafkacore.OpenCache(ctx, cluster, "counts", codec.String(), codec.Long())
	fmt.Println(err)

	counts := kafkacore.StartCache(cluster, "counts", codec.String(), codec.Long(), kafkacore.CacheOptions{
		OnError: func(err *kafkacore.Error) error {
			fmt.Printf("skipping %s in the %s\n", err.Record.Key, err.Phase)
			return nil
		},
	})
	defer counts.Close()
	err = counts.Wait(ctx)
	fmt.Println(counts.Len(), err)
	// Output:
	// replay of "counts" at partition 0, offset 1: cannot decode the value: a long has 8 bytes, not 5
	// skipping b in the replay
	// 1 <nil>
}

func ExampleCluster_Monitor() {
	cluster, stop := emptyKafka("rates")
	defer stop()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	for health := range cluster.Monitor(ctx, kafkacore.MonitorOptions{}) {
		fmt.Println(health.Status)
		cancel()
	}
	// Output: up
}

func ExampleCluster_ApplyPolicy() {
	cluster, stop := emptyKafka("rates")
	defer stop()
	ctx := context.Background()

	err := cluster.ApplyPolicy(ctx, kafkacore.TopicPolicy{Cleanup: kafkacore.CleanupCompact}, "rates", "limits")
	if err != nil {
		log.Fatal(err)
	}
	policy, err := cluster.Policy(ctx, "limits")
	fmt.Println(policy.Compacts(), err)
	// Output: true <nil>
}
