// Package web is the console's HTTP server: its routes, and what every request
// passes through before it reaches a handler.
package web

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/problem"
)

// Path prefixes. The access check sees the {cluster} and {topic} of a route.
const (
	api         = "/api/v1"
	clusterAPI  = api + "/clusters/{cluster}"
	topicAPI    = clusterAPI + "/topics/{topic}"
	clusterPage = "/c/{cluster}"
	topicPage   = clusterPage + "/topics/{topic}"
)

// Router returns the whole console, under its base path.
func Router(app *handlers.App) http.Handler {
	return under(app.Config.BasePath, routes(app))
}

func routes(app *handlers.App) *chi.Mux {
	r := router{mux: chi.NewRouter(), app: app}
	r.mux.Use(safeHeaders, behindProxies(&app.Config.Server))
	r.mux.NotFound(r.route(auth.Open, handlers.NoRoute, nil).ServeHTTP)

	r.consoleRoutes(app)

	return r.mux
}

// router has no way to add a route without its access rule.
type router struct {
	mux *chi.Mux
	app *handlers.App
}

func (r router) get(path string, action auth.Action, h handlers.Func, options ...option) {
	r.mux.Method(http.MethodGet, path, r.route(action, h, options))
}

func (r router) post(path string, action auth.Action, h handlers.Func, options ...option) {
	r.mux.Method(http.MethodPost, path, r.route(action, h, options))
}

func (r router) patch(path string, action auth.Action, h handlers.Func, options ...option) {
	r.mux.Method(http.MethodPatch, path, r.route(action, h, options))
}

func (r router) delete(path string, action auth.Action, h handlers.Func, options ...option) {
	r.mux.Method(http.MethodDelete, path, r.route(action, h, options))
}

// route is a handler behind its limits and its access rule.
type route struct {
	http.Handler
	action auth.Action
}

var sameOrigin = http.NewCrossOriginProtection()

// route holds the one access check that every request passes.
func (r router) route(action auth.Action, handle handlers.Func, options []option) route {
	serve := func(w http.ResponseWriter, req *http.Request) {
		var err error
		if sameOrigin.Check(req) != nil {
			err = problem.New(problem.Forbidden, "a page of another origin may not send this request")
		}
		cluster, topic := handlers.Param(req, "cluster"), handlers.Param(req, "topic")
		if err == nil {
			err = auth.From(req.Context()).Check(action, cluster, topic)
		}
		r.app.Serve(w, req, handle, err)
	}
	return route{limited(http.HandlerFunc(serve), options), action}
}
