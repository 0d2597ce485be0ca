package handlers

import (
	"cmp"
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/logs"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/views"
)

func openHistory(r *http.Request) (*views.History, error) {
	q, err := historyQueryOf(r)
	if err != nil {
		return nil, err
	}
	q.Partial = true
	search, err := logs.Open(r.Context(), ClusterOf(r).Kafka, q)
	return &views.History{Search: search, View: viewOf(r, q.Topic)}, err
}

// HistoryPage shows the frame of a key's timeline, which HistorySearch fills.
func (a *App) HistoryPage(w http.ResponseWriter, r *http.Request) error {
	h, err := openHistory(r)
	if err != nil {
		return err
	}
	return render(w, r, views.HistoryPage(h))
}

// HistorySearch streams a key's versions as they are found. The oldest so far
// is sent again once it is known what that one replaced.
func (a *App) HistorySearch(w http.ResponseWriter, r *http.Request) error {
	return a.serveLogEvents(w, r, func(events *logEvents) error {
		h, err := openHistory(r)
		if err != nil {
			return err
		}
		var oldest []views.Version // one at most
		var failed error
		err = h.Run(events.ctx, func(found []kafkacore.Record) {
			var versions []views.Version
			if len(found) > 0 && failed == nil {
				if versions, failed = a.versions(r, oldest, found); failed == nil {
					oldest = versions[len(versions)-1:]
				}
			}
			events.progress(h.Search, false, views.Versions(h, versions))
		})
		if err = cmp.Or(err, failed); err != nil {
			return err
		}
		previous, err := h.Peek(events.ctx, func() { events.progress(h.Search, false, nil) })
		if err != nil {
			return err
		}
		for i := range oldest {
			oldest[i].Previous, oldest[i].First = previous, previous == nil
		}
		events.progress(h.Search, true, views.Versions(h, oldest))
		return nil
	})
}

// versions appends records to the newer versions, and links each to the one that it replaced.
func (a *App) versions(r *http.Request, versions []views.Version, records []kafkacore.Record) ([]views.Version, error) {
	writers, err := a.Changes.WrittenBy(r.Context(), ClusterOf(r), TopicOf(r), records...)
	if err != nil {
		return nil, err
	}
	for i := range records {
		if len(versions) > 0 {
			versions[len(versions)-1].Previous = &records[i]
		}
		versions = append(versions, views.Version{Record: &records[i], Writer: writers[i]})
	}
	return versions, nil
}
