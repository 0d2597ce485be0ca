package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// PublishCommand holds what "console publish" is told.
type PublishCommand struct {
	Path      string `arg:"" name:"file" help:"The records file, or - for standard input."`
	Topic     string `required:"" placeholder:"NAME" help:"The topic, which must exist."`
	Format    string `default:"auto" help:"auto, records, multiline, jsonl or csv."`
	Separator string `placeholder:"TEXT" help:"What parts key and value, or cells; tab for a tab. By default the file's own."`
	KeyColumn string `placeholder:"NAME" help:"The CSV column with the keys. By default the one named key, else the first."`
	Types     string `placeholder:"COLUMN:TYPE,…" help:"Types of CSV columns: text, number, decimal-comma, boolean or json."`
	DryRun    bool   `help:"Check the file, and write nothing."`

	Compression string `group:"Straight to Kafka" placeholder:"CODEC" help:"none, gzip, snappy, lz4 (the default) or zstd."`
	Partitioner string `group:"Straight to Kafka" enum:",murmur2,crc32" default:"" placeholder:"HASH" help:"murmur2 like Java (the default), or crc32 like librdkafka."`
	ByHash      bool   `group:"Straight to Kafka" help:"Place every key by its hash, without reading the topic to learn its partition and headers."`

	Mode       string `group:"With --server" placeholder:"MODE" help:"merge (the default); replace, which also deletes the keys that the file lacks; or append."`
	Confirm    string `group:"With --server" placeholder:"TOPIC" help:"The topic's name again, for a replace that deletes."`
	Atomic     bool   `group:"With --server" help:"Write in one transaction."`
	OnConflict string `group:"With --server" placeholder:"CHOICE" help:"skip or overwrite the keys that others change after the preview."`
}

func (c *PublishCommand) open() (*os.File, error) {
	if c.Path == "-" {
		return os.Stdin, nil
	}
	return os.Open(c.Path)
}

// ToKafka publishes the file, and prints what it held.
func (c *PublishCommand) ToKafka(ctx context.Context, cluster *clusters.Cluster, out io.Writer) error {
	options, err := c.options(cluster)
	if err != nil {
		return err
	}
	file, err := c.open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var shown progress
	options.Progress = func(writing bool, done, total int64) {
		shown.show(map[bool]string{false: "Checking", true: "Publishing"}[writing], done, total)
	}
	summary, err := recordsfile.Publish(ctx, cluster.Kafka, c.Topic, file, options)
	shown.end()
	if bad, ok := errors.AsType[recordsfile.Errors](err); ok {
		return fmt.Errorf("nothing was published, since the file has errors:\n%w", asFlags(bad))
	} else if err != nil {
		return err
	}
	if summary.Records == 0 { // as a step that failed leaves it
		return errors.New("the file holds no records")
	}
	report := "Published %s to %s"
	if c.DryRun {
		report = "Would publish %s to %s"
	}
	report = fmt.Sprintf(report, count(summary.Records, "record"), c.Topic)
	if summary.Deletions > 0 {
		report += ", including " + count(summary.Deletions, "deletion")
	}
	if summary.Copies > 0 {
		report += ", and removed " + count(summary.Copies, "copy") + " of their keys from other partitions"
	}
	_, err = fmt.Fprintf(out, "%s%s.\n", describeColumns(summary.Columns), report)
	return err
}

func (c *PublishCommand) options(cluster *clusters.Cluster) (options recordsfile.PublishOptions, err error) {
	if c.Mode != "" && c.Mode != "merge" || c.Confirm != "" || c.Atomic || c.OnConflict != "" {
		return options, errors.New("--mode, --confirm, --atomic and --on-conflict belong to a change, which needs --server")
	}
	if cluster.ReadOnly && !c.DryRun {
		return options, fmt.Errorf("cluster %s is read-only", cluster.Name)
	}
	if auth.InternalTopic(c.Topic) {
		return options, fmt.Errorf("%s is an internal topic, which is never changed from here", c.Topic)
	}
	view := cluster.Formats.View(c.Topic, format.Options{Decrypt: true})
	options = recordsfile.PublishOptions{
		Options:  recordsfile.Options{Format: recordsfile.Format(c.Format), Separator: c.Separator, KeyColumn: c.KeyColumn, Encode: encoder(view)},
		Decode:   func(stored []byte) []byte { return view.Editable(stored).Data },
		Producer: cluster.Producer.Options(), DryRun: c.DryRun, ByHash: c.ByHash,
	}
	options.Producer.Compression = cmp.Or(c.Compression, options.Producer.Compression)
	if chosen := map[string]kafkacore.Partitioner{"murmur2": kafkacore.Murmur2, "crc32": kafkacore.CRC32}[c.Partitioner]; chosen != nil {
		options.Producer.Partitioner = func(string) kafkacore.Partitioner { return chosen }
	}
	options.Types, err = recordsfile.ParseTypes(c.Types)
	return options, err
}

func describeColumns(columns []recordsfile.Column) string {
	var parts []string
	for _, c := range columns {
		if c.Key {
			c.Type = "the key"
		}
		parts = append(parts, fmt.Sprintf("%q (%s)", c.Name, c.Type))
	}
	if parts == nil {
		return ""
	}
	return "Columns: " + strings.Join(parts, ", ") + "\n"
}

var flagNames = strings.NewReplacer(
	"with format=", "with --format=", "or format=", "or --format=", "use format=", "use --format=", "(format=", "(--format=",
	"with separator=", "with --separator=", "or separator=", "or --separator=", "with types=", "with --types=", "with keyColumn", "with --key-column",
	", confirm=", ", --confirm=", "Pass onConflict=", "Pass --on-conflict=", "or onConflict=", "or --on-conflict=",
)

// asFlags spells the options that an error names as the command takes them.
func asFlags(err error) error { return errors.New(flagNames.Replace(err.Error())) }
