package main

import (
	"context"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/policies"
	"github.com/tidemark-kafka/tidemark/internal/remote"
)

type policyCommand struct {
	Show  policyShow  `cmd:"" help:"Print topics' policies as a file that apply reads."`
	Apply policyApply `cmd:"" help:"Set the configs that a YAML file names, and no others."`
}

type policyShow struct {
	Topics []string `arg:"" default:"*" help:"Names, or patterns such as 'rates*'. All topics by default."`
	All    bool     `help:"Include the configs that have the broker's default."`
	config.Connection
}

func (c *policyShow) Run(ctx context.Context, parsed *kong.Context) error {
	return withManager(ctx, &c.Connection, parsed, func(ctx context.Context, m policies.Manager) error {
		return m.Show(ctx, os.Stdout, c.Topics, c.All)
	})
}

type policyApply struct {
	File    *os.File `arg:"" help:"The policy file, or - for standard input."`
	DryRun  bool     `help:"Print what would change, and change nothing."`
	Confirm []string `placeholder:"TOPIC" help:"The topics that may lose data."`
	remote.Console
	config.Connection
}

func (c *policyApply) Run(ctx context.Context, parsed *kong.Context) error {
	text, err := io.ReadAll(io.LimitReader(c.File, policies.MaxFile+1))
	if err != nil {
		return err
	}
	rules, err := policies.Parse(text)
	if err != nil {
		return err
	}
	var plans []policies.Plan
	if c.Server != "" {
		plans, err = policies.RunOn(ctx, c.Console, c.Which, c.DryRun, c.Confirm, text)
	} else {
		err = withManager(ctx, &c.Connection, parsed, func(ctx context.Context, m policies.Manager) (err error) {
			plans, err = m.Run(ctx, c.DryRun, c.Confirm, rules...)
			return err
		})
	}
	if err != nil {
		return err
	}
	return policies.Report(os.Stdout, plans, c.DryRun)
}

func withManager(ctx context.Context, connection *config.Connection, parsed *kong.Context, use func(context.Context, policies.Manager) error) error {
	return withCluster(connection, parsed, func(cluster *clusters.Cluster) error {
		return use(auth.AsSystem(ctx, "command"), policies.Manager{Cluster: cluster})
	})
}
