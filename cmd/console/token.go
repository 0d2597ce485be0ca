package main

import (
	"context"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/auth"
)

type tokenCommand struct {
	List   tokenList   `cmd:"" help:"List the tokens."`
	Create tokenCreate `cmd:"" help:"Make a token and print it, this once."`
	Revoke tokenRevoke `cmd:"" help:"Revoke a token and end its streams."`
}

type tokenList struct{ storeFlags }

func (c *tokenList) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error {
		tokens, err := s.Tokens(ctx)
		if err != nil {
			return err
		}
		return printTable("ID\tNAME\tEXPIRES\tLAST USED\tROLE\tKEY PREFIX", tokens, func(t auth.Token) string {
			return strings.Join([]string{t.ID, t.Name, timeOrNever(t.ExpiresAt), timeOrNever(t.UsedAt), t.String(), t.KeyPrefix}, "\t")
		})
	})
}

type tokenCreate struct {
	auth.TokenSpec
	storeFlags
}

func (c *tokenCreate) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error {
		token, err := s.CreateToken(ctx, c.TokenSpec)
		return printResult(token.Secret, err)
	})
}

type tokenRevoke struct {
	ID string `arg:"" help:"The token's id, from the list."`
	storeFlags
}

func (c *tokenRevoke) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error { return s.RevokeToken(ctx, c.ID) })
}
