package changes

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
)

// File says how a change's file was read. The file itself is not kept.
type File struct {
	Name      string               `json:"name,omitempty"`
	Format    recordsfile.Format   `json:"format"`
	Separator string               `json:"separator,omitempty"`
	Columns   []recordsfile.Column `json:"columns,omitempty"`
}

// BadFile is the error for a file with bad lines.
type BadFile struct {
	File  *File // nil if not even its format could be told
	Lines recordsfile.Errors
}

func (b *BadFile) Error() string {
	return "nothing was written, since the file has errors:\n" + b.Lines.Error()
}

// PreviewFile is Preview for a records file, whose keys and values go through
// the topic's format. A plain log is appended to, and where retention expires
// records, unchanged keys are rewritten. For bad lines the error is a *BadFile.
func (s *Service) PreviewFile(ctx context.Context, cluster *clusters.Cluster, req Request, file io.Reader, options recordsfile.Options) (*Change, error) {
	options.Name = printable(options.Name)
	req.file, req.Title = true, cmp.Or(req.Title, options.Name, "Records without a file name")
	return s.preview(ctx, cluster, req, func(d *draft) error {
		err := d.addFile(file, options)
		if lines, ok := errors.AsType[recordsfile.Errors](err); ok {
			return problem.New(problem.Unprocessable, "%w", &BadFile{d.File, lines}).With("errors", lines)
		}
		return err
	})
}

func (d *draft) addFile(file io.Reader, options recordsfile.Options) error {
	var current []kafkacore.Record // of the record that was encoded last
	options.Encode = func(w *recordjson.Write) (r kafkacore.Record, err error) {
		if r.Key, err = d.storedKey(w.Key); err != nil {
			return r, err
		}
		current, r.Headers = d.current(r.Key), w.Headers
		r.Value, err = d.lens.EncodeValue(w.Value, winningValue(current))
		return r, err
	}
	if d.state != nil {
		options.Current = func(typed []byte) []byte {
			key, err := d.storedKey(recordjson.Field{Data: typed, Encoding: recordjson.Text})
			if err != nil {
				return nil // Encode reports it
			}
			return d.editable(winningValue(d.current(key)))
		}
		options.Sample = func(yield func([]byte) bool) {
			for record := range d.state.Range(kafkacore.KeyRange{}) {
				if value := d.editable(record.Value); value != nil && !yield(value) {
					return
				}
			}
		}
	}
	reader, err := recordsfile.NewReader(file, options)
	if err != nil {
		return problem.New(cmp.Or(problem.Of(err).Kind, problem.Invalid), "%w", err)
	}
	d.File = &File{Name: options.Name, Format: reader.Format(), Separator: reader.Separator(), Columns: reader.Columns()}
	d.ledger.Rules.KeepHeaders = !reader.Format().HasHeaders()

	var failure error // no fault of a line
	err = reader.Each(func(e *recordsfile.Entry) error {
		if err := d.check(&e.Record, current); err != nil {
			return err
		}
		if failure = d.add(&e.Record, current); failure != nil {
			return context.Canceled
		}
		return nil
	})
	if err == nil && len(d.out.index) == 0 && d.Mode != Replace {
		return problem.New(problem.Unprocessable, "the file holds no records")
	}
	return cmp.Or(failure, err)
}

func (d *draft) editable(value []byte) []byte {
	if field := d.lens.Editable(value); !field.IsBinary() {
		return field.Data
	}
	return nil
}

func winningValue(copies []kafkacore.Record) []byte {
	if len(copies) == 0 {
		return nil
	}
	return copies[0].Value
}
