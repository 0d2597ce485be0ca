package main

import (
	"context"
	"errors"

	"github.com/alecthomas/kong"

	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/forwarders"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

type forwardCommand struct {
	config.Connection
	MonitoringPort uint16 `env:"TIDEMARK_MONITORING_PORT,MONITORING_SERVER_PORT" placeholder:"PORT" help:"Serve /alive, /ready and /metrics on all interfaces, without a token."`
}

func (*forwardCommand) Help() string {
	return "Runs the forwarders of --config, or else the one that dafka-consumer's variables describe: " +
		"KAFKA_BROKER, GROUP_ID, TARGET_BASE_URL, TOPICS_ROUTES and the optional ones."
}

func (c *forwardCommand) Run(ctx context.Context, parsed *kong.Context) error {
	cluster := &c.Cluster
	if err := c.Load(parsed); errors.Is(err, config.ErrNoCluster) && c.File == "" {
		cluster = nil
	} else if err != nil {
		return err
	}
	kafkacore.LimitDecompression(maxBatchBytes)
	return forwarders.RunAlone(ctx, cluster, c.MonitoringPort)
}
