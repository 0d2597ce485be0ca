package handlers

import (
	"net/http"
	"slices"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/feeds"
	"github.com/tidemark-kafka/tidemark/internal/tables"
	"github.com/tidemark-kafka/tidemark/views"
)

// StreamsPage lists this replica's open streams and caches, for the topics that the caller may read.
func (a *App) StreamsPage(w http.ResponseWriter, r *http.Request) error {
	c, caller := ClusterOf(r), auth.From(r.Context())
	hidden := func(topic string) bool { return !caller.Can(auth.Read, c.Name, topic) }
	page := views.OpenStreams{Limit: a.Config.MaxStreams, Budget: c.Tables.Budget(), Detailed: caller.Can(auth.Administer, auth.All, auth.All)}
	page.Streams = slices.DeleteFunc(a.Streams.Streams(), func(s feeds.Info) bool {
		return s.Cluster != c.Name || slices.ContainsFunc(s.Topics, hidden)
	})
	page.Caches, page.Used = c.Tables.Stats()
	page.Caches = slices.DeleteFunc(page.Caches, func(s tables.Stat) bool { return s.Cluster != c.Kafka || hidden(s.Topic) })
	return render(w, r, views.Streams(page))
}
