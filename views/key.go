package views

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// How much of a value a page shows.
const (
	shownText  = 64 << 10
	shownBytes = 16 << 10
)

// KeyDetail is what a topic holds for one key, or why that is not known.
type KeyDetail struct {
	Topic string
	Key   []byte
	At    time.Time
	As    string // "raw", "hex", or empty for the decoded value
	Err   error

	query.KeyState
	View *format.View
}

func (k *KeyDetail) url(ctx context.Context, path string, query ...string) string {
	return KeyURL(ctx, k.Topic, path, k.Key, append(query, "at", timeParam(k.At))...)
}

// streamURL tells the page when the key changes, without sending its value.
func (k *KeyDetail) streamURL(ctx context.Context) string {
	key := url.QueryEscape(KeyBase64(k.Key))
	return APIURL(ctx, "/stream", "topic", k.Topic, "maxValue", "1") + "&keyFromBase64=" + key + "&keyToBase64=" + key
}

func (k *KeyDetail) record(ctx context.Context) shownRecord {
	link := func(path string) func(...string) string {
		return func(query ...string) string { return k.url(ctx, path, query...) }
	}
	return shownRecord{&k.Copies[0], k.View, k.As, link("/key"), link("/download")}
}

// shownRecord is a record with the addresses of its page and its downloads.
type shownRecord struct {
	*kafkacore.Record
	View           *format.View
	As             string // as in KeyDetail
	page, download func(query ...string) string
}

// valueText is a value as one of its views shows it.
type valueText struct {
	tokens      []jsonToken
	shown, size int
	copy        string // empty where a copy would not be exact
}

type jsonToken struct{ text, kind string }

func (k shownRecord) valueText(value format.Field) valueText {
	if k.As != "" {
		value = format.Field{Data: k.Value}
	}
	v := valueText{size: len(value.Data), shown: min(len(value.Data), shownText)}
	switch {
	case k.As == "hex" || value.IsBinary():
		if v.shown = min(v.size, shownBytes); v.shown == v.size {
			v.copy = hex.EncodeToString(value.Data)
		}
		v.tokens = []jsonToken{{text: hex.Dump(value.Data[:v.shown]), kind: "hex"}}
		return v
	case k.As == "" && value.IsJSON():
		v.tokens = indentJSON(strings.TrimSuffix(cut(value.Data, shownText), when(v.shown < v.size, "…")))
	default:
		v.tokens = []jsonToken{{text: strings.ToValidUTF8(strings.ReplaceAll(cut(value.Data, shownText), "\x00", "␀"), "\uFFFD")}}
	}
	if v.shown == v.size {
		v.copy = copyable(value.Data)
	}
	return v
}

var jsonTokens = regexp.MustCompile(`"(?:[^"\\]|\\.)*(?:"\s*:|"|\\?$)|\{\s*\}|\[\s*\]|[{}\[\],]|[^\s{}\[\],"]+`)

// indentJSON lays JSON out, digit for digit. The text may be cut short.
func indentJSON(text string) (tokens []jsonToken) {
	const deepest = 20 // beyond this, indentation would outgrow the text
	depth := 0
	line := func() string { return "\n" + strings.Repeat("  ", min(depth, deepest)) }
	for _, text := range jsonTokens.FindAllString(text, -1) {
		kind := ""
		switch {
		case text == "{" || text == "[":
			depth++
			text += line()
		case text == "}" || text == "]":
			depth--
			text = line() + text
		case text == ",":
			text += line()
		case text[0] == '"' && strings.HasSuffix(text, ":"):
			text, kind = strings.TrimRight(text, ": \t\r\n")+": ", "nested"
		case !strings.ContainsRune(`"{[`, rune(text[0])):
			kind = "literal"
		}
		tokens = append(tokens, jsonToken{text, kind})
	}
	return tokens
}

// copyable returns data if it survives as the text of an attribute, else "".
func copyable(data []byte) string {
	return when(recordjson.IsText(data) && !bytes.ContainsRune(data, '\r'), string(data))
}

func encodingLabel(f format.Field) string {
	switch {
	case f.IsBinary():
		return "bytes"
	case f.Encoding == recordjson.JSON:
		return "JSON"
	case f.SchemaID != 0:
		return strings.TrimSpace(fmt.Sprintf("%s, schema %d %s", f.Encoding, f.SchemaID, f.Message))
	}
	return strings.TrimSpace(string(f.Encoding) + " " + f.Message)
}
