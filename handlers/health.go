package handlers

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/a-h/templ"

	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/views"
)

const outagesShown = 20

// Health answers with the cluster's health, over the topics that the caller may see.
func (a *App) Health(w http.ResponseWriter, r *http.Request) error {
	c := ClusterOf(r)
	snapshot, err := c.Health.First(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, snapshot.Report(c.Visible(r.Context())))
}

// HealthStream sends what Health does, now and after each poll.
func (a *App) HealthStream(w http.ResponseWriter, r *http.Request) error {
	c := ClusterOf(r)
	report := func(ctx context.Context, s *health.Snapshot) ([]byte, error) {
		return json.Marshal(s.Report(c.Visible(ctx)))
	}
	snapshot, err := c.Health.First(r.Context())
	if err != nil {
		return err
	}
	first, err := report(r.Context(), snapshot)
	if err != nil {
		return err
	}
	return a.broadcast(w, r, first, report)
}

// Outages answers with the cluster's timeline.
func (a *App) Outages(w http.ResponseWriter, r *http.Request) error {
	limit, err := intValue(r, "limit", 100, 1, 10_000)
	if err != nil {
		return err
	}
	outages, err := ClusterOf(r).Timeline(a.Store).Outages(r.Context(), int(limit))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"outages": outages})
}

// HealthPage shows the dashboard.
func (a *App) HealthPage(w http.ResponseWriter, r *http.Request) error {
	c := ClusterOf(r)
	return render(w, r, views.HealthPage(a.dashboard(r.Context(), c, c.Health.Snapshot())))
}

// HealthLive keeps the dashboard current.
func (a *App) HealthLive(w http.ResponseWriter, r *http.Request) error {
	return a.broadcastView(w, r, func(ctx context.Context, s *health.Snapshot) templ.Component {
		return views.HealthBody(a.dashboard(ctx, ClusterOf(r), s))
	})
}

// HealthBanner answers with the banner that every page shows while the cluster is not well.
func (a *App) HealthBanner(w http.ResponseWriter, r *http.Request) error {
	return render(w, r, views.HealthBanner(ClusterOf(r)))
}

// dashboard does without the timeline if the store fails: it may be part of the same incident.
func (a *App) dashboard(ctx context.Context, c *clusters.Cluster, s *health.Snapshot) views.Dashboard {
	brief, cancel := context.WithTimeout(ctx, health.Interval/2)
	defer cancel()
	outages, err := c.Timeline(a.Store).Outages(brief, outagesShown)
	if err != nil && ctx.Err() == nil {
		slog.Warn("cannot read the outages", "cluster", c.Name, "error", err)
	}
	return views.Dashboard{Report: s.Report(c.Visible(ctx)), Outages: outages, OutagesUnknown: err != nil}
}

func (a *App) broadcastView(w http.ResponseWriter, r *http.Request, view func(context.Context, *health.Snapshot) templ.Component) error {
	return a.broadcast(w, r, nil, func(ctx context.Context, s *health.Snapshot) ([]byte, error) {
		var html bytes.Buffer
		err := view(ctx, s).Render(ctx, &html)
		// In a name from Kafka, a carriage return would end the event's line.
		return bytes.ReplaceAll(html.Bytes(), []byte("\r"), []byte("&#13;")), err
	})
}
