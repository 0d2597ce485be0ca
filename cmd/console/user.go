package main

import (
	"context"

	"github.com/tidemark-kafka/tidemark/internal/auth"
)

type userCommand struct {
	List   userList   `cmd:"" help:"List the users and their roles."`
	Add    userAdd    `cmd:"" help:"Add a user, and print a link at which they choose their password."`
	Link   userLink   `cmd:"" help:"Print a link that signs a user in once."`
	Reset  userReset  `cmd:"" help:"End a lost password, and print a link at which to choose another."`
	Grant  userGrant  `cmd:"" help:"Give a user one more role."`
	Revoke userRevoke `cmd:"" help:"Take a role from a user."`
	Remove userRemove `cmd:"" help:"Remove a user."`
}

type namedUser struct {
	Name string `arg:"" help:"The user's name."`
	storeFlags
}

type userRole struct {
	namedUser
	auth.Grant
}

type userList struct{ storeFlags }

func (c *userList) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error {
		users, err := s.Users(ctx)
		if err != nil {
			return err
		}
		return printTable("NAME\tLAST SIGN-IN\tROLES", users, func(u auth.User) string {
			return u.Name + "\t" + timeOrNever(u.SignedInAt) + "\t" + u.Roles()
		})
	})
}

type userAdd struct{ userRole }

func (c *userAdd) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error { return printResult(s.Invite(ctx, c.Name, c.Grant)) })
}

type userLink struct {
	Name string `arg:"" optional:"" default:"admin" help:"The user's name."`
	storeFlags
}

func (c *userLink) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error { return printResult(s.SignInLink(ctx, c.Name)) })
}

type userReset struct{ namedUser }

func (c *userReset) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error { return printResult(s.ResetPassword(ctx, c.Name)) })
}

type userGrant struct{ userRole }

func (c *userGrant) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error { return s.Grant(ctx, c.Name, c.Grant) })
}

type userRevoke struct{ userRole }

func (c *userRevoke) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error { return s.Revoke(ctx, c.Name, c.String()) })
}

type userRemove struct {
	namedUser
	KeepTokens bool `help:"Do not revoke the tokens that they made."`
}

func (c *userRemove) Run(ctx context.Context) error {
	return c.with(ctx, func(ctx context.Context, s *auth.Service) error { return s.RemoveUser(ctx, c.Name, c.KeepTokens) })
}
