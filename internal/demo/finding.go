package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

const flagsTopic = "feature-flags"

// flags is a small, still table with a past: versions, a deleted key, and an edit that a change made.
var flags = sample{
	seed: func(ctx context.Context, env *Env) error {
		return env.fill(ctx, flagsTopic, 1, tablePolicy, func() error {
			err := env.write(ctx, flagsTopic,
				flag(96, "billing.legacy-invoices", 100, "billing", "Keep the old invoice layout"),
				flag(72, "checkout.one-click", 5, "payments", "Skip the review step for saved cards"),
				flag(70, "search.typo-tolerance", 100, "search", "Match queries that are one letter off"),
				flag(50, "ui.dark-mode", 100, "web", "Follow the system's colour scheme"),
				flag(48, "checkout.one-click", 25, "payments", "Skip the review step for saved cards"),
				flag(30, "billing.usage-alerts", 50, "billing", "Warn at 80% of the plan's limit"),
				flag(26, "search.vector-ranking", 0, "search", "Rank results by meaning"),
				flag(8, "checkout.wallets", 10, "payments", "Offer phone wallets"),
				flag(2, "checkout.one-click", 60, "payments", "Skip the review step for saved cards"),
				record("billing.legacy-invoices", nil),
			)
			if err != nil {
				return err
			}
			c, err := env.Changes.Preview(ctx, env.Cluster, changes.Request{Topic: flagsTopic, Title: "Switch off checkout.wallets"},
				changes.Records(flag(0, "checkout.wallets", 0, "payments", "Offer phone wallets")))
			if err != nil {
				return err
			}
			return env.apply(ctx, c)
		})
	},
}

func flag(hoursAgo int, key string, rollout int, team, about string) kafkacore.Record {
	r := record(key, fmt.Sprintf(`{"enabled":%t,"rollout":%d,"team":%q,"description":%q}`, rollout > 0, rollout, team, about))
	r.Timestamp = time.Now().Add(-time.Duration(hoursAgo) * time.Hour).UnixMilli()
	return r
}

// gateway is a log of text without keys, in which a search for "timeout" finds a few lines.
var gateway = sample{
	seed: func(ctx context.Context, env *Env) error {
		var past []kafkacore.Record
		for n := 5000; n > 0; n-- {
			past = append(past, request(time.Now().Add(-time.Duration(n)*2*time.Second), n%700 == 0))
		}
		return env.topic(ctx, "gateway-log", 2, logPolicy, past...)
	},
	run: func(ctx context.Context, env *Env) error {
		return every(ctx, 2*time.Second, func() error { return env.write(ctx, "gateway-log", request(time.Now(), rand.N(100) == 0)) })
	},
}

func request(at time.Time, fails bool) kafkacore.Record {
	outcome := fmt.Sprintf("%d %dms", http.StatusOK, 4+rand.N(180))
	if fails {
		outcome = fmt.Sprintf("%d upstream timeout", http.StatusGatewayTimeout)
	}
	line := fmt.Appendf(nil, "GET /customers/%s/%s %s", customerKey(randomCustomer()), pick([]string{"invoices", "seats", "usage"}), outcome)
	return kafkacore.Record{Partition: rand.Int32N(2), Timestamp: at.UnixMilli(), Value: line}
}
