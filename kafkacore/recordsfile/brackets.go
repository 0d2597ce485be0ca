package recordsfile

import (
	"bytes"
	"io"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// brackets follows the nesting of lenient JSON from line to line.
type brackets struct {
	depth, deepest int
	quote          byte // that ends the string we are in
	inToken        bool // a quote is then a part of the token, as in O'Brien
}

func opensBracket(text []byte) bool { return len(text) > 0 && (text[0] == '{' || text[0] == '[') }

// scan reads on until the outermost bracket closes, and returns what follows it.
func (b *brackets) scan(text []byte) (rest []byte) {
	unended := false // no comment ends in the rest of the line
	for i := 0; i < len(text); i++ {
		c := text[i]
		if b.quote != 0 {
			switch c {
			case '\\':
				i++
			case b.quote:
				b.quote = 0
			}
			continue
		}
		inToken := false
		switch c {
		case '{', '[':
			b.depth++
			b.deepest = max(b.deepest, b.depth)
		case '}', ']':
			if b.depth--; b.depth == 0 {
				return text[i+1:]
			}
		case '"', '\'':
			if inToken = b.inToken; !inToken {
				b.quote = c
			}
		case ',', ':', ';', '=', '>', ' ', '\t':
		case '/':
			if inToken = true; !unended && bytes.HasPrefix(text[i:], []byte("/*")) {
				end := bytes.Index(text[i+2:], []byte("*/"))
				if unended = end < 0; !unended {
					i, inToken = i+end+3, false
				}
			}
		default:
			inToken = true
		}
		b.inToken = inToken
	}
	return nil
}

// join returns a value that starts with a bracket, with as many more lines as
// it takes to close it. Those are trimmed and joined with nothing between them.
func (l *lines) join(buffer *[]byte, start []byte) (value []byte, joined bool, err error) {
	if rawjson.SkipValue(start, 0) >= 0 { // as most are, and faster to tell
		return start, false, nil
	}
	first, value := l.number, start
	var nesting brackets
	var badLine error
	for nesting.scan(start); nesting.depth > 0; joined = true {
		if !joined {
			value = append((*buffer)[:0], start...)
		}
		line, err := l.nextFilled()
		switch {
		case err == io.EOF:
			return nil, false, lineError(first, "the value is unfinished: its %q is never closed (format=records takes each line as it is)", value[0])
		case line == nil:
			return nil, false, err
		case len(value)+len(line) > MaxRecordBytes:
			return nil, false, recordTooLarge(first)
		case badLine == nil:
			badLine = err
		}
		nesting.scan(line)
		value = append(value, trim(line)...)
		*buffer = value
	}
	if nesting.deepest > MaxDepth {
		return nil, false, tooDeep(first)
	}
	return value, joined, badLine
}

func tooDeep(line int) error {
	return lineError(line, "the value is nested more than %d deep", MaxDepth)
}
