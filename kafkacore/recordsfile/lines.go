package recordsfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// headBytes is how much of a file is looked at to tell its format and column types.
const headBytes = 1 << 20

var errFileTooLarge = fmt.Errorf("the file is %w: the limit is %d GiB", kafkacore.ErrTooLarge, MaxFileBytes>>30)

// lines reads a file line by line.
type lines struct {
	source *bufio.Reader
	number int // of the line last returned
	long   []byte
}

func newLines(file io.Reader) *lines {
	text := transform.NewReader(bufio.NewReaderSize(&capped{file, MaxFileBytes}, 64<<10), unicode.BOMOverride(transform.Nop))
	return &lines{source: bufio.NewReaderSize(&newlines{source: text}, headBytes)}
}

func linesOf(text []byte) *lines { return &lines{source: bufio.NewReader(bytes.NewReader(text))} }

// head returns the first lines without consuming them.
func (l *lines) head() ([]byte, error) {
	head, err := l.source.Peek(headBytes)
	if err == io.EOF {
		return head, nil
	}
	if end := bytes.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end]
	}
	return head, err
}

// next returns a line, good until the next call, or io.EOF.
func (l *lines) next() ([]byte, error) {
	line, err := l.source.ReadSlice('\n')
	if err == bufio.ErrBufferFull {
		for l.long = append(l.long[:0], line...); err == bufio.ErrBufferFull; l.long = append(l.long, line...) {
			if len(l.long) > MaxRecordBytes {
				return nil, recordTooLarge(l.number + 1)
			}
			line, err = l.source.ReadSlice('\n')
		}
		line = l.long
	}
	switch {
	case err == nil:
		line = line[:len(line)-1]
	case err != io.EOF || len(line) == 0:
		return nil, err
	}
	l.number++
	if !utf8.Valid(line) {
		return line, lineError(l.number, "not UTF-8 text; save the file as UTF-8")
	}
	return line, nil
}

// nextFilled returns the next line that is neither blank nor a comment. Only
// its start is trimmed, since a tab at its end may be a tombstone's separator.
func (l *lines) nextFilled() ([]byte, error) {
	for {
		line, err := l.next()
		if line == nil && err != nil {
			return nil, err
		}
		// Files that were joined together have byte order marks inside.
		if line = trimStart(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 && line[0] != '#' {
			return line, err
		}
	}
}

// recordTooLarge ends the reading, since the record's end is unknown.
func recordTooLarge(line int) error {
	return Errors{*lineError(line, "the record is larger than the limit of %d MiB", MaxRecordBytes>>20)}
}

func trimStart(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// trim removes what Java's String.trim does.
func trim(text []byte) []byte {
	text = trimStart(text)
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// capped fails once more than its limit was read.
type capped struct {
	source io.Reader
	left   int64
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.source.Read(p)
	if c.left -= int64(n); c.left < 0 {
		return 0, errFileTooLarge
	}
	return n, err
}

// newlines turns CR LF and a lone CR into LF.
type newlines struct {
	source  io.Reader
	afterCR bool
}

func (r *newlines) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if !r.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	out := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			out = append(out, '\n')
		case b != '\n' || !r.afterCR:
			out = append(out, b)
		}
		r.afterCR = b == '\r'
	}
	return len(out), err
}
