package views

import (
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// KeyForm is the form that adds or edits a key.
type KeyForm struct {
	Topic        string
	Key          []byte // nil for a key that is yet to be typed
	Label, Value format.Field
	Headers      []kafkacore.Header
}

var valueEncodings = [][2]string{
	{"", "As typed"}, {"crlf", "As typed, with Windows line ends"}, {"base64", "Base64 of the bytes"}, {"hex", "Hex of the bytes"},
}

// box returns the value as a text box holds it without loss, and how to read it back.
func (f KeyForm) box() (text, encoding string) {
	value := f.Value
	text = value.String()
	switch windows := strings.Count(text, "\r\n"); {
	case value.IsBinary():
		return text, string(value.Encoding)
	case !strings.Contains(text, "\r"):
		return text, ""
	case windows == strings.Count(text, "\r") && windows == strings.Count(text, "\n"):
		return text, "crlf"
	}
	value.Encoding = recordjson.Base64 // a browser would even out its mixed line ends
	return value.String(), string(value.Encoding)
}

// headerLines writes the headers as "name: value", if reading that back gives the same.
func (f KeyForm) headerLines() (text string, ok bool) {
	plain := func(part string) bool {
		return recordjson.IsText([]byte(part)) && strings.TrimSpace(part) == part && !strings.ContainsAny(part, "\r\n")
	}
	for _, h := range f.Headers {
		if h.Value == nil || !plain(h.Key) || !plain(string(h.Value)) || strings.Contains(h.Key, ":") {
			return "", false
		}
		text += h.Key + ": " + string(h.Value) + "\n"
	}
	return text, true
}
