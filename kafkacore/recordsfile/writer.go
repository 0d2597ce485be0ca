package recordsfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// ErrUnfit is returned for a record that a format cannot hold as it is.
var ErrUnfit = errors.New("the format jsonl holds any record")

// WriteOptions says how to write a file.
type WriteOptions struct {
	Format    Format // JSONL, the default, Records or CSV
	Separator string // a comma by default
}

// Check reports what is wrong with the options, or fills in their defaults.
func (o *WriteOptions) Check() (err error) {
	if o.Format, err = ParseFormat(string(o.Format)); err != nil {
		return err
	}
	if o.Format == Auto {
		o.Format = JSONL
	}
	o.Separator, err = parseSeparator(cmp.Or(o.Separator, ","))
	if err == nil && o.Format == CSV && !slices.Contains(tableSeparators, o.Separator) {
		err = fmt.Errorf("the separator of CSV is one of %q", tableSeparators)
	}
	return err
}

// encoder appends a record's line.
type encoder func(dst []byte, r *kafkacore.Record) ([]byte, error)

// Write writes records as a file from which a Reader gets the same keys and
// values. Only JSONL holds headers.
//
// For Records and CSV it ranges over the records twice: first to find CSV's
// columns, and any record that is unfit, before a byte is written.
func Write(w io.Writer, records iter.Seq2[kafkacore.Record, error], options WriteOptions) error {
	err := options.Check()
	if err != nil {
		return err
	}
	separator := []byte(options.Separator)
	out := bufio.NewWriterSize(w, 64<<10)
	var encode encoder
	switch options.Format {
	case JSONL:
		encode = func(dst []byte, r *kafkacore.Record) ([]byte, error) {
			r.Partition = max(0, r.Partition) // the shape has no way to say AnyPartition
			return recordjson.AppendExact(dst, r), nil
		}
	case Records, Multiline:
		encode = pairEncoder(separator)
		err = writeLines(bufio.NewWriter(io.Discard), records, encode)
	case CSV:
		table := &tableWriter{separator: separator, index: map[string]int{}}
		if err = writeLines(bufio.NewWriter(io.Discard), records, table.learn); err == nil {
			_, err = out.Write(table.header())
		}
		encode = table.appendRow
	}
	if err != nil {
		return err
	}
	return writeLines(out, records, encode)
}

func writeLines(out *bufio.Writer, records iter.Seq2[kafkacore.Record, error], encode encoder) error {
	var line []byte
	var current kafkacore.Record
	for record, err := range records {
		if err != nil {
			return err
		}
		current = record
		if line, err = encode(line[:0], &current); err != nil {
			return fmt.Errorf("key %.60q cannot be written: %w; %w", record.Key, err, ErrUnfit)
		}
		line = append(line, '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func pairEncoder(separator []byte) encoder {
	return func(dst []byte, r *kafkacore.Record) ([]byte, error) {
		key := r.Key
		if bytes.IndexByte(key, '#') >= 0 {
			key = bytes.ReplaceAll(key, []byte("#"), []byte(`\#`))
		}
		if dst = append(append(dst, key...), separator...); r.Value != nil && separator[0] != '\t' {
			dst = append(dst, ' ')
		}
		dst = append(dst, r.Value...)
		var nesting brackets
		if opensBracket(r.Value) {
			nesting.scan(r.Value)
		}
		switch read, value, err := splitPair(trimStart(dst), separator); {
		case r.Key == nil:
			return dst, errors.New("the record has no key")
		case !recordjson.IsText(dst):
			return dst, errors.New("it or its value is not text")
		case bytes.IndexByte(dst, '\n') >= 0 || bytes.IndexByte(dst, '\r') >= 0:
			return dst, errors.New("it or its value has a line break")
		case err != nil || !bytes.Equal(read, key) || emptyRow(dst) || bytes.HasPrefix(dst, []byte("\ufeff")):
			return dst, fmt.Errorf("it holds the separator %q, an open bracket, or white space at an end", separator)
		case r.Value != nil && len(value) == 0:
			return dst, errors.New("its value is blank, which would be read as a deletion")
		case len(value) != len(r.Value):
			return dst, errors.New("its value has white space at an end")
		case nesting.depth > 0 || nesting.deepest > MaxDepth:
			return dst, errors.New("its value opens a bracket that it does not close, or is nested too deep")
		}
		return dst, nil
	}
}

// tableWriter writes the CSV format: the key, then a column for each field.
type tableWriter struct {
	separator []byte
	names     []string
	index     map[string]int

	members object
	fields  [][]byte
	cell    []byte
}

var errNotObject = errors.New("its value is not a JSON object")

// learn adds the record's fields to the columns.
func (t *tableWriter) learn(dst []byte, r *kafkacore.Record) (_ []byte, err error) {
	if len(r.Key) == 0 || !recordjson.IsText(r.Key) || bytes.IndexByte(r.Key, '\r') >= 0 {
		return dst, errors.New("it is empty, not text, or holds a carriage return")
	}
	isObject := t.members.each(r.Value, func(name, _ []byte) {
		switch _, known := t.index[string(name)]; {
		case known:
		case len(name) == 0 || bytes.IndexByte(name, '\r') >= 0:
			err = fmt.Errorf("%q cannot be the name of a column", name)
		case len(t.names)+1 == MaxColumns:
			err = fmt.Errorf("the values have more than %d fields between them", MaxColumns-1)
		default:
			t.index[string(name)] = len(t.names)
			t.names = append(t.names, string(name))
		}
	})
	if !isObject {
		return dst, errNotObject
	}
	return dst, err
}

func (t *tableWriter) header() []byte {
	key := "key"
	for slices.Contains(t.names, key) {
		key = "_" + key
	}
	line := []byte(key)
	for _, name := range t.names {
		line = appendQuoted(append(line, t.separator...), guard([]byte(name), 0))
	}
	t.fields = make([][]byte, len(t.names))
	return append(line, '\n')
}

func (t *tableWriter) appendRow(dst []byte, r *kafkacore.Record) (_ []byte, err error) {
	clear(t.fields)
	isObject := t.members.each(r.Value, func(name, field []byte) {
		if i, known := t.index[string(name)]; known {
			t.fields[i] = field
		} else {
			err = fmt.Errorf("its field %q appeared after the header was written", name)
		}
	})
	if !isObject {
		return dst, errNotObject
	}
	t.cell = guard(append(t.cell[:0], r.Key...), 0)
	dst = appendQuoted(dst, t.cell)
	for _, field := range t.fields {
		if dst = append(dst, t.separator...); field != nil {
			t.cell = appendCell(t.cell[:0], field)
			dst = appendQuoted(dst, t.cell)
		}
	}
	return dst, err
}

var splitsCells = [256]bool{'"': true, ',': true, ';': true, '|': true, '\t': true, '\r': true, '\n': true}

// appendQuoted quotes a cell that any reader could split, trim or skip.
func appendQuoted(dst, cell []byte) []byte {
	first, _ := utf8.DecodeRune(cell)
	if !slices.ContainsFunc(cell, func(c byte) bool { return splitsCells[c] }) &&
		len(bytes.TrimSpace(cell)) == len(cell) && first > ' ' && first != '#' && first != '\ufeff' {
		return append(dst, cell...)
	}
	dst = append(dst, '"')
	for part := range bytes.SplitAfterSeq(cell, []byte(`"`)) {
		dst = append(append(dst, part...), '"')
	}
	return dst
}
