package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/worker"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// clusterWithOrders starts an embedded broker whose topic "orders" holds the values, under one key.
func clusterWithOrders(values ...string) (cluster *kafkacore.Cluster, closeAll func()) {
	broker := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders")))
	cluster = must(kafkacore.Connect(kafkacore.Config{Brokers: broker.ListenAddrs()}))
	producer := must(cluster.NewProducer(kafkacore.ProducerOptions{}))
	for _, value := range values {
		must(producer.Send(context.Background(), kafkacore.Record{Topic: "orders", Key: []byte("acme"), Value: []byte(value)}))
	}
	return cluster, func() { cluster.Close(); broker.Close() }
}

func ExampleNew() {
	cluster, closeAll := clusterWithOrders("placed", "garbled", "shipped")
	defer closeAll()
	ctx, stop := context.WithCancel(context.Background())

	options := worker.Options{Group: "billing", Topics: []string{"orders"}, DeadLetterTopic: "billing-dead-letters"}
	w := must(worker.New(cluster, options, func(_ context.Context, r kafkacore.Record) error {
		switch string(r.Value) {
		case "garbled":
			return worker.Permanent(errors.New("not an order"))
		case "shipped":
			stop()
		}
		fmt.Printf("%s: %s\n", r.Key, r.Value)
		return nil
	}))
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}

	for batch, err := range cluster.Scan(context.Background(), "billing-dead-letters", nil, nil) {
		for _, r := range must(batch, err).Records {
			letter := worker.ReadDeadLetter(r)
			fmt.Println("dead letter:", letter.Position, letter.Reason)
		}
	}
	// Output:
	// acme: placed
	// acme: shipped
	// dead letter: orders/0@1 not an order
}

func ExampleNewBatch() {
	cluster, closeAll := clusterWithOrders("placed", "paid", "shipped")
	defer closeAll()
	ctx, stop := context.WithCancel(context.Background())

	options := worker.Options{Group: "archive", Topics: []string{"orders"}, BatchSize: 100}
	w := must(worker.NewBatch(cluster, options, func(_ context.Context, records []kafkacore.Record) error {
		for _, r := range records {
			if fmt.Println(string(r.Value)); string(r.Value) == "shipped" {
				stop()
			}
		}
		return nil
	}))
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// placed
	// paid
	// shipped
}

func ExampleRetryTopic() {
	cluster, closeAll := clusterWithOrders("placed")
	defer closeAll()
	ctx, stop := context.WithCancel(context.Background())

	options := worker.Options{
		Group: "billing", Topics: []string{"orders"},
		RetryTopics: []worker.RetryTopic{{Topic: "orders-retry", Codes: []int{503}, Delay: 100 * time.Millisecond}},
		Interceptors: []worker.Interceptor{{AfterConsume: func(_ context.Context, r kafkacore.Record, err error) {
			fmt.Printf("%s from %s: %v\n", r.Value, r.Topic, err)
		}}},
	}
	w := must(worker.New(cluster, options, func(_ context.Context, r kafkacore.Record) error {
		if r.Topic == "orders" {
			return worker.Code(503)
		}
		stop()
		return nil
	}))
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// placed from orders: status 503
	// placed from orders-retry: <nil>
}

func ExampleReadConfig() {
	embedded, closeAll := clusterWithOrders()
	defer closeAll()
	ctx, stop := context.WithCancel(context.Background())

	config := must(worker.ReadConfig(strings.NewReader(fmt.Sprintf(`{
	  "producers": {"out": {"topic": "orders", "properties": {"bootstrap.servers": "%[1]s"}}},
	  "consumers": {"in": {"topic": "orders", "properties": {"bootstrap.servers": "%[1]s", "auto.offset.reset": "earliest"}}}
	}`, embedded.Config()))))
	defer config.Close()

	cluster, settings, err := config.Producer("orders")
	publisher := must(kafkacore.NewPublisher(must(cluster, err), "orders", codec.String(), codec.String(), settings))
	must(publisher.SendValue(ctx, "placed"))

	cluster, options, err := config.Consumer("orders")
	w := must(worker.New(must(cluster, err), options, func(_ context.Context, r kafkacore.Record) error {
		fmt.Println(options.Group, "got", string(r.Value))
		stop()
		return worker.Code(0)
	}))
	if err := errors.Join(publisher.Close(ctx), w.Run(ctx)); err != nil {
		log.Fatal(err)
	}
	// Output: orders-group got placed
}
