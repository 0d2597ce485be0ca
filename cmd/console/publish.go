package main

import (
	"context"
	"os"

	"github.com/alecthomas/kong"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/remote"
	"github.com/tidemark-kafka/tidemark/internal/transfer"
)

type publishCommand struct {
	transfer.PublishCommand
	remote.Console
	config.Connection
}

func (c *publishCommand) Run(ctx context.Context, parsed *kong.Context) error {
	if c.Server != "" {
		return c.Through(ctx, c.Console, c.Which, os.Stdout)
	}
	return withCluster(&c.Connection, parsed, func(cluster *clusters.Cluster) error { return c.ToKafka(ctx, cluster, os.Stdout) })
}

type exportCommand struct {
	transfer.ExportCommand
	remote.Console
	config.Connection
}

func (c *exportCommand) Run(ctx context.Context, parsed *kong.Context) error {
	if c.Server != "" {
		return c.Through(ctx, c.Console, c.Which, os.Stdout)
	}
	return withCluster(&c.Connection, parsed, func(cluster *clusters.Cluster) error { return c.FromKafka(ctx, cluster, os.Stdout) })
}

// withCluster opens the cluster that a command's flags name, for as long as use runs.
func withCluster(connection *config.Connection, parsed *kong.Context, use func(*clusters.Cluster) error) error {
	if err := connection.Load(parsed); err != nil {
		return err
	}
	cluster, err := clusters.Open(connection.Cluster)
	if err != nil {
		return err
	}
	defer cluster.Close()
	return use(cluster)
}
