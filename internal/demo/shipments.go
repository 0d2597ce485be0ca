package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
)

type shipment struct {
	Customer string `json:"customer"`
	Country  string `json:"country"`
	Carrier  string `json:"carrier"`
	Grams    int    `json:"grams"`
}

// shipments is a log that a forwarder posts to a service on loopback. Six of
// its first records become dead letters, and a redrive gets four of them through.
var shipments = sample{
	configure: func(ctx context.Context, cfg *config.Config) error {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := &http.Server{Handler: http.HandlerFunc(printLabel), ReadTimeout: 10 * time.Second}
		go func() { _ = server.Serve(listener) }()
		context.AfterFunc(ctx, func() { _ = server.Close() })
		cfg.Default.Forwarders = append(cfg.Default.Forwarders, config.Forwarder{
			Name: "shipping-webhook", Target: secret.Value("http://" + listener.Addr().String()), From: "earliest",
			Routes: []forward.Route{{Topics: "shipments", Path: "/labels"}}, DeadLetterTopic: "shipments-dead-letters",
			Retry: config.Retry{Attempts: 3, Factor: 2},
		})
		return nil
	},
	seed: func(ctx context.Context, env *Env) error {
		var past []kafkacore.Record
		for n := 60; n > 0; n-- {
			s := newShipment()
			if n%13 == 0 {
				s.Carrier = "nightline"
			} else if n%25 == 0 {
				s.Country = "AQ"
			}
			past = append(past, s.record(time.Now().Add(-time.Hour-time.Duration(n)*time.Minute)))
		}
		return env.topic(ctx, "shipments", 3, logPolicy, past...)
	},
	run: func(ctx context.Context, env *Env) error {
		return every(ctx, time.Second, func() error { return env.write(ctx, "shipments", newShipment().record(time.Now())) })
	},
}

func newShipment() shipment {
	return shipment{customerKey(randomCustomer()), pick(countries), pick([]string{"airlane", "coastal", "overland"}), 200 + rand.N(20000)}
}

func (s shipment) record(at time.Time) kafkacore.Record {
	r := record(fmt.Sprintf("shp-%08d", at.Unix()%1e8), s)
	r.Timestamp = at.UnixMilli()
	return r
}

// printLabel is the forwarder's target.
func printLabel(w http.ResponseWriter, r *http.Request) {
	var s shipment
	written, _ := strconv.ParseInt(r.Header.Get("x-record-timestamp"), 10, 64)
	switch err := json.NewDecoder(r.Body).Decode(&s); {
	case err != nil:
		http.Error(w, "This is not a shipment", http.StatusBadRequest)
	case s.Country == "AQ":
		http.Error(w, "No carrier delivers to AQ", http.StatusUnprocessableEntity)
	case s.Carrier == "nightline" && time.Since(time.UnixMilli(written)) > time.Hour:
		http.Error(w, "The label template of nightline is missing", http.StatusInternalServerError)
	}
}
