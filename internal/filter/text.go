package filter

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
)

// needle finds a text, whatever its case.
type needle struct {
	lower []byte
	ascii bool
}

func newNeedle(text string) *needle {
	lower := bytes.ToLower([]byte(text))
	return &needle{lower, !bytes.ContainsFunc(lower, func(r rune) bool { return r >= utf8.RuneSelf })}
}

func (n *needle) inRecord(s *subject) bool {
	value := s.view.SearchValue(&s.scratch, s.record.Value)
	if n.in(value) || n.in(s.view.SearchKey(s.record.Key)) {
		return true
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return false
	}
	// Many producers store Müller as "M\u00fcller".
	s.unescaped, _ = rawjson.AppendUnescaped(s.unescaped[:0], value)
	return n.in(s.unescaped)
}

// in looks at eight places at a time for the needle's first and last bytes,
// with the bit that tells ASCII's cases apart set, and then checks those places.
func (n *needle) in(text []byte) bool {
	if !n.ascii {
		return utf8.RuneCount(text) < len(text) && bytes.Contains(bytes.ToLower(text), n.lower)
	}
	const ones, highs, cases = 0x0101010101010101, 0x8080808080808080, 0x2020202020202020
	last := len(n.lower) - 1
	head, tail := uint64(n.lower[0])*ones|cases, uint64(n.lower[last])*ones|cases
	i := 0
	for ; i+last+8 <= len(text); i += 8 {
		differs := (binary.LittleEndian.Uint64(text[i:]) | cases ^ head) | (binary.LittleEndian.Uint64(text[i+last:]) | cases ^ tail)
		for places := (differs - ones) &^ differs & highs; places != 0; places &= places - 1 {
			if n.starts(text[i+bits.TrailingZeros64(places)/8:]) {
				return true
			}
		}
	}
	for ; i+last < len(text); i++ {
		if n.starts(text[i:]) {
			return true
		}
	}
	return false
}

func (n *needle) starts(text []byte) bool {
	for i, want := range n.lower {
		if c := text[i]; c != want && (c-'A' >= 26 || c|0x20 != want) {
			return false
		}
	}
	return true
}
