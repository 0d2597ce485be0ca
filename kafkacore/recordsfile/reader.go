package recordsfile

import (
	"cmp"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// Entry is one record of a file. Its partition is kafkacore.AnyPartition, and
// its bytes are good until the next entry is read: Clone what you keep.
type Entry struct {
	Line int // where the record starts
	kafkacore.Record
}

// parser returns a record's first line, a *LineError after which it can go on,
// or another error, such as io.EOF, after which it cannot.
type parser interface {
	next(*recordjson.Write) (line int, err error)
}

// Reader reads a file once, from its start to its end.
type Reader struct {
	parser    parser
	format    Format
	separator string
	columns   []Column
	encode    func(*recordjson.Write) (kafkacore.Record, error)
	file      io.Closer // if the reader opened it
}

// Open reads the file at a path. Close the reader after.
func Open(path string, options Options) (*Reader, error) {
	file, err := os.Open(path)
	return own(file, err, options)
}

// OpenFS reads a file of fsys, such as an embed.FS. Close the reader after.
func OpenFS(fsys fs.FS, name string, options Options) (*Reader, error) {
	file, err := fsys.Open(name)
	return own(file, err, options)
}

func own(file fs.File, err error, options Options) (*Reader, error) {
	if err != nil {
		return nil, err
	}
	r, err := NewReader(file, options)
	if err != nil {
		_ = file.Close() // it was only read
		return nil, err
	}
	r.file = file
	return r, nil
}

// NewReader looks at the start of a file to settle what the options leave open.
// If that is ambiguous or wrong, the error is of type Errors.
func NewReader(file io.Reader, options Options) (r *Reader, err error) {
	if err := options.describe(file); err != nil {
		return nil, err
	}
	if options.Format, err = ParseFormat(string(options.Format)); err != nil {
		return nil, err
	}
	r = &Reader{format: options.Format, encode: options.encoder()}
	if options.Separator, err = parseSeparator(options.Separator); err != nil {
		return nil, err
	}
	l := newLines(file)
	head, err := l.head()
	if err = cmp.Or(err, refuseForeign(head)); err == nil && r.format == Auto {
		r.format, err = detectFormat(head, &options)
	}
	if err == nil {
		err = r.start(l, head, &options)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// describe takes the name from a file that knows it, and refuses one that is too large at once.
func (o *Options) describe(file io.Reader) error {
	if file, ok := file.(fs.File); ok {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if o.Name = cmp.Or(o.Name, info.Name()); info.Size() > MaxFileBytes {
			return errFileTooLarge
		}
	}
	return nil
}

func (r *Reader) start(l *lines, head []byte, options *Options) (err error) {
	switch r.format {
	case JSONL:
		r.parser = &jsonLines{lines: l}
	case CSV:
		r.separator = tableSeparator(head, options.Separator)
		t, err := newTable(l, head, r.separator, options)
		if err != nil {
			return err
		}
		for _, c := range t.columns {
			if c.Name != "" {
				r.columns = append(r.columns, c.Column)
			}
		}
		r.parser = t
	default:
		if r.separator = options.Separator; r.separator == "" {
			r.separator, err = pairSeparator(head)
		}
		r.parser = &pairs{
			lines: l, separator: []byte(r.separator), guessed: options.Separator == "", detected: options.Format == Auto, literal: r.format == Records,
		}
	}
	return err
}

// Format returns the format in which the file is read. For a file of keys and
// values, Auto becomes Multiline, which reads one-line records too.
func (r *Reader) Format() Format { return r.format }

// Separator returns the separator in use, or "" for JSONL.
func (r *Reader) Separator() string { return r.separator }

// Columns returns a CSV file's columns.
func (r *Reader) Columns() []Column { return r.columns }

// Close closes a file that Open or OpenFS opened.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// All yields the records in order. It goes on after an error of type
// *LineError, and ends after any other.
func (r *Reader) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var w recordjson.Write
		for {
			var entry Entry
			var err error
			if entry.Line, err = r.parser.next(&w); err == nil {
				if entry.Record, err = r.encode(&w); err != nil {
					err = blame(entry.Line, err)
				}
			}
			entry.Partition = kafkacore.AnyPartition
			if _, goOn := err.(*LineError); err == io.EOF || !yield(entry, err) || err != nil && !goOn {
				return
			}
		}
	}
}

// Each calls check for every good record. If there are bad lines, or check
// finds fault with records, it returns all of those as Errors. An error that
// says nothing of the record (kafkacore.ErrUnavailable, or the end of a
// context) is returned at once, as it is.
func (r *Reader) Each(check func(*Entry) error) error {
	var bad Errors
	var current Entry
	for entry, err := range r.All() {
		if current = entry; err == nil {
			if err = check(&current); err != nil {
				err = blame(entry.Line, err)
			}
		}
		switch err := err.(type) {
		case nil:
		case *LineError:
			bad = append(bad, *err)
		case Errors:
			bad = append(bad, err...)
		default:
			return err
		}
		if len(bad) >= maxErrors {
			break
		}
	}
	if bad != nil {
		slices.SortStableFunc(bad, func(a, b LineError) int { return a.Line - b.Line })
		return bad
	}
	return nil
}
