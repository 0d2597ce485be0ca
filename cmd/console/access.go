package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/secret"
	"github.com/tidemark-kafka/tidemark/internal/store"
)

// openAccess gives the console its access service, and prints the first way in.
func openAccess(ctx context.Context, app *handlers.App) (err error) {
	site := auth.Site{BasePath: app.Config.BasePath, PublicURL: app.URL}
	for _, c := range app.Clusters {
		if c.ReadOnly {
			site.ReadOnly = append(site.ReadOnly, c.Name)
		}
	}
	if app.Auth, err = auth.New(ctx, app.Store, app.Config.Auth, site); err != nil || app.Demo {
		return err
	}
	link, err := app.Auth.Welcome(ctx, false)
	if link != "" {
		fmt.Printf("Choose the password of %s at this one-time link:\n\n  %s\n\n", auth.FirstAdmin, link)
	}
	return err
}

// storeFlags lead a command to a console's store, whether or not the console is running.
type storeFlags struct {
	File     string       `name:"config" placeholder:"FILE" help:"The console's YAML file."`
	DataDir  string       `placeholder:"DIR" help:"The console's data folder."`
	Database secret.Value `placeholder:"URL" help:"The console's PostgreSQL URL."`
	Demo     bool         `help:"Use the demo's default data folder."`
}

func (f *storeFlags) load() (cfg config.Config, err error) {
	if f.File != "" {
		if err := config.ReadYAML(f.File, &cfg); err != nil {
			return cfg, err
		}
	}
	cfg.DataDir, cfg.Database = cmp.Or(f.DataDir, cfg.DataDir), cmp.Or(f.Database, cfg.Database)
	folder := "tidemark"
	if f.Demo {
		folder = demoFolder
	}
	err = makeDataDir(&cfg.Server, folder)
	return cfg, err
}

// with runs work as the system, since whoever can open the store can change it anyway.
func (f *storeFlags) with(ctx context.Context, work func(context.Context, *auth.Service) error) error {
	cfg, err := f.load()
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, string(cfg.Database), cfg.DataDir)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	service, err := auth.New(ctx, db, cfg.Auth, auth.Site{})
	if err != nil {
		return err
	}
	if service.Unused() {
		fmt.Fprintln(os.Stderr, "No console has run on this store yet. To reach one that has, give its --data-dir, --database or --config, or --demo.")
	}
	return work(auth.AsSystem(ctx, "command"), service)
}

// printResult prints a command's one line of output.
func printResult(line string, err error) error {
	if err == nil {
		_, err = fmt.Println(line)
	}
	return err
}

// printTable lines up rows whose cells are parted by tabs.
func printTable[T any](header string, rows []T, cells func(T) string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, header) // Flush reports errors
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, cells(row))
	}
	return table.Flush()
}

func timeOrNever(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Format(time.RFC3339)
}
