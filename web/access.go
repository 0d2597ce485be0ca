package web

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/cors"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/feeds"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/web/stream"
)

var sameOrigin = http.NewCrossOriginProtection()

// guarded runs a handler for those who may do the action.
func (r router) guarded(action auth.Action, handle handlers.Func) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		req, refusal := r.admit(req, action)
		switch {
		case refusal == nil && action == auth.Read:
			// An export, a search or a live page ends with the access that it began under.
			ctx, stop := auth.Watch(req.Context(), auth.From(req.Context()))
			defer stop()
			req = req.WithContext(ctx)
		case refusal != nil && action == auth.Stream && problem.Of(refusal).Kind == problem.Unavailable:
			stream.Refuse(w, req, &feeds.End{Reason: "unavailable", Detail: refusal.Error(), Retry: true})
			return
		}
		r.app.Serve(w, req, handle, refusal)
	}
}

// admit is the one access check that every request passes. It returns the
// request with its caller, and the refusal if there is one.
func (r router) admit(req *http.Request, action auth.Action) (*http.Request, error) {
	// Probes and static files must not depend on the store, so they get no caller.
	if path := req.URL.Path; action == auth.Open && (path == "/healthz" || path == "/readyz" || strings.HasPrefix(path, "/static/")) {
		return req, nil
	}
	caller, err := r.app.Auth.Identify(req)
	req = req.WithContext(auth.With(req.Context(), caller))
	if err != nil && action != auth.Open {
		return req, err
	}
	// Browsers attach cookies unasked, but never a bearer token.
	if _, bearer := auth.BearerToken(req); (!bearer || err != nil) && !r.fromOwnPage(req) {
		return req, problem.New(problem.Forbidden, "a page of another origin may not send this request")
	}
	if strings.Contains(req.URL.EscapedPath(), "//") { // an empty name would pass for auth.Any
		return req, handlers.NoRoute(nil, req)
	}
	cluster, topic := handlers.Param(req, "cluster"), handlers.Param(req, "topic")
	err = caller.Check(action, cluster, topic)
	// Stream tokens are held by the public, who must not be able to fill the log.
	if err != nil && req.Method != http.MethodGet && caller.Can(auth.Read, auth.Any, auth.Any) {
		detail := req.Method + " " + chi.RouteContext(req.Context()).RoutePattern()
		r.app.Audit.Record(req.Context(), audit.Entry{Action: "access.deny", Cluster: cluster, Topic: topic, Detail: detail, Err: err})
	}
	return req, err
}

// fromOwnPage also knows the public origin, since a proxy may have replaced the Host header.
func (r router) fromOwnPage(req *http.Request) bool {
	public := r.app.Config.PublicOrigin()
	return sameOrigin.Check(req) == nil || public != "" && req.Header.Get("Origin") == public
}

// crossOrigin lets the configured sites call the API. It never allows
// cookies, so such a site acts with its own token or not at all.
func crossOrigin(service *auth.Service) func(http.Handler) http.Handler {
	return cors.Handler(cors.Options{
		AllowOriginFunc: func(r *http.Request, origin string) bool {
			rest, _ := strings.CutPrefix(r.URL.Path, api+"/clusters/")
			if cluster, route, _ := strings.Cut(rest, "/"); cluster != "" && route == "stream" {
				return service.AllowsOrigin(origin, cluster, r.URL.Query()["topic"])
			}
			return strings.HasPrefix(r.URL.Path, api+"/") && service.AllowsOrigin(origin, "", nil)
		},
		AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete},
		AllowedHeaders: []string{"Authorization", "Content-Type", "Last-Event-ID", "Cache-Control"},
		ExposedHeaders: []string{"Retry-After", "Location", "Content-Disposition"},
		MaxAge:         600,
	})
}
