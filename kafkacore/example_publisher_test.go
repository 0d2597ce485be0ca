package kafkacore_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

// emptyKafka stands in for a real cluster that has these topics, of one partition each.
func emptyKafka(topics ...string) (cluster *kafkacore.Cluster, stop func()) {
	broker := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topics...))
	cluster, err := kafkacore.Connect(kafkacore.Config{Brokers: broker.ListenAddrs()})
	if err != nil {
		log.Fatal(err)
	}
	return cluster, func() { cluster.Close(); broker.Close() }
}

func printLog(cluster *kafkacore.Cluster, topic string) {
	for batch, err := range cluster.Scan(context.Background(), topic, nil, nil) {
		if err != nil {
			log.Fatal(err)
		}
		for _, r := range batch.Records {
			fmt.Printf("%s@%d %q %q\n", topic, r.Offset, r.Key, r.Value)
		}
	}
}

func ExamplePublisher() {
	cluster, stop := emptyKafka("stock")
	defer stop()
	ctx := context.Background()

	stock, err := kafkacore.NewPublisher(cluster, "stock", codec.String(), codec.JSON[int](), kafkacore.PublisherOptions{})
	if err != nil {
		log.Fatal(err)
	}
	ack, err := stock.Send(ctx, "bolts", 120)
	fmt.Println(ack.Offset, err)

	// These do not wait. Close does, and reports any failure.
	if err := errors.Join(stock.Enqueue(ctx, "nuts", 80, nil), stock.EnqueueDelete(ctx, "bolts", nil), stock.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	printLog(cluster, "stock")
	// Output:
	// 0 <nil>
	// stock@0 "bolts" "120"
	// stock@1 "nuts" "80"
	// stock@2 "bolts" ""
}

func ExamplePublishInterceptor() {
	cluster, stop := emptyKafka("events")
	defer stop()
	ctx := context.Background()

	stamp := kafkacore.PublishInterceptor{
		Before: func(_ context.Context, r *kafkacore.Record) error {
			r.Headers = append(r.Headers, kafkacore.Header{Key: "source", Value: []byte("billing")})
			return nil
		},
		After: func(_ context.Context, r *kafkacore.Record, err error) {
			fmt.Printf("%d %s %v\n", r.Offset, r.Headers, err)
		},
	}
	events, err := kafkacore.NewPublisher(cluster, "events", codec.String(), codec.String(),
		kafkacore.PublisherOptions{Interceptors: []kafkacore.PublishInterceptor{stamp}})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(events.EnqueueValue(ctx, "started", nil), events.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	// Output: 0 [{source billing}] <nil>
}

func ExampleBind() {
	cluster, stop := emptyKafka("orders", "cards")
	defer stop()
	ctx := context.Background()

	type Order struct{ Items int }
	var publishers struct {
		Orders *kafkacore.Publisher[int32, Order]   `topic:"${orders.topic:orders}" properties:"compression.type=zstd"`
		Cards  *kafkacore.Publisher[string, string] `topic:"cards" password:"${cards.password}" salt:"12ab"`
	}
	settings := map[string]string{"cards.password": "for the example only"}
	bound, err := kafkacore.Bind(&publishers, kafkacore.BindOptions{
		Config: cluster.Config(),
		Lookup: func(name string) (string, bool) { value, ok := settings[name]; return value, ok },
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(publishers.Orders.Enqueue(ctx, 1, Order{Items: 3}, nil), bound.Close(ctx)); err != nil {
		log.Fatal(err)
	}
	printLog(cluster, "orders")
	// Output: orders@0 "\x00\x00\x00\x01" "{\"Items\":3}"
}

func ExampleCluster_Transact() {
	cluster, stop := emptyKafka("accounts")
	defer stop()
	ctx := context.Background()

	err := cluster.Transact(ctx, "transfers", kafkacore.ProducerOptions{}, func(p *kafkacore.Producer) error {
		_, err := p.Send(ctx,
			kafkacore.Record{Topic: "accounts", Partition: kafkacore.AnyPartition, Key: []byte("cash"), Value: []byte("90")},
			kafkacore.Record{Topic: "accounts", Partition: kafkacore.AnyPartition, Key: []byte("bank"), Value: []byte("110")})
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	printLog(cluster, "accounts")
	// Output:
	// accounts@0 "cash" "90"
	// accounts@1 "bank" "110"
}
