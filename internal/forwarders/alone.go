package forwarders

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/forward"
)

// RunAlone forwards without a console until ctx ends. It runs the cluster's
// forwarders or, if it has none, the one that dafka-consumer's variables
// describe. Without a cluster, those give the connection too.
func RunAlone(ctx context.Context, cluster *config.Cluster, monitoringPort uint16) error {
	var env forward.Env
	var err error
	fromEnv := cluster == nil || len(cluster.Forwarders) == 0
	if fromEnv {
		if env, err = forward.FromEnv(os.Getenv); err != nil {
			return err
		}
	}
	var kafka *kafkacore.Cluster
	switch {
	case cluster != nil:
		kafka, err = cluster.Connect()
	case len(env.Kafka.Brokers) == 0:
		err = errors.New("KAFKA_BROKER: it is required, unless --brokers, --kafka-properties or --config is given")
	default:
		kafka, err = kafkacore.Connect(env.Kafka)
	}
	if err != nil {
		return err
	}
	defer kafka.Close()

	all := make([]*forward.Forwarder, 1)
	if fromEnv {
		all[0], err = forward.New(kafka, env.Config)
	} else {
		all, err = build(kafka, *cluster)
	}
	if err != nil {
		return err
	}
	if monitoringPort != 0 {
		listener, err := net.Listen("tcp", fmt.Sprint(":", monitoringPort)) // probes come from outside the container
		if err != nil {
			return err
		}
		server := &http.Server{Handler: forward.Monitor(all...), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
		go func() { _ = server.Serve(listener) }() // its end fails the probes
		defer func() { _ = server.Close() }()
	}
	work, ctx := errgroup.WithContext(ctx)
	for _, f := range all {
		work.Go(func() error { return f.Run(ctx) })
	}
	return work.Wait()
}
