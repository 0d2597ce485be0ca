// A service in a module of its own. It prints the state of the topic "rates".
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

func main() {
	cluster, err := kafkacore.Connect(kafkacore.Config{Brokers: os.Args[1:]})
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	rates, err := kafkacore.OpenCache(context.Background(), cluster, "rates", codec.String(), codec.JSON[float64]())
	if err != nil {
		log.Fatal(err)
	}
	defer rates.Close()
	fmt.Print(rates.Copy())
}
