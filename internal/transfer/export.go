// Package transfer moves records into and out of topics without a journal:
// exports, files published from the command line, and applications' writes.
package transfer

import (
	"context"
	"errors"
	"io"
	"iter"
	"runtime"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// CountHeader tells a download's reader how many keys it will hold.
const CountHeader = "Tidemark-Count"

// ExportOptions says what file to make of a selection.
type ExportOptions struct {
	recordsfile.WriteOptions
	// AllowInexact accepts a past state that may lack keys.
	AllowInexact bool
}

// Export is a selection of a topic's state, frozen and ready to be written.
type Export struct {
	*query.Matches
	ExportOptions
	topic string
	view  *format.View
}

// NewExport waits for the topic's state and applies the selection.
func NewExport(ctx context.Context, cluster *clusters.Cluster, sel query.Selection, options ExportOptions) (*Export, error) {
	if err := options.Check(); err != nil {
		return nil, problem.New(problem.Invalid, "%w", err)
	}
	matches, err := query.Select(ctx, cluster, sel)
	if err != nil {
		return nil, err
	}
	if !matches.Exact && !options.AllowInexact {
		return nil, problem.New(problem.Conflict,
			"compaction or retention may have removed records from before that time, so keys could be missing; allowInexact=true (--allow-inexact) exports what is left")
	}
	return &Export{matches, options, sel.Topic, sel.View}, nil
}

// FileName returns a name for the file, and its media type.
func (e *Export) FileName() (name, mediaType string) {
	switch e.Format {
	case recordsfile.JSONL:
		return e.topic + ".jsonl", "application/x-ndjson"
	case recordsfile.CSV:
		return e.topic + ".csv", "text/csv; charset=utf-8"
	}
	return e.topic + ".txt", "text/plain; charset=utf-8"
}

// Write writes the file. A record that the format cannot hold is reported
// before the first byte. JSONL holds the stored bytes; the other formats hold
// keys and values as the reader sees them.
func (e *Export) Write(ctx context.Context, w io.Writer) error {
	if e.Format == recordsfile.JSONL {
		return e.writeJSONL(ctx, w)
	}
	err := recordsfile.Write(w, e.readable(ctx), e.WriteOptions)
	if errors.Is(err, recordsfile.ErrUnfit) {
		return problem.New(problem.Unprocessable, "%w", err)
	}
	return err
}

func (e *Export) readable(ctx context.Context) iter.Seq2[kafkacore.Record, error] {
	return func(yield func(kafkacore.Record, error) bool) {
		for r := range e.All() {
			err := ctx.Err()
			if !e.view.AsTyped(&r) {
				err = problem.New(problem.Unprocessable, "key %.60q cannot be written: it or its value cannot be read as text; %w", r.Key, recordsfile.ErrUnfit)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// chunk is some records on their way to becoming lines.
type chunk struct {
	records []kafkacore.Record
	lines   []byte
	done    chan struct{}
}

// writeJSONL encodes chunks on all processors, and writes them in order.
func (e *Export) writeJSONL(ctx context.Context, w io.Writer) error {
	var underWay []*chunk
	for next := 0; next < e.Len() || len(underWay) > 0; {
		c := &chunk{done: make(chan struct{}, 1)}
		if len(underWay) > 2*runtime.GOMAXPROCS(0) || next == e.Len() {
			c, underWay = underWay[0], underWay[1:]
			<-c.done
			if _, err := w.Write(c.lines); err != nil || ctx.Err() != nil {
				return errors.Join(err, ctx.Err())
			}
		}
		if next < e.Len() {
			c.records = e.gather(c.records[:0], next)
			next, underWay = next+len(c.records), append(underWay, c)
			go func() {
				c.lines = c.lines[:0]
				for i := range c.records {
					c.lines = append(e.view.AppendExact(c.lines, &c.records[i]), '\n')
				}
				c.done <- struct{}{}
			}()
		}
	}
	return nil
}

// gather appends records from a position on, until their lines would fill a chunk.
func (e *Export) gather(records []kafkacore.Record, from int) []kafkacore.Record {
	const chunkBytes, step, lineOverhead = 512 << 10, 16, 100
	for size := 0; size < chunkBytes && from+len(records) < e.Len(); {
		had := len(records)
		records = e.Append(records, from+had, from+had+step)
		for i := had; i < len(records); i++ {
			size += len(records[i].Key) + len(records[i].Value) + lineOverhead
		}
	}
	return records
}
