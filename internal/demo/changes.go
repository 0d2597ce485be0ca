package demo

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

const shippingTopic = "shipping-rates"

var (
	//go:embed files/shipping-rates.txt
	shippingRates string
	//go:embed files/good.txt
	goodFile string
	//go:embed files/bad.txt
	badFile string
	//go:embed files/spreadsheet.csv
	spreadsheet string
)

// shipping is a table that nothing else writes to, with files to try on it. It
// is filled by a change, so that the list of changes has one.
var shipping = sample{
	configure: func(_ context.Context, cfg *config.Config) error {
		cfg.SampleFiles = map[string]map[string]string{
			shippingTopic: {"good.txt": goodFile, "bad.txt": badFile, "spreadsheet.csv": spreadsheet},
		}
		return nil
	},
	seed: func(ctx context.Context, env *Env) error {
		if err := env.topic(ctx, shippingTopic, 2, tablePolicy); err != nil {
			return err
		}
		end, err := env.Cluster.Kafka.Offsets(ctx, shippingTopic, kafkacore.LogEnd)
		if err != nil || !(kafkacore.Offsets{}).Covers(end) {
			return err
		}
		c, err := env.Changes.PreviewFile(ctx, env.Cluster, changes.Request{Topic: shippingTopic},
			strings.NewReader(shippingRates), recordsfile.Options{Name: "shipping-rates.txt"})
		if err == nil {
			_, err = env.Changes.Apply(ctx, env.Cluster, c.ID, changes.ApplyOptions{})
		}
		if err == nil {
			_, err = env.Changes.Wait(ctx, env.Cluster, c.ID, time.Minute)
		}
		return err
	},
}
