package metrics

import (
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/feeds"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/tables"
)

// Caches adds a cluster's caches of visible topics.
func (s *Scrape) Caches(c *clusters.Cluster, visible health.Visible) {
	caches, _ := c.Tables.Stats()
	for _, cache := range caches {
		if cache.Cluster == c.Kafka && visible.Has(cache.Topic) {
			labels := []string{"cluster", c.Name, "topic", cache.Topic}
			Add(s, "cache_ready", "1 once the cache has replayed its topic and while it can follow it.", Bit(cache.Ready && cache.Err == nil), labels...)
			Add(s, "cache_keys", "Live keys in the cache.", cache.Keys, labels...)
			Add(s, "cache_bytes", "Memory that the cache takes.", cache.Bytes, labels...)
			Add(s, "cache_lag_records", "Offsets that the cache has yet to read.", cache.Total-cache.Read, labels...)
		}
	}
}

// Serving adds the replica's totals for caches and streams.
func (s *Scrape) Serving(pool *tables.Pool, streams feeds.Stats) {
	_, used := pool.Stats()
	Add(s, "cache_used_bytes", "Memory that all caches take.", used)
	Add(s, "cache_budget_bytes", "Memory that all caches may take.", pool.Budget())
	Add(s, "streams_open", "Open record streams.", streams.Streams)
	Add(s, "stream_feeds", "Distinct topics and filters that the streams follow.", streams.Feeds)
	Add(s, "stream_sent_bytes_total", "Bytes sent on record streams.", streams.SentBytes)
	Add(s, "streams_dropped_total", "Streams closed because their client took nothing.", streams.Dropped)
}
