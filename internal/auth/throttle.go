package auth

import (
	"context"
	"net/netip"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/units"
)

const attemptWindow = 5 * time.Minute

type bucket struct {
	key   string
	limit int
}

// attempt is one try at a password. It is counted before the password is
// checked, so that tries in parallel, or on several replicas, gain nothing.
type attempt []bucket

// newAttempt counts against the name last, so that one address cannot lock its owner out.
func newAttempt(name, address string) attempt {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		address = netip.PrefixFrom(ip, 64).Masked().String() // one subscriber has a whole /64
	}
	return attempt{
		{digest("address " + address), 50},
		{digest("both " + address + " " + name), 5},
		{digest("name " + name), 50},
	}
}

func (a attempt) count(ctx context.Context, db *store.DB) error {
	now := time.Now()
	for _, b := range a {
		var count int
		var until time.Time
		err := db.QueryRowContext(ctx, `
			INSERT INTO attempts (bucket, count, expires_at) VALUES ($1, 1, $3)
			ON CONFLICT (bucket) DO UPDATE SET
				count = CASE WHEN attempts.expires_at > $2 THEN attempts.count + 1 ELSE 1 END,
				expires_at = CASE WHEN attempts.expires_at > $2 THEN attempts.expires_at ELSE $3 END
			RETURNING count, expires_at`, b.key, now.UnixMilli(), now.Add(attemptWindow).UnixMilli()).Scan(&count, store.Time(&until))
		if err != nil {
			return err
		}
		if count > b.limit {
			wait := until.Sub(now).Truncate(time.Second) + time.Second
			return problem.New(problem.TooMany, "too many wrong passwords: try again in %s", units.Duration(wait))
		}
	}
	return nil
}

// forgive takes back the count of an attempt that turned out right.
func (a attempt) forgive(ctx context.Context, db *store.DB) error {
	for _, b := range a {
		if _, err := db.ExecContext(ctx, `UPDATE attempts SET count = count - 1 WHERE bucket = $1 AND count > 0`, b.key); err != nil {
			return err
		}
	}
	return nil
}
