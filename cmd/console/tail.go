package main

import (
	"context"
	"os"

	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/internal/tail"
)

type tailCommand struct {
	URL         string       `arg:"" name:"stream-url" help:"The stream's address, with its query."`
	Token       secret.Value `help:"Bearer token."`
	LastEventID string       `name:"last-event-id" placeholder:"ID" help:"Resume at this id."`
	UntilReady  bool         `help:"Exit once caught up."`
}

func (c *tailCommand) Run(ctx context.Context) error {
	return tail.Print(ctx, os.Stdout, tail.Options{URL: c.URL, Token: string(c.Token), LastID: c.LastEventID, UntilReady: c.UntilReady})
}
