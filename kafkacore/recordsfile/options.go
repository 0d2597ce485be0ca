// Package recordsfile reads and writes files of Kafka records, and publishes
// them. It streams, so its memory does not grow with the file.
//
// There are four formats: one "key, value" a line; the same with values that
// span lines; JSON Lines; and CSV with a header. Files may be UTF-8 or, with a
// byte order mark, UTF-16, with any line ends. Where a file can be read in two
// ways, the error names the option that settles it.
package recordsfile

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// Limits on a file. Past one of them, it is refused.
const (
	MaxFileBytes   = 1 << 30
	MaxRecordBytes = 64 << 20 // as written in the file
	MaxDepth       = rawjson.MaxDepth
	MaxColumns     = 1000
)

// Format is a kind of records file.
type Format string

// The formats.
const (
	Auto      Format = "auto"      // told from the file's name and first lines
	Records   Format = "records"   // "key, value", each line taken literally
	Multiline Format = "multiline" // the same, but a value goes on until its brackets balance
	JSONL     Format = "jsonl"     // one JSON record a line; holds any record exactly
	CSV       Format = "csv"       // a key column; the other columns become a JSON object
)

// ParseFormat reads a format's name. An empty one is Auto.
func ParseFormat(name string) (Format, error) {
	format := cmp.Or(Format(strings.ToLower(name)), Auto)
	if !slices.Contains([]Format{Auto, Records, Multiline, JSONL, CSV}, format) {
		return "", fmt.Errorf("format %q is not one of auto, records, multiline, jsonl and csv", name)
	}
	return format, nil
}

// HasHeaders reports whether the format carries record headers.
func (f Format) HasHeaders() bool { return f == JSONL }

// Options says how to read a file. The zero value works it out.
type Options struct {
	Format Format
	// Separator parts a key from its value, or CSV cells. "tab" is a tab. By
	// default it is whichever of comma, semicolon and tab the file uses.
	Separator string
	// Name is the file's name, whose extension helps Auto.
	Name string

	// KeyColumn is the CSV column that holds the keys: by default the one named
	// "key", else the first.
	KeyColumn string
	// Types sets the types of CSV columns, by name.
	Types map[string]ColumnType
	// Sample yields values of the topic, whose fields give CSV columns their types.
	Sample iter.Seq[[]byte]
	// Current returns the present value of a key, or nil. A CSV cell that shows
	// what the field holds keeps that field, and a row of such cells keeps the
	// value's bytes, so an export that nobody edited changes nothing.
	Current func(key []byte) []byte

	// Encode turns what the file says into the bytes to store, for topics with
	// a schema or encryption. The default is Write.Record.
	Encode func(*recordjson.Write) (kafkacore.Record, error)
}

func (o *Options) encoder() func(*recordjson.Write) (kafkacore.Record, error) {
	if o.Encode == nil {
		return (*recordjson.Write).Record
	}
	return o.Encode
}

func parseSeparator(text string) (string, error) {
	if strings.EqualFold(text, "tab") || text == `\t` {
		return "\t", nil
	}
	if strings.ContainsAny(text, "\"\r\n") {
		return "", fmt.Errorf("%q cannot be a separator", text)
	}
	return text, nil
}

// separatorOption spells the option that chooses a separator.
func separatorOption(separator string) string {
	if separator == "\t" {
		return "separator=tab"
	}
	return fmt.Sprintf("separator=%q", separator)
}
