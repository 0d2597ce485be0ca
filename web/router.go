// Package web is the console's HTTP server: its routes, and what every request
// passes through before it reaches a handler.
package web

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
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
	r.mux.Use(timed, safeHeaders, behindProxies(&app.Config.Server), crossOrigin(app.Auth))
	r.mux.NotFound(r.route(auth.Open, handlers.NoRoute, nil).ServeHTTP)
	r.mux.MethodNotAllowed(r.route(auth.Open, handlers.NoMethod, nil).ServeHTTP)

	r.consoleRoutes(app)
	r.browseRoutes(app)
	r.stateRoutes(app)
	r.findingRoutes(app)
	r.changeRoutes(app)
	r.transferRoutes(app)
	r.healthRoutes(app)
	r.groupRoutes(app)
	r.policyRoutes(app)
	r.formatRoutes(app)
	r.accessRoutes(app)
	r.forwarderRoutes(app)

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

func (r router) route(action auth.Action, handle handlers.Func, options []option) route {
	l := defaultLimits
	for _, change := range options {
		change(&l)
	}
	return route{l.apply(r.guarded(action, l.checkLength(handle))), action}
}
