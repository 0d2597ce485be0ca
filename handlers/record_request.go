package handlers

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
)

// viewOf returns a topic as the caller may see it, or its exact bytes for raw=true.
func viewOf(r *http.Request, topic string) *format.View {
	cluster := ClusterOf(r)
	raw, _ := strconv.ParseBool(r.URL.Query().Get("raw"))
	return cluster.Formats.View(topic, format.Options{Raw: raw, Decrypt: auth.From(r.Context()).Can(auth.Decrypt, cluster.Name, topic)})
}

// keyOf returns the stored bytes of the key that key or keyBase64 names.
func keyOf(r *http.Request) ([]byte, error) {
	text := r.FormValue("key")
	switch {
	case r.Form.Has("key") == r.Form.Has("keyBase64"):
		return nil, problem.New(problem.Invalid, "name the key with either key or keyBase64")
	case r.Form.Has("keyBase64"):
		return decodeKey(r.FormValue("keyBase64"))
	}
	view := ClusterOf(r).Formats.View(TopicOf(r), format.Options{})
	key, err := view.EncodeKey(format.Field{Data: []byte(text), Encoding: recordjson.Text})
	if err != nil {
		return nil, problem.New(problem.Invalid, "key: %w", err)
	}
	return key, nil
}

// decodeKey reads either alphabet of base64, padded or not. A + that was not
// escaped in a URL has become a space.
func decodeKey(text string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer(" ", "+", "-", "+", "_", "/", "=", "").Replace(text))
	if err != nil {
		return nil, problem.New(problem.Invalid, "keyBase64 is not base64")
	}
	return key, nil
}
