package main

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/tidemark-kafka/tidemark/internal/config"
)

type serveCommand struct {
	config.Config
}

func (c *serveCommand) Run(ctx context.Context, parsed *kong.Context) error {
	if err := c.Load(parsed); err != nil {
		return err
	}
	return runConsole(ctx, &c.Config, "tidemark", nil)
}
