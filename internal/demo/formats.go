package demo

import (
	"context"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/schema"
	"github.com/tidemark-kafka/tidemark/internal/schema/fixed"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

var (
	//go:embed schemas/money.avsc
	moneySchema string
	//go:embed schemas/payment.avsc
	paymentSchema string
	//go:embed schemas/parcel.proto
	parcelSchema string
	//go:embed schemas/warehouse.json
	warehouseSchema string
)

// formats has a topic in each of the formats that need more than detection.
var formats = sample{
	configure: func(ctx context.Context, cfg *config.Config) error {
		cfg.Default.Topics = append(cfg.Default.Topics,
			config.Topic{Name: "stock-levels", Formats: format.TopicConfig{Choice: format.Choice{Key: "long"}}},
			config.Topic{Name: "bank-details", Formats: format.TopicConfig{Password: "only a demo", Salt: "7ade3a4c"}})
		url, err := serveRegistry(ctx)
		cfg.Default.Formats.Registry = schema.RegistryConfig{URL: url}
		return err
	},
	seed: func(ctx context.Context, env *Env) error {
		for _, t := range []struct {
			name   string
			keys   int
			sample func(n int) (key, value string)
		}{
			{"payments", 60, payment}, {"parcels", 40, parcel}, {"warehouses", 8, warehouse},
			{"stock-levels", 30, stockLevel}, {"bank-details", 12, bankDetails},
		} {
			err := env.fill(ctx, t.name, 2, tablePolicy, func() (err error) {
				view := env.Cluster.Formats.View(t.name, format.Options{Decrypt: true})
				records := make([]kafkacore.Record, t.keys)
				for n := range records {
					key, value := t.sample(n)
					if records[n], err = encoded(view, key, value); err != nil {
						return err
					}
				}
				return env.write(ctx, t.name, records...)
			})
			if err != nil {
				return err
			}
		}
		return nil
	},
}

func serveRegistry(ctx context.Context) (url string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: fixed.Registry(
		fixed.Version{ID: 1, Subject: "money", Version: 1, Schema: moneySchema},
		fixed.Version{ID: 2, Subject: "payments-value", Version: 1, Schema: paymentSchema,
			References: []fixed.Reference{{Name: "shop.Money", Subject: "money", Version: 1}}},
		fixed.Version{ID: 3, Subject: "parcels-value", Version: 1, Type: "PROTOBUF", Schema: parcelSchema},
		fixed.Version{ID: 4, Subject: "warehouses-value", Version: 1, Type: "JSON", Schema: warehouseSchema},
	)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String(), nil
}

func encoded(view *format.View, key, value string) (r kafkacore.Record, err error) {
	r = record(key, value)
	if r.Key, err = view.EncodeKey(format.Field{Data: r.Key}); err == nil {
		r.Value, err = view.EncodeValue(format.Field{Data: r.Value}, nil)
	}
	return r, err
}

func payment(n int) (key, value string) {
	status, settled := "PENDING", "null"
	if n%4 > 0 {
		status, settled = pick([]string{"SETTLED", "SETTLED", "REFUNDED"}), fmt.Sprint(time.Now().Add(-rand.N(200*time.Hour)).UnixMilli())
	}
	return fmt.Sprintf("pay-%05d", 20400+n), fmt.Sprintf(
		`{"customer":%q,"status":%q,"total":{"amount":%s,"currency":"EUR"},"due":%q,"settledAt":%s}`,
		customerKey(randomCustomer()), status, decimal(900+rand.N(900000), 2), time.Now().AddDate(0, 0, n%30).Format(time.DateOnly), settled)
}

func parcel(n int) (key, value string) {
	return fmt.Sprintf("pcl-%04d", 7100+n), fmt.Sprintf(`{"customer":%q,"stage":%d,"tracking":%d,"grams":%d,"route":[%q,%q],"eta":%q}`,
		customerKey(randomCustomer()), n%3, 940011189922385001+int64(n)*7919, 150+rand.N(20000), pick(countries), pick(countries),
		time.Now().Add(time.Duration(n)*3*time.Hour).UTC().Truncate(time.Hour).Format(time.RFC3339))
}

func warehouse(n int) (key, value string) {
	return places[n], fmt.Sprintf(`{"country":%q,"docks":%d,"chilled":%t}`, countries[n], 2+rand.N(30), n%3 == 0)
}

// stockLevel is what an older Java service writes: a long, and lenient JSON.
func stockLevel(n int) (key, value string) {
	return fmt.Sprint(500100 + 7*n), fmt.Sprintf(`{warehouse=%s, onHand=%d, reserved=%d}`, places[n%8], rand.N(900), rand.N(40))
}

func bankDetails(n int) (key, value string) {
	return customerKey(n), fmt.Sprintf(`{"bank":"%s Savings","account":"XX00 0000 %04d %04d","mandate":%t}`, pick(places), rand.N(10000), rand.N(10000), n%5 > 0)
}
