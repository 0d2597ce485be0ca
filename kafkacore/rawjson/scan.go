// Package rawjson checks and takes apart JSON text without decoding it, so
// numbers keep their digits and nothing is allocated.
package rawjson

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 500

// Valid reports whether text is one JSON value in UTF-8, with optional white
// space around it.
func Valid(text []byte) bool {
	end := SkipValue(text, SkipSpace(text, 0))
	return end >= 0 && SkipSpace(text, end) == len(text)
}

// IsNumber reports whether text is exactly one JSON number.
func IsNumber(text []byte) bool { return skipNumber(text, 0) == len(text) }

// SkipSpace returns the first position from i on that is not white space.
func SkipSpace(text []byte, i int) int {
	for uint(i) < uint(len(text)) && text[i] <= ' ' && isSpace(text[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// SkipValue returns the end of the value that starts at i. If the value is not
// valid, the result is negative: its complement is the position of the fault.
func SkipValue(text []byte, i int) int { return skipValue(text, i, 0) }

// At returns the byte at i, or 0 past the end.
func At(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func skipValue(text []byte, i, depth int) int {
	switch At(text, i) {
	case '"':
		return skipString(text, i)
	case '{':
		return skipMembers(text, i, depth, '}')
	case '[':
		return skipMembers(text, i, depth, ']')
	case 't':
		return skipWord(text, i, "true")
	case 'f':
		return skipWord(text, i, "false")
	case 'n':
		return skipWord(text, i, "null")
	}
	return skipNumber(text, i)
}

func skipMembers(text []byte, i, depth int, closer byte) int {
	if depth == MaxDepth {
		return ^i
	}
	if i = SkipSpace(text, i+1); At(text, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if At(text, i) != '"' {
				return ^i
			}
			if i = skipString(text, i); i < 0 {
				return i
			}
			if i = SkipSpace(text, i); At(text, i) != ':' {
				return ^i
			}
			i = SkipSpace(text, i+1)
		}
		if i = skipValue(text, i, depth+1); i < 0 {
			return i
		}
		switch i = SkipSpace(text, i); At(text, i) {
		case ',':
			i = SkipSpace(text, i+1)
		case closer:
			return i + 1
		default:
			return ^i
		}
	}
}

func skipWord(text []byte, i int, word string) int {
	if end := i + len(word); end <= len(text) && string(text[i:end]) == word {
		return end
	}
	return ^i
}

func skipNumber(text []byte, i int) int {
	if At(text, i) == '-' {
		i++
	}
	if At(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if At(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if At(text, i)|0x20 == 'e' {
		if i++; At(text, i) == '+' || At(text, i) == '-' {
			i++
		}
		i = skipDigits(text, i)
	}
	return i
}

func skipDigits(text []byte, start int) int {
	i := start
	for uint(i) < uint(len(text)) && text[i]-'0' < 10 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

func skipString(text []byte, i int) int {
	for i++; ; {
		switch i = skipPlain(text, i); {
		case At(text, i) == '"':
			return i + 1
		case At(text, i) == '\\':
			_, size := Escape(text[i:])
			if size == 0 {
				return ^i
			}
			i += size
		case At(text, i) < ' ':
			return ^i
		default:
			_, size := utf8.DecodeRune(text[i:])
			if size == 1 {
				return ^i
			}
			i += size
		}
	}
}

// skipPlain passes the ASCII that stands for itself in a string, eight bytes at
// a time. The subtractions borrow only above a byte that stops the scan anyway.
func skipPlain(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		if stop := (w | (w - ones*' ') | (w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones)) & highs; stop != 0 {
			return i + bits.TrailingZeros64(stop)/8
		}
	}
	for i < len(text) && text[i]-' ' < utf8.RuneSelf-' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}
