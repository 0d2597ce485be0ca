package handlers

import (
	"context"
	"net/http"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/static"
	"github.com/tidemark-kafka/tidemark/views"
)

// Alive answers for as long as the process serves.
func (a *App) Alive(w http.ResponseWriter, _ *http.Request) error {
	send(w, "text/plain; charset=utf-8", http.StatusOK, []byte("ok\n"))
	return nil
}

// Ready answers 200 while the store does. Kafka does not count: an outage is
// when the console is needed most, and would take every replica out at once.
func (a *App) Ready(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if a.Store.PingContext(ctx) != nil {
		return problem.New(problem.Unavailable, "not ready")
	}
	return a.Alive(w, r)
}

// Static serves an embedded file.
func (a *App) Static(w http.ResponseWriter, r *http.Request) error {
	if !static.Serve(w, r, Param(r, "*")) {
		return NoRoute(w, r)
	}
	return nil
}

// Home leads to the topics of the first cluster that the caller may read.
func (a *App) Home(w http.ResponseWriter, r *http.Request) error {
	if views.Cluster(r.Context()) == nil {
		return problem.New(problem.Forbidden, "you have no role on any cluster: ask an administrator for one")
	}
	return redirect(w, r, views.ClusterURL(r.Context(), "/topics"), "")
}
