package handlers

import (
	"bytes"
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/transfer"
)

// WriteRecords writes an application's records, and answers once Kafka has them.
func (a *App) WriteRecords(w http.ResponseWriter, r *http.Request) error {
	body, err := transfer.ReadBody(r.Body)
	if err != nil {
		return err
	}
	writes, err := transfer.ParseWrites(TopicOf(r), body)
	if err != nil {
		return err
	}
	acks, err := transfer.Send(r.Context(), ClusterOf(r), a.Audit, writes)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"records": acks})
}

// Produce is dafka-producer's route. It writes to the first cluster, unless the query names another.
func (a *App) Produce(w http.ResponseWriter, r *http.Request) (err error) {
	cluster := a.Clusters[0]
	if name := r.URL.Query().Get("cluster"); name != "" {
		if cluster, err = a.Clusters.Get(name); err != nil {
			return err
		}
	}
	body, err := transfer.ReadBody(r.Body)
	if err != nil {
		return err
	}
	var records []transfer.DafkaRecord
	if err := decodeJSON(bytes.NewReader(body), &records); err != nil {
		return err
	}
	writes, err := transfer.DafkaWrites(records, r.Header)
	if err != nil {
		return err
	}
	if _, err := transfer.Send(r.Context(), cluster, a.Audit, writes); err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]bool{"ok": true})
}
