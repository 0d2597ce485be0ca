// Package fixed serves a fixed set of schemas through the reading half of the
// schema registry's API, for the demo and for tests.
package fixed

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
)

// Version is one version of a subject.
type Version struct {
	ID         int         `json:"id"`
	Subject    string      `json:"subject"`
	Version    int         `json:"version"`
	Type       string      `json:"schemaType,omitempty"` // PROTOBUF or JSON; empty for Avro
	Schema     string      `json:"schema"`
	References []Reference `json:"references,omitempty"`
}

// Reference names a schema that another builds on.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// Registry serves the versions, of which a subject's last is its latest.
func Registry(versions ...Version) http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, missing int, matches func(Version, *http.Request) bool) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
			for _, v := range slices.Backward(versions) {
				if matches(v, r) {
					_ = json.NewEncoder(w).Encode(v)
					return
				}
			}
			w.WriteHeader(http.StatusNotFound)
			_ = json.NewEncoder(w).Encode(map[string]any{"error_code": missing, "message": "not found"})
		})
	}
	route("GET /schemas/ids/{id}", 40403, func(v Version, r *http.Request) bool {
		return r.PathValue("id") == strconv.Itoa(v.ID)
	})
	route("GET /subjects/{subject}/versions/{version}", 40401, func(v Version, r *http.Request) bool {
		version := r.PathValue("version")
		return r.PathValue("subject") == v.Subject && (version == "latest" || version == strconv.Itoa(v.Version))
	})
	return mux
}
