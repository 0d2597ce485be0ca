package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/feeds"
	"github.com/tidemark-kafka/tidemark/internal/forwarders"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/web"
)

// maxBatchBytes is the most that one record batch may unpack to.
const maxBatchBytes = 256 << 20

// runConsole wires the console's parts together and serves until ctx ends or a
// part fails. A demo, if there is one, runs beside it.
func runConsole(ctx context.Context, cfg *config.Config, folder string, demo func(context.Context, *handlers.App) error) (err error) {
	if cfg.LogFormat == "json" {
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	}
	if err := makeDataDir(&cfg.Server, folder); err != nil {
		return err
	}
	server, err := web.Listen(&cfg.Server)
	if err != nil {
		return err
	}
	// Whatever runs in the background joins this group, and ends with ctx.
	background, ctx := errgroup.WithContext(ctx)
	app := &handlers.App{Config: cfg, URL: server.URL, Demo: demo != nil, Stopping: ctx.Done()}

	if app.Store, err = store.Open(ctx, string(cfg.Database), cfg.DataDir); err != nil {
		return err
	}
	defer func() { _ = app.Store.Close() }()
	app.Audit = audit.New(app.Store)

	if app.Clusters, err = clusters.OpenAll(cfg); err != nil {
		return err
	}
	defer app.Clusters.Close()
	kafkacore.LimitDecompression(maxBatchBytes)
	var idSalt string
	if demo != nil {
		idSalt = rand.Text() // the embedded broker may use an offset again after a restart
	}
	app.Streams = feeds.NewHub(cfg.MaxStreams, idSalt)
	if err := openAccess(ctx, app); err != nil {
		return err
	}
	if app.Changes, err = changes.Open(ctx, app.Store, app.Clusters, time.Duration(cfg.UndoRetention)); err != nil {
		return err
	}
	background.Go(func() error { return app.Changes.Run(ctx) })
	background.Go(func() error { app.Auth.Run(ctx); return nil })
	for _, c := range app.Clusters {
		if err := c.Formats.Load(ctx, app.Store, c.Name); err != nil {
			return err
		}
		background.Go(func() error { c.Formats.Watch(ctx, app.Store, c.Name); return nil })
		background.Go(func() error { return c.Watch(ctx, app.Store, cfg.ExitOnKafkaDown) })
	}
	if app.Forwarders, err = forwarders.Open(ctx, app.Store, app.Clusters); err != nil {
		return err
	}
	background.Go(func() error { return app.Forwarders.Run(ctx) })

	if demo != nil {
		background.Go(func() error { return demo(ctx, app) })
	}
	background.Go(func() error { <-ctx.Done(); app.Streams.Shutdown(); return nil })
	background.Go(func() error { return server.Serve(ctx, web.Router(app)) })
	return background.Wait()
}

// makeDataDir creates the data folder, by default among the user's settings.
func makeDataDir(cfg *config.Server, folder string) error {
	if cfg.DataDir == "" {
		parent, err := os.UserConfigDir()
		if err != nil {
			return err
		}
		cfg.DataDir = filepath.Join(parent, folder)
	}
	return os.MkdirAll(cfg.DataDir, 0o700)
}
