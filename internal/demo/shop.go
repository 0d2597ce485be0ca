package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

var (
	places    = []string{"Alder", "Basalt", "Cobalt", "Dune", "Estuary", "Fjord", "Granite", "Harbour", "Isthmus", "Juniper", "Kestrel", "Lagoon", "Meridian", "Nimbus", "Orchard", "Pebble", "Quarry", "Reef", "Saltmarsh", "Tundra"}
	trades    = []string{"Analytics", "Bakeries", "Cycles", "Energy", "Foods", "Freight", "Instruments", "Marine", "Optics", "Press", "Robotics", "Textiles", "Timber", "Tools", "Travel"}
	countries = []string{"AU", "CA", "CH", "DE", "FR", "GB", "JP", "NL", "NO", "SE", "SG", "US"}
	plans     = []string{"starter", "starter", "team", "team", "business", "enterprise"}
)

func customerKey(n int) string { return fmt.Sprintf("cus-%04d", 1000+n) }

func randomCustomer() int { return rand.N(len(places) * len(trades)) }

// customer has an account number that a float cannot hold.
func customer(n int) kafkacore.Record {
	r := record(customerKey(n), fmt.Sprintf(
		`{"name":"%s %s","country":%q,"plan":%q,"seats":%d,"active":%t,"account":%d,"billing":{"currency":"EUR","days":%d}}`,
		places[n%len(places)], trades[(n/len(places)+n%len(places))%len(trades)], countries[n*7%len(countries)],
		pick(plans), 3+rand.N(240), rand.N(12) > 0, 73314510714175489+int64(n)*7919, 15*(1+n%4)))
	r.Headers = []kafkacore.Header{{Key: "source", Value: []byte("crm")}}
	return r
}

// customers is a table of several pages that changes now and then.
var customers = sample{
	seed: func(ctx context.Context, env *Env) error {
		var all []kafkacore.Record
		for n := range len(places) * len(trades) {
			all = append(all, customer(n))
		}
		return env.topic(ctx, "customers", 6, tablePolicy, all...)
	},
	run: func(ctx context.Context, env *Env) error {
		return every(ctx, 5*time.Second, func() error { return env.write(ctx, "customers", customer(randomCustomer())) })
	},
}

// orders is a log.
var orders = sample{
	seed: func(ctx context.Context, env *Env) error {
		var past []kafkacore.Record
		for n := 500; n > 0; n-- {
			past = append(past, order(time.Now().Add(-time.Duration(n)*7*time.Second)))
		}
		return env.topic(ctx, "orders", 3, logPolicy, past...)
	},
	run: func(ctx context.Context, env *Env) error {
		return every(ctx, time.Second, func() error { return env.write(ctx, "orders", order(time.Now())) })
	},
}

func order(at time.Time) kafkacore.Record {
	r := record(fmt.Sprintf("ord-%08d", at.Unix()%1e8), fmt.Sprintf(`{"customer":%q,"status":%q,"items":%d,"total":%s,"currency":"EUR"}`,
		customerKey(randomCustomer()), pick([]string{"placed", "paid", "paid", "paid", "shipped", "refunded"}), 1+rand.N(8), decimal(900+rand.N(90000), 2)))
	r.Timestamp = at.UnixMilli()
	r.Headers = []kafkacore.Header{{Key: "trace-id", Value: fmt.Appendf(nil, "%016x", rand.Uint64())}}
	return r
}
