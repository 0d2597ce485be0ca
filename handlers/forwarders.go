package handlers

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/views"
)

// ListForwarders answers with the cluster's forwarders.
func (a *App) ListForwarders(w http.ResponseWriter, r *http.Request) error {
	all, err := a.Forwarders.List(r.Context(), ClusterOf(r))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"forwarders": all})
}

// Forwarder answers with one forwarder.
func (a *App) Forwarder(w http.ResponseWriter, r *http.Request) error {
	report, err := a.Forwarders.Get(r.Context(), ClusterOf(r), Param(r, "forwarder"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, report)
}

// PauseForwarder pauses or resumes a forwarder, and then answers as next does.
func (a *App) PauseForwarder(paused bool, next Func) Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := a.Forwarders.SetPaused(r.Context(), ClusterOf(r), Param(r, "forwarder"), paused); err != nil {
			return err
		}
		return next(w, r)
	}
}

// ForwardersPage shows the cluster's forwarders.
func (a *App) ForwardersPage(w http.ResponseWriter, r *http.Request) error {
	all, err := a.Forwarders.List(r.Context(), ClusterOf(r))
	if err != nil {
		return err
	}
	return render(w, r, views.ForwardersPage(all))
}

// ForwardersLive keeps that page current.
func (a *App) ForwardersLive(w http.ResponseWriter, r *http.Request) error {
	return a.broadcastView(w, r, func(ctx context.Context, _ *health.Snapshot) templ.Component {
		return views.ForwardersBody(a.Forwarders.List(ctx, ClusterOf(r)))
	})
}

// ToForwarders leads back to that page.
func ToForwarders(w http.ResponseWriter, r *http.Request) error {
	return redirect(w, r, views.ClusterURL(r.Context(), "/forwarders"), "")
}
