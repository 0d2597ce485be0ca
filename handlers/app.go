// Package handlers answers the console's requests: each handler parses, calls and renders.
package handlers

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/config"
	"github.com/tidemark-kafka/tidemark/internal/feeds"
	"github.com/tidemark-kafka/tidemark/internal/forwarders"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/views"
)

// App holds the parts that handlers call.
type App struct {
	Config *config.Config
	// URL is the console's address for people, base path included.
	URL  string
	Demo bool
	// Stopping closes at shutdown. Responses without end must then return.
	Stopping <-chan struct{}

	Clusters   clusters.Set
	Streams    *feeds.Hub
	Changes    *changes.Service
	Store      *store.DB
	Audit      *audit.Log
	Forwarders *forwarders.Service
	Auth       *auth.Service

	broadcasts broadcasts
}

// Func is a handler. Its error becomes a problem document or an error page.
type Func func(http.ResponseWriter, *http.Request) error

type clusterKey struct{}

// Serve runs a handler on the cluster that the path names, or reports the
// refusal, if there is one, in its place.
func (a *App) Serve(w http.ResponseWriter, r *http.Request, handle Func, refusal error) {
	frame := &views.Frame{Base: a.Config.BasePath, Origin: a.origin(r), Path: r.URL.Path, Demo: a.Demo, Example: a.Config.ExampleURL, Clusters: a.Clusters}
	if visited, err := r.Cookie(clusterCookie); err == nil {
		frame.Visited = visited.Value
	}
	ctx, err := views.WithFrame(r.Context(), frame), refusal
	if name := Param(r, "cluster"); name != "" && err == nil {
		frame.Cluster, err = a.Clusters.Get(name)
		ctx = context.WithValue(ctx, clusterKey{}, frame.Cluster)
	}
	r = r.WithContext(ctx)
	if err == nil {
		err = run(handle, w, r)
	}
	if err != nil {
		fail(w, r, err)
	}
}

// origin is the scheme and host by which the browser knows the console.
func (a *App) origin(r *http.Request) string {
	return cmp.Or(a.Config.PublicOrigin(), r.URL.Scheme+"://"+r.Host)
}

func run(handle Func, w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler {
			panic(cause)
		} else if cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return handle(w, r)
}
