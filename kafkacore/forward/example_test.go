package forward_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	broker := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders")))
	defer broker.Close()
	cluster := must(kafkacore.Connect(kafkacore.Config{Brokers: broker.ListenAddrs()}))
	defer cluster.Close()
	producer := must(cluster.NewProducer(kafkacore.ProducerOptions{}))
	must(producer.Send(ctx, kafkacore.Record{Topic: "orders", Key: []byte("ord-1"), Value: []byte(`{"total":12.50}`)}))

	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Printf("%s %s %s %s\n", r.Method, r.URL, r.Header.Get("x-record-key"), must(io.ReadAll(r.Body)))
		stop()
	}))
	defer target.Close()

	forwarder := must(forward.New(cluster, forward.Config{
		Group: "billing", From: "earliest", Target: target.URL, Routes: []forward.Route{{Topics: "orders", Path: "/orders"}},
	}))
	if err := forwarder.Run(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println("delivered:", forwarder.Status().Handled)
	// Output:
	// POST /orders ord-1 {"total":12.50}
	// delivered: 1
}
