package codec

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// SyntaxError says where a text stops being lenient JSON.
type SyntaxError struct {
	Offset int // in bytes; the text's length if it ends too soon
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Reason, e.Offset+1) }

// AppendStrictJSON appends lenient JSON, as Gson reads it, in compact standard
// form. Numbers keep their digits and members their order.
//
// Lenient JSON allows bare or single-quoted names and strings, = or => for a
// colon, a semicolon for a comma, comments, keywords in any case, and empty
// array slots, which are null. The error is a *SyntaxError.
func AppendStrictJSON(dst, lenient []byte) ([]byte, error) {
	c := converter{in: lenient, out: dst}
	if !utf8.Valid(lenient) {
		return dst, &SyntaxError{Reason: "not UTF-8 text"}
	}
	c.take("\ufeff")
	c.peek()
	c.take(")]}'\n") // the prefix that keeps a response from running as a script
	c.value(0)
	if c.at = rawjson.SkipSpace(c.in, c.at); c.at < len(c.in) { // Gson allows no comment here
		c.fail("text after the value")
	}
	if c.err != nil {
		return dst, c.err
	}
	return c.out, nil
}

type converter struct {
	in, out []byte
	at      int
	err     error
}

// fail keeps the first fault and moves to the end, where every loop stops.
func (c *converter) fail(reason string) {
	if c.err == nil {
		c.err = &SyntaxError{c.at, reason}
	}
	c.at = len(c.in)
}

func (c *converter) take(prefix string) bool {
	found := len(c.in)-c.at >= len(prefix) && string(c.in[c.at:c.at+len(prefix)]) == prefix
	if found {
		c.at += len(prefix)
	}
	return found
}

// peek passes white space and comments, and returns the next byte.
func (c *converter) peek() byte {
	for {
		c.at = rawjson.SkipSpace(c.in, c.at)
		switch {
		case c.take("#"), c.take("//"):
			for c.at < len(c.in) && c.in[c.at] != '\n' && c.in[c.at] != '\r' {
				c.at++
			}
		case c.take("/*"):
			if end := bytes.Index(c.in[c.at:], []byte("*/")); end >= 0 {
				c.at += end + 2
			} else {
				c.fail("unfinished comment")
			}
		default:
			return rawjson.At(c.in, c.at)
		}
	}
}

func (c *converter) value(depth int) {
	switch c.peek() {
	case '{':
		c.members(depth, '}')
	case '[':
		c.members(depth, ']')
	case '"', '\'':
		c.quoted()
	default:
		token := c.bare("expected a value")
		for _, word := range []string{"true", "false", "null"} {
			if len(token) == len(word) && bytes.EqualFold(token, []byte(word)) {
				c.out = append(c.out, word...)
				return
			}
		}
		if rawjson.IsNumber(token) {
			c.out = append(c.out, token...)
		} else {
			c.out = rawjson.AppendString(c.out, token)
		}
	}
}

func (c *converter) members(depth int, closer byte) {
	if depth == rawjson.MaxDepth {
		c.fail(fmt.Sprintf("nested more than %d deep", rawjson.MaxDepth))
		return
	}
	c.copyByte()
	for more := c.peek() != closer; more; {
		switch next := c.peek(); {
		case closer == '}':
			c.name()
			c.value(depth + 1)
		case next == ',', next == ';', next == ']':
			c.out = append(c.out, "null"...)
		default:
			c.value(depth + 1)
		}
		c.peek()
		if more = c.take(",") || c.take(";"); more {
			c.out = append(c.out, ',')
		}
	}
	if c.peek() != closer {
		c.fail("expected , or " + string(closer))
		return
	}
	c.copyByte()
}

func (c *converter) copyByte() {
	c.out = append(c.out, c.in[c.at])
	c.at++
}

func (c *converter) name() {
	if next := c.peek(); next == '"' || next == '\'' {
		c.quoted()
	} else {
		c.out = rawjson.AppendString(c.out, c.bare("expected a name"))
	}
	if c.peek(); !c.take(":") && !c.take("=>") && !c.take("=") {
		c.fail("expected : or =")
	}
	c.out = append(c.out, ':')
}

var endsToken = [256]bool{
	'/': true, '\\': true, ';': true, '#': true, '=': true, '{': true, '}': true, '[': true, ']': true,
	':': true, ',': true, ' ': true, '\t': true, '\f': true, '\r': true, '\n': true,
}

func (c *converter) bare(missing string) []byte {
	start := c.at
	for c.at < len(c.in) && !endsToken[c.in[c.at]] {
		c.at++
	}
	if c.at == start {
		c.fail(missing)
		return nil
	}
	return c.in[start:c.at]
}

func (c *converter) quoted() {
	quote := c.in[c.at]
	c.at++
	c.out = append(c.out, '"')
	for {
		start := c.at
		for c.at < len(c.in) && c.in[c.at] != quote && c.in[c.at] != '\\' {
			c.at++
		}
		c.out = rawjson.AppendEscaped(c.out, c.in[start:c.at])
		switch {
		case c.at == len(c.in):
			c.fail("unfinished string")
			return
		case c.in[c.at] == quote:
			c.at++
			c.out = append(c.out, '"')
			return
		case c.take(`\'`):
			c.out = append(c.out, '\'')
		case c.take("\\\n"):
			c.out = append(c.out, `\n`...)
		default:
			_, size := rawjson.Escape(c.in[c.at:])
			if size == 0 {
				c.fail("unknown escape")
			}
			c.out = append(c.out, c.in[c.at:c.at+size]...)
			c.at += size
		}
	}
}
