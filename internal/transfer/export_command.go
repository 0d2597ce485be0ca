package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/internal/remote"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// ExportCommand holds what "console export" is told.
type ExportCommand struct {
	Topic        string    `required:"" placeholder:"NAME" help:"The topic."`
	Output       string    `short:"o" placeholder:"FILE" help:"Write to this file, whole or not at all, and not to standard output."`
	Format       string    `placeholder:"FORMAT" help:"jsonl (lossless, the default), records or csv (the default for an output named .csv)."`
	Separator    string    `placeholder:"TEXT" help:"What parts key and value, or cells; tab for a tab. A comma by default."`
	Prefix       string    `placeholder:"TEXT" help:"Only the keys that start with this."`
	Search       string    `placeholder:"TEXT" help:"Only the records with this in their key or value."`
	Filter       string    `placeholder:"CEL" help:"Only the records that match, such as 'value.rate > 1.1'."`
	At           time.Time `placeholder:"TIME" help:"The state at a past time, such as 2026-01-31T09:30:00Z."`
	AllowInexact bool      `help:"Accept a past state from which compaction or retention may have removed keys."`
}

func (c *ExportCommand) format() string {
	if c.Format == "" && strings.EqualFold(filepath.Ext(c.Output), ".csv") {
		return string(recordsfile.CSV)
	}
	return c.Format
}

// FromKafka reads the topic and writes the file.
func (c *ExportCommand) FromKafka(ctx context.Context, cluster *clusters.Cluster, stdout io.Writer) (err error) {
	sel := query.Selection{
		Topic: c.Topic, Keys: kafkacore.KeyPrefix([]byte(c.Prefix)), At: c.At,
		View: cluster.Formats.View(c.Topic, format.Options{Decrypt: true}),
	}
	if sel.Filter, err = filter.New(sel.View, c.Search, c.Filter); err != nil {
		return err
	}
	var shown progress
	defer shown.end()
	export, err := c.read(ctx, cluster, sel, &shown)
	if err != nil {
		return err
	}
	if err := c.save(stdout, &shown, export.Len(), func(w io.Writer) error { return export.Write(ctx, w) }); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Exported %s of %s.\n", count(export.Len(), "key"), c.Topic)
	return nil
}

// read waits for as long as the replay moves.
func (c *ExportCommand) read(ctx context.Context, cluster *clusters.Cluster, sel query.Selection, shown *progress) (*Export, error) {
	if _, err := cluster.Kafka.Topic(ctx, c.Topic); err != nil {
		return nil, err
	}
	options := ExportOptions{AllowInexact: c.AllowInexact}
	options.Format, options.Separator = recordsfile.Format(c.format()), c.Separator
	if sel.Patience = 200 * time.Millisecond; !c.At.IsZero() {
		sel.Patience = 24 * time.Hour // it tells of no progress, and ends by itself in an outage
	}
	shown.show("Reading", 0, 0)
	for moved := time.Now(); ; {
		export, err := NewExport(ctx, cluster, sel, options)
		replay, waiting := errors.AsType[*query.Replaying](err)
		if !waiting || time.Since(moved) > query.DefaultPatience && replay.Stalled != nil {
			return export, err
		}
		if shown.show("Reading", replay.Read, replay.Total); replay.Stalled == nil {
			moved = time.Now()
		}
	}
}

// Through downloads the file from a console.
func (c *ExportCommand) Through(ctx context.Context, console remote.Console, cluster string, stdout io.Writer) error {
	params := url.Values{
		"format": {c.format()}, "separator": {c.Separator}, "prefix": {c.Prefix}, "q": {c.Search}, "filter": {c.Filter},
		"allowInexact": {strconv.FormatBool(c.AllowInexact)},
	}
	if !c.At.IsZero() {
		params.Set("at", c.At.Format(time.RFC3339Nano))
	}
	response, err := console.Open(ctx, http.MethodGet, cluster, "/topics/"+url.PathEscape(c.Topic)+"/export", params, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	keys, _ := strconv.Atoi(response.Header.Get(CountHeader)) // only for the progress bar
	return c.save(stdout, new(progress), keys, func(w io.Writer) error {
		_, err := io.Copy(w, response.Body)
		return err
	})
}

// save gives write the output, and follows its progress by the lines.
func (c *ExportCommand) save(stdout io.Writer, shown *progress, keys int, write func(io.Writer) error) error {
	defer shown.end()
	var lines int64
	counter := meter(func(data []byte) {
		lines += int64(bytes.Count(data, []byte("\n")))
		shown.show("Writing", lines, int64(keys))
	})
	if c.Output == "" || c.Output == "-" {
		if isTerminal(stdout) { // a bar would garble the lines
			shown.end()
			return write(stdout)
		}
		return write(io.MultiWriter(stdout, counter))
	}
	if info, err := os.Stat(c.Output); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--output %s is not a plain file; leave it out to write to standard output", c.Output)
	}
	partial, err := os.CreateTemp(filepath.Dir(c.Output), "."+filepath.Base(c.Output)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }() // fails once it is renamed
	if err := errors.Join(write(io.MultiWriter(partial, counter)), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), c.Output)
}
