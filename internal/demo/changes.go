package demo

import (
	"context"
	_ "embed"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/config"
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
		return env.fill(ctx, shippingTopic, 2, tablePolicy, func() error {
			c, err := env.Changes.PreviewFile(ctx, env.Cluster, changes.Request{Topic: shippingTopic},
				strings.NewReader(shippingRates), recordsfile.Options{Name: "shipping-rates.txt"})
			if err != nil {
				return err
			}
			return env.apply(ctx, c)
		})
	},
}
