package recordsfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tidemark-kafka/tidemark/kafkacore/codec"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// separators are those that a file may use without saying so, the default first.
var separators = []string{",", ";", "\t"}

// pairs parses the Records and Multiline formats.
type pairs struct {
	lines     *lines
	separator []byte
	guessed   bool // the separator was not given
	detected  bool // nor was the format
	literal   bool

	key, joined, strict []byte
}

func (p *pairs) next(w *recordjson.Write) (int, error) {
	line, err := p.lines.nextFilled()
	for err == nil && emptyRow(line) {
		line, err = p.lines.nextFilled()
	}
	if err != nil {
		return 0, err
	}
	number := p.lines.number
	key, value, err := splitPair(line, p.separator)
	if err != nil {
		return 0, lineError(number, "%v", err)
	}
	if rival := rivalIn(key, p.separator); p.guessed && rival != "" && bytes.Contains(key, []byte(rival+" ")) {
		return 0, ambiguousKey(number, key, string(p.separator), rival)
	}
	if p.detected && savedAsCells(line, key, value, p.separator) {
		return 0, lineError(number, "this looks like a spreadsheet's row, whose quotes or empty cells would become a part of the record; give the file a header and use format=csv, or take its lines as they are with format=records")
	}
	if p.key = append(p.key[:0], key...); bytes.IndexByte(key, '#') >= 0 {
		p.key = bytes.ReplaceAll(key, []byte(`\#`), []byte("#"))
	}
	if value, err = p.value(number, value); err != nil {
		return 0, err
	}
	*w = recordjson.Write{Key: recordjson.Field{Data: notNil(p.key), Encoding: recordjson.Text}, Value: recordjson.Field{Data: value}}
	return number, nil
}

func (p *pairs) value(number int, start []byte) ([]byte, error) {
	switch {
	case len(start) == 0:
		return nil, nil
	case !opensBracket(start) || p.literal && len(start) <= MaxDepth:
		return start, nil
	case p.literal:
		var nesting brackets
		if nesting.scan(start); nesting.deepest > MaxDepth {
			return nil, tooDeep(number)
		}
		return start, nil
	}
	value, joined, err := p.lines.join(&p.joined, start)
	if err != nil || !joined {
		return value, err
	}
	p.strict, err = codec.AppendStrictJSON(p.strict[:0], value)
	if syntax, ok := errors.AsType[*codec.SyntaxError](err); ok {
		return nil, lineError(number, "the value that ends on line %d is not JSON once its lines are joined: %s near %q; is a comma or a bracket missing?",
			p.lines.number, syntax.Reason, value[max(0, syntax.Offset-20):min(len(value), syntax.Offset+10)])
	}
	return value, err
}

func notNil(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}

// emptyRow reports whether a line is what a spreadsheet saves for a row without cells.
func emptyRow(line []byte) bool {
	return (line[0] == ',' || line[0] == ';') && len(bytes.Trim(line, ",; \t")) == 0
}

// splitPair cuts a line at its first separator, which must not lie inside brackets.
func splitPair(line, separator []byte) (key, value []byte, err error) {
	key, value, found := bytes.Cut(line, separator)
	if !found {
		return nil, nil, fmt.Errorf("no separator: expected %q between a key and its value", separator)
	}
	if key = trim(key); unclosed(key) {
		rival := rivalIn(key, separator)
		if rival != "" {
			return nil, nil, fmt.Errorf("the first %q is inside brackets, so the key would be %.60q; if %q ends the key, use it on every line, with %s",
				separator, key, rival, separatorOption(rival))
		}
		if bytes.ContainsAny(value, "}]") {
			return nil, nil, fmt.Errorf("the first %q is inside brackets, so the key would be %.60q; put %[1]q after the key, or choose another separator", separator, key)
		}
	}
	return key, trim(value), nil
}

func unclosed(key []byte) bool {
	depth := 0
	for _, c := range key {
		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			depth = max(0, depth-1)
		}
	}
	return depth > 0
}

// rivalIn returns the first of the usual separators, other than the one in use, that a key holds.
func rivalIn(key, separator []byte) string {
	for _, c := range key {
		if (c == ',' || c == ';' || c == '\t') && c != separator[0] {
			return string(c)
		}
	}
	return ""
}

func ambiguousKey(line int, key []byte, separator, rival string) *LineError {
	return lineError(line, "the separator could be %q or %q: with the first, the key is %.60q; say which with %s or %s",
		separator, rival, key, separatorOption(separator), separatorOption(rival))
}

// pairSeparator finds the separator that splits most of the first lines. If
// another one is in half of the resulting keys, it could be either.
func pairSeparator(head []byte) (string, error) {
	type tally struct {
		split, contested int
		doubt            *LineError
	}
	tallies := make([]tally, len(separators))
	var nesting brackets
	for l := linesOf(head); l.number < 1000; {
		line, _ := l.nextFilled()
		if line == nil {
			break
		}
		if nesting.depth > 0 {
			nesting.scan(line)
			continue
		}
		if emptyRow(line) {
			continue
		}
		for i, separator := range separators {
			key, value, err := splitPair(line, []byte(separator))
			if err != nil {
				continue
			}
			if opensBracket(value) && nesting.depth == 0 {
				nesting.scan(value)
			}
			tallies[i].split++
			if rival := rivalIn(key, []byte(separator)); rival != "" {
				if tallies[i].contested++; tallies[i].doubt == nil {
					tallies[i].doubt = ambiguousKey(l.number, key, separator, rival)
				}
			}
		}
	}
	best := 0
	for i, t := range tallies {
		if t.split > tallies[best].split {
			best = i
		}
	}
	if t := tallies[best]; t.doubt != nil && 2*t.contested >= t.split {
		return "", Errors{*t.doubt}
	}
	return separators[best], nil
}
