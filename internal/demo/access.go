package demo

import (
	"context"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/units"
)

// access opens one topic to pages on the visitor's own machine, and adds users
// and tokens to look at. "console user link --demo treasury" signs in as one.
var access = sample{
	configure: func(_ context.Context, cfg *config.Config) error {
		cfg.Auth.Public = append(cfg.Auth.Public, auth.Public{Topics: []string{"fx-rates"}, Origins: auth.Origins{auth.Loopback}})
		return nil
	},
	seed: func(ctx context.Context, env *Env) error {
		if users, err := env.Auth.Users(ctx); err != nil || len(users) > 0 {
			return err
		}
		for name, grants := range map[string][]auth.Grant{
			"treasury": {{Role: auth.Editor, Topics: []string{"fx-*"}}, {Role: auth.Viewer, Topics: []string{"orders"}}},
			"support":  {{Role: auth.Viewer, Topics: []string{"customers", "orders"}}},
		} {
			if err := env.Auth.AddUser(ctx, name, grants...); err != nil {
				return err
			}
		}
		for _, spec := range []auth.TokenSpec{
			{Name: "euro-ticker", Grant: auth.Grant{Role: auth.Streamer, Topics: []string{"fx-rates"}}, KeyPrefix: "EUR/"},
			{Name: "release-pipeline", Grant: auth.Grant{Role: auth.Editor, Topics: []string{"feature-flags"}}, ExpiresIn: new(units.Duration(90 * units.Day))},
		} {
			if _, err := env.Auth.CreateToken(ctx, spec); err != nil {
				return err
			}
		}
		return nil
	},
}
