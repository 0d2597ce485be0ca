package handlers

import (
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/metrics"
)

// Metrics answers Prometheus, for the clusters and topics that the caller may see.
func (a *App) Metrics(w http.ResponseWriter, r *http.Request) error {
	caller := auth.From(r.Context())
	metrics.Serve(w, r, func(scrape *metrics.Scrape) {
		for _, c := range a.Clusters {
			if caller.Can(auth.Read, c.Name, auth.Any) {
				scrape.Cluster(c.Name, c.Health.Snapshot(), c.Visible(r.Context()))
			}
		}
		a.Forwarders.Scrape(r.Context(), scrape)
	})
	return nil
}
