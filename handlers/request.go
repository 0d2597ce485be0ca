package handlers

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/problem"
)

// ClusterOf returns the cluster of a route that has {cluster}.
func ClusterOf(r *http.Request) *clusters.Cluster {
	return r.Context().Value(clusterKey{}).(*clusters.Cluster)
}

// TopicOf returns the name in a route that has {topic}. The topic may not exist.
func TopicOf(r *http.Request) string { return Param(r, "topic") }

// Param returns a part of the path, decoded.
func Param(r *http.Request, name string) string {
	value := chi.URLParam(r, name)
	if r.URL.RawPath != "" { // only then does chi route on the escaped path
		value, _ = url.PathUnescape(value)
	}
	return value
}

// intValue reads a whole number from the query or the form.
func intValue(r *http.Request, name string, fallback, lowest, highest int64) (int64, error) {
	text := r.FormValue(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < lowest || n > highest {
		return 0, problem.New(problem.Invalid, "%s must be a whole number from %d to %d, not %q", name, lowest, highest, text)
	}
	return n, nil
}

// timeValue reads an RFC 3339 time from the query or the form; zero if there is none.
func timeValue(r *http.Request, name string) (time.Time, error) {
	text := r.FormValue(name)
	if text == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if !strings.HasPrefix(r.URL.Path, "/api/") { // a page's time inputs have no zone, and are labelled UTC
		for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
			if err != nil {
				t, err = time.Parse(layout, text)
			}
		}
	}
	if err != nil {
		return t, problem.New(problem.Invalid, "%s must be a time such as 2026-01-31T09:30:00Z (write + as %%2B in a URL), not %q", name, text)
	}
	return t, nil
}

// readJSON decodes the body into value. An unknown member is an error.
func readJSON(r *http.Request, value any) error { return decodeJSON(r.Body, value) }

func decodeJSON(body io.Reader, value any) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(value)
	if err == nil {
		if _, more := decoder.Token(); more != io.EOF {
			err = errors.New("something follows the first value")
		}
	}
	if err != nil {
		return problem.New(problem.Invalid, "the body is not the JSON that this route takes: %w", err)
	}
	return nil
}

// fromHTMX reports whether a page asked for a fragment.
func fromHTMX(r *http.Request) bool { return r.Header.Get("HX-Request") == "true" }
