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
				scrape.Caches(c, c.Visible(r.Context()))
			}
		}
		scrape.Serving(a.Clusters[0].Tables, a.Streams.Stats()) // all clusters share the pool
		a.Forwarders.Scrape(r.Context(), scrape)
	})
	return nil
}
