package main

import (
	"context"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
)

type typedAccount struct {
	Name    string  `json:"name"`
	Country string  `json:"country"`
	Balance float64 `json:"balance"`
	Active  bool    `json:"active"`
	Version int     `json:"version"`
}

func fillTypedCache(args []string) {
	start, cluster := time.Now(), must(kafkacore.Connect(kafkacore.Config{Brokers: args[:1]}))
	cache := must(kafkacore.OpenCache(context.Background(), cluster, args[1], codec.String(), codec.JSON[typedAccount]()))
	last, _ := cache.Get(string(key(7)))
	expect("version", last.Version, 1)
	filled(start, cache.Len())
}

func typedCache() {
	comparison("Typed JSON cache of the library")
	r := race(filler(standard, goPeer("typed")), filler(standard, javaPeer("typed")))
	faster("Fill, 2M records into 1M keys", r[0][0], "Java client, Gson and a ConcurrentHashMap", r[1][0], 2)
}
