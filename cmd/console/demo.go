package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/demo"
	"github.com/tidemark-kafka/tidemark/web"
)

const demoFolder = "tidemark-demo"

type demoCommand struct {
	KafkaListen   string `default:"127.0.0.1:0" help:"Address of the embedded broker; port 0 takes a free one."`
	ExampleListen string `default:"127.0.0.1:0" help:"Address of the example front-end."`
	config.Config
}

func (c *demoCommand) Run(ctx context.Context, parsed *kong.Context) error {
	if err := c.Load(parsed); err != nil {
		return err
	}
	if err := makeDataDir(&c.Server, demoFolder); err != nil {
		return err
	}
	// A variable or a file that is meant for serve must not lead sample data into a real cluster.
	if !slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == "brokers" }) {
		if _, err := c.AllClusters(); err == nil {
			return errors.New("a variable or file names a cluster, but the demo writes sample data: unset it, or confirm with --brokers on the command line")
		}
		broker, err := demo.StartBroker(c.KafkaListen, filepath.Join(c.DataDir, "kafka"))
		if err != nil {
			return err
		}
		defer broker.Close()
		c.Default.Brokers = broker.ListenAddrs()
	}
	example, err := net.Listen("tcp", c.ExampleListen)
	if err != nil {
		return err
	}
	c.ExampleURL = "http://" + web.Host(example)
	if err := demo.Configure(ctx, &c.Config); err != nil {
		return err
	}
	return runConsole(ctx, &c.Config, demoFolder, func(ctx context.Context, app *handlers.App) error {
		env := &demo.Env{Example: example, Config: app.Config, Cluster: app.Clusters[0], Auth: app.Auth, Changes: app.Changes, URL: app.URL}
		return demo.Run(ctx, env, func() error {
			link, err := app.Auth.Welcome(ctx, true)
			if err == nil {
				_, err = fmt.Printf("The demo is ready. Kafka is at %s, and the data is in %s\n"+
					"An example front-end is at %s\nThis link signs you in, once:\n\n  %s\n\n",
					strings.Join(c.Default.Brokers, ","), c.DataDir, c.ExampleURL, link)
			}
			return err
		})
	})
}
