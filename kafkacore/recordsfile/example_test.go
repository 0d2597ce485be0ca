package recordsfile_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

func ExamplePublishFS() {
	broker := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "rates")) // stands in for Kafka
	defer broker.Close()
	cluster, err := kafkacore.Connect(kafkacore.Config{Brokers: broker.ListenAddrs()})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()

	files := fstest.MapFS{"rates.txt": {Data: []byte("EUR/USD, {rate=1.1232}\nEUR/ARS,\n")}} // or an embed.FS
	summary, err := recordsfile.PublishFS(context.Background(), cluster, "rates", files, "rates.txt", recordsfile.PublishOptions{})
	fmt.Println(summary.Records, summary.Deletions, err)
	// Output: 2 1 <nil>
}

func ExampleOpenFS() {
	files := fstest.MapFS{"rates.csv": {Data: []byte("pair;rate;desk\nEUR/USD;1,1230;007\n")}}
	reader, err := recordsfile.OpenFS(files, "rates.csv", recordsfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	for entry, err := range reader.All() {
		fmt.Printf("%d %s %s %v\n", entry.Line, entry.Key, entry.Value, err)
	}
	// Output: 2 EUR/USD {"rate":1.1230,"desk":"007"} <nil>
}

func ExampleReader_Each() {
	reader, err := recordsfile.NewReader(strings.NewReader("a, 1\nb\nc, {\n"), recordsfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reader.Each(func(*recordsfile.Entry) error { return nil }))
	// Output:
	// line 2: no separator: expected "," between a key and its value
	// line 3: the value is unfinished: its '{' is never closed (format=records takes each line as it is)
}
