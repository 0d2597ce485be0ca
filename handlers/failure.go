package handlers

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/units"
	"github.com/tidemark-kafka/tidemark/views"
)

var statuses = map[problem.Kind]int{
	problem.Internal:      http.StatusInternalServerError,
	problem.Invalid:       http.StatusBadRequest,
	problem.Unauthorized:  http.StatusUnauthorized,
	problem.Forbidden:     http.StatusForbidden,
	problem.NotFound:      http.StatusNotFound,
	problem.WrongMethod:   http.StatusMethodNotAllowed,
	problem.Conflict:      http.StatusConflict,
	problem.TooLarge:      http.StatusRequestEntityTooLarge,
	problem.Unprocessable: http.StatusUnprocessableEntity,
	problem.TooMany:       http.StatusTooManyRequests,
	problem.Unavailable:   http.StatusServiceUnavailable,
}

// NoRoute answers a path that the console does not have.
func NoRoute(_ http.ResponseWriter, r *http.Request) error {
	return problem.New(problem.NotFound, "there is nothing at %s", r.URL.Path)
}

// NoMethod answers a path that the console has, but not for this method.
func NoMethod(w http.ResponseWriter, r *http.Request) error {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete} {
		if chi.RouteContext(r.Context()).Routes.Match(chi.NewRouteContext(), method, r.URL.Path) {
			w.Header().Add("Allow", method)
		}
	}
	return problem.New(problem.WrongMethod, "%s takes %s, not %s", r.URL.Path, strings.Join(w.Header()["Allow"], " or "), r.Method)
}

// explain gives any error the form in which a caller may see it.
func explain(r *http.Request, err error) *problem.Error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return problem.New(problem.TooLarge, "the request is larger than %s, the most that this route takes", units.Size(tooLarge.Limit))
	}
	known := problem.Of(err)
	switch {
	case known.Kind != problem.Internal:
		return known
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return problem.New(problem.Unavailable, "the request did not finish in time")
	}
	// The route's pattern, since a path or a query may hold a secret.
	slog.Error("request failed", "method", r.Method, "route", chi.RouteContext(r.Context()).RoutePattern(), "error", err)
	if store.Unavailable(err) {
		return problem.New(problem.Unavailable, "the console's store is out of reach, full or read-only; its log says which")
	}
	return problem.New(problem.Internal, "something went wrong in the console; its log says what")
}

// fail is the one place where errors become responses.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	ctx, known := r.Context(), explain(r, err)
	status := statuses[known.Kind]
	page := !strings.HasPrefix(r.URL.Path, "/api/") && strings.Contains(r.Header.Get("Accept"), "text/html")
	w.Header().Del("Content-Disposition")
	if known.Kind == problem.Unavailable && w.Header().Get("Retry-After") == "" {
		w.Header().Set("Retry-After", "5")
	}
	switch {
	case known.Kind == problem.Unauthorized && page && r.Method == http.MethodGet:
		_ = redirect(w, r, views.URL(ctx, "/signin?next="+url.QueryEscape(r.URL.RequestURI())), "")
		return
	case known.Kind == problem.Unauthorized && fromHTMX(r):
		w.Header().Set("HX-Refresh", "true") // the reloaded page leads to the sign-in form
	case known.Kind == problem.Unauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if page {
		err = renderStatus(w, r.WithContext(context.WithoutCancel(ctx)), status, views.Failure(status, known.Error()))
	} else {
		document := map[string]any{}
		maps.Copy(document, known.Extra)
		document["title"], document["status"], document["detail"] = http.StatusText(status), status, known.Error()
		err = writeAs(w, "application/problem+json", status, document)
	}
	if err != nil {
		slog.Error("cannot report a failure", "error", err)
		w.WriteHeader(status)
	}
}

// Abort ends a response that has begun and cannot be finished, so that the
// client sees a broken transfer and not a short file. It does not return.
func Abort(r *http.Request, err error) {
	if r.Context().Err() == nil {
		slog.Warn("response cut off", "route", chi.RouteContext(r.Context()).RoutePattern(), "error", err)
	}
	panic(http.ErrAbortHandler)
}
