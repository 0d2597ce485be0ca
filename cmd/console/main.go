// Command console is Tidemark: the web console, its demo and its command-line tools.
package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Demo    demoCommand    `cmd:"" help:"Run the console on an embedded broker with sample data."`
	Serve   serveCommand   `cmd:"" help:"Run the console on your Kafka clusters."`
	Publish publishCommand `cmd:"" help:"Publish a records file to a topic."`
	Export  exportCommand  `cmd:"" help:"Write a topic's state as a file."`
	Policy  policyCommand  `cmd:"" help:"Show or apply topic policies."`
	Tail    tailCommand    `cmd:"" help:"Print a record stream as JSON Lines."`
	User    userCommand    `cmd:"" help:"Manage users: add, reset a password, print a sign-in link."`
	Token   tokenCommand   `cmd:"" help:"Make, list and revoke tokens."`
	Backup  backupCommand  `cmd:"" help:"Copy the SQLite store, also while the console runs."`
	Forward forwardCommand `cmd:"" help:"Post the records of topics to an HTTP service, as dafka-consumer does."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

func main() {
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	// An empty variable, as a compose file leaves one, means the default.
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "TIDEMARK_") {
			_ = os.Unsetenv(name)
		}
	}
	parsed := kong.Parse(&commands{},
		kong.Name("console"),
		kong.Description("Tidemark shows Kafka topics as live tables, changes them safely and streams them to browsers."),
		kong.DefaultEnvars("TIDEMARK"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	parsed.FatalIfErrorf(parsed.Run())
}
