package main

import (
	"context"

	"github.com/tidemark-kafka/tidemark/internal/store"
)

type backupCommand struct {
	Target string `arg:"" name:"file" type:"path" help:"The file to write, which must not exist yet."`
	storeFlags
}

func (c *backupCommand) Run(ctx context.Context) error {
	cfg, err := c.load()
	if err != nil {
		return err
	}
	return store.Backup(ctx, string(cfg.Database), cfg.DataDir, c.Target)
}
