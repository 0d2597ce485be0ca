package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// pair is a currency pair whose price, in units of its last digit, wanders about a mean.
type pair struct {
	name         string
	mean, digits int
}

var pairs = []pair{
	{"AUD/JPY", 98412, 3}, {"AUD/USD", 65837, 5}, {"CHF/JPY", 169874, 3}, {"EUR/AUD", 170611, 5},
	{"EUR/CHF", 98845, 5}, {"EUR/GBP", 85472, 5}, {"EUR/JPY", 167903, 3}, {"EUR/NOK", 116238, 4},
	{"EUR/SEK", 112465, 4}, {"EUR/USD", 112320, 5}, {"GBP/JPY", 196441, 3}, {"GBP/USD", 131412, 5},
	{"NZD/USD", 60218, 5}, {"USD/CAD", 137594, 5}, {"USD/CHF", 88003, 5}, {"USD/HKD", 77981, 4},
	{"USD/JPY", 149486, 3}, {"USD/MXN", 189342, 4}, {"USD/PLN", 38127, 4}, {"USD/SGD", 131865, 5},
}

var venues = []string{"London", "New York", "Singapore", "Tokyo", "Zurich"}

// rates is a table that ticks.
var rates = sample{
	seed: func(ctx context.Context, env *Env) error {
		var quotes []kafkacore.Record
		for minutes := 30; minutes >= 0; minutes -= 3 {
			for _, p := range pairs {
				quote := p.quote(rand.N(61) - 30)
				quote.Timestamp = time.Now().Add(-time.Duration(minutes) * time.Minute).UnixMilli()
				quotes = append(quotes, quote)
			}
		}
		return env.topic(ctx, "fx-rates", 3, tablePolicy, quotes...)
	},
	run: func(ctx context.Context, env *Env) error {
		drift := make([]int, len(pairs))
		return every(ctx, 250*time.Millisecond, func() error {
			i := rand.N(len(pairs))
			drift[i] += rand.N(17) - 8 - drift[i]/50
			return env.write(ctx, "fx-rates", pairs[i].quote(drift[i]))
		})
	},
}

func (p pair) quote(drift int) kafkacore.Record {
	mid, spread := p.mean+drift, 2+rand.N(6)
	return record(p.name, fmt.Sprintf(`{"rate":%s,"bid":%s,"ask":%s,"venue":%q}`,
		decimal(mid, p.digits), decimal(mid-spread, p.digits), decimal(mid+spread, p.digits), pick(venues)))
}

// decimal writes n with a point before its last digits.
func decimal(n, digits int) string {
	text := fmt.Sprintf("%0*d", digits+1, n)
	return text[:len(text)-digits] + "." + text[len(text)-digits:]
}

func pick[T any](choices []T) T { return choices[rand.N(len(choices))] }
