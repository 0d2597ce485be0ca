package views

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/kafkacore/rawjson"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// KeyURL is TopicURL for a page about one key.
func KeyURL(ctx context.Context, topic, path string, key []byte, query ...string) string {
	if len(key) > 0 && Cluster(ctx).Formats.View(topic, format.Options{}).Key(key).Encoding == recordjson.Text {
		return TopicURL(ctx, topic, path, append(query, "key", string(key))...)
	}
	address := TopicURL(ctx, topic, path, query...)
	joint := "?"
	if strings.Contains(address, "?") {
		joint = "&"
	}
	return address + joint + "keyBase64=" + strings.NewReplacer("+", "%2B", "/", "%2F", "=", "%3D").Replace(KeyBase64(key))
}

// KeyBase64 is a key as the field keyBase64 of a form takes it.
func KeyBase64(key []byte) string { return base64.StdEncoding.EncodeToString(key) }

// KeyLabel writes a key so that different keys look different: bytes as hex, and
// in quotes any text that is empty, has stray spaces or holds what cannot be seen.
func KeyLabel(key format.Field) string {
	const longest = 200
	if key.IsBinary() {
		return "0x" + hex.EncodeToString(key.Data[:min(len(key.Data), longest/2)]) + when(len(key.Data) > longest/2, "…")
	}
	text := cut(key.Data, longest)
	if text == "" || strings.Join(strings.Fields(text), " ") != text || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Excerpt writes the start of a value, in about so many bytes.
func Excerpt(value format.Field, size int) string {
	switch {
	case value.IsBinary():
		size = size * 3 / 4
		more := when(len(value.Data) > size, "…")
		value.Data = value.Data[:min(len(value.Data), size)]
		return value.String() + more
	case value.IsJSON():
		return cut(rawjson.AppendCompact(nil, value.Data), size)
	}
	return cut(value.Data, size)
}

// cut ends text, between characters, after at most size bytes.
func cut(text []byte, size int) string {
	if len(text) <= size {
		return string(text)
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return string(text[:size]) + "…"
}
