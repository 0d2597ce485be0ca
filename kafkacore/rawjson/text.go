package rawjson

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const escapeLetters, escapedBytes = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become
// U+FFFD.
func AppendString(dst, text []byte) []byte {
	return append(AppendEscaped(append(dst, '"'), text), '"')
}

// AppendEscaped is AppendString without the quotes.
func AppendEscaped(dst, text []byte) []byte {
	for {
		plain := skipPlain(text, 0)
		if dst = append(dst, text[:plain]...); plain == len(text) {
			return dst
		}
		r, size := utf8.DecodeRune(text[plain:])
		if r >= utf8.RuneSelf {
			dst = utf8.AppendRune(dst, r)
		} else if i := strings.IndexByte(escapedBytes, byte(r)); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), text[plain:plain+1])
		}
		text = text[plain+size:]
	}
}

// AppendUnescaped appends text with its escapes resolved. It reports false if
// one stands for no character, such as half a surrogate pair; that one is kept.
func AppendUnescaped(dst, text []byte) (_ []byte, ok bool) {
	for ok = true; ; {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...), ok
		}
		r, size := Escape(text[i:])
		if size == 0 || utf16.IsSurrogate(r) {
			r, size, ok = '\\', 1, false
		}
		dst, text = utf8.AppendRune(append(dst, text[:i]...), r), text[i+size:]
	}
}

// Escape reads the escape that text starts with, a surrogate pair as one.
// The size is 0 if there is none.
func Escape(text []byte) (r rune, size int) {
	if i := strings.IndexByte(escapeLetters, At(text, 1)); i >= 0 {
		return rune(escapedBytes[i]), 2
	}
	if r = codeUnit(text); r < 0 {
		return 0, 0
	}
	if pair := utf16.DecodeRune(r, codeUnit(text[6:])); pair != utf8.RuneError {
		return pair, 12
	}
	return r, 6
}

func codeUnit(text []byte) rune {
	var unit [2]byte
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(unit[:], text[2:6]); err != nil {
		return -1
	}
	return rune(unit[0])<<8 | rune(unit[1])
}

// AppendCompact appends valid JSON without the white space between its tokens.
func AppendCompact(dst, text []byte) []byte {
	for i := SkipSpace(text, 0); i < len(text); i = SkipSpace(text, i) {
		end := i + 1
		if text[i] == '"' {
			end = max(end, skipString(text, i))
		}
		dst, i = append(dst, text[i:end]...), end
	}
	return dst
}
