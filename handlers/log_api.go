package handlers

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/logs"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// logQueryOf reads from, since, until, partition, offset, q, filter, after and limit.
func logQueryOf(r *http.Request, view *format.View) (q logs.Query, err error) {
	q.Topic, q.After = TopicOf(r), r.FormValue("after")
	if q.Partition, q.Offset, err = placeOf(r); err != nil {
		return q, err
	}
	if q.Since, err = timeValue(r, "since"); err != nil {
		return q, err
	}
	if q.Until, err = timeValue(r, "until"); err != nil {
		return q, err
	}
	switch r.FormValue("from") {
	case "latest":
	case "":
		q.OldestFirst = q.Offset != nil
	case "earliest":
		q.OldestFirst = true
	default:
		from, err := timeValue(r, "from")
		if err != nil {
			return q, problem.New(problem.Invalid, "%w; or latest or earliest", err)
		}
		if q.OldestFirst = true; from.After(q.Since) {
			q.Since = from
		}
	}
	if q.Limit, err = limitOf(r); err != nil {
		return q, err
	}
	q.Filter, err = filter.New(view, r.FormValue("q"), r.FormValue("filter"))
	return q, err
}

// placeOf reads partition and offset. Each is nil if it is not given.
func placeOf(r *http.Request) (partition, offset *int64, err error) {
	optional := func(name string, highest int64) (*int64, error) {
		if r.FormValue(name) == "" {
			return nil, nil
		}
		n, err := intValue(r, name, 0, 0, highest)
		return &n, err
	}
	if partition, err = optional("partition", math.MaxInt32); err == nil {
		offset, err = optional("offset", math.MaxInt64-1)
	}
	return partition, offset, err
}

// historyQueryOf reads the key, after and limit.
func historyQueryOf(r *http.Request) (q logs.Query, err error) {
	q.Topic, q.After = TopicOf(r), r.FormValue("after")
	if q.Limit, err = limitOf(r); err != nil {
		return q, err
	}
	key, err := keyOf(r)
	q.Key = append([]byte{}, key...) // the empty key is a key
	return q, err
}

func readLog(r *http.Request, q logs.Query) (*logs.Search, []kafkacore.Record, error) {
	search, err := logs.Open(r.Context(), ClusterOf(r).Kafka, q)
	if err != nil {
		return nil, nil, err
	}
	records, err := search.Page(r.Context())
	return search, records, err
}

// Records answers with a page of a topic's log.
func (a *App) Records(w http.ResponseWriter, r *http.Request) error {
	view := viewOf(r, TopicOf(r))
	q, err := logQueryOf(r, view)
	if err != nil {
		return err
	}
	search, records, err := readLog(r, q)
	if err != nil {
		return err
	}
	writeRecords(w, view, "", records, search.Next())
	return nil
}

// History answers with a page of one key's records, newest first.
func (a *App) History(w http.ResponseWriter, r *http.Request) error {
	q, err := historyQueryOf(r)
	if err != nil {
		return err
	}
	search, records, err := readLog(r, q)
	if err != nil {
		return err
	}
	writers, err := a.Changes.WrittenBy(r.Context(), ClusterOf(r), q.Topic, records...)
	if err != nil {
		return err
	}
	ids := make([]*string, len(writers))
	for i, c := range writers {
		if c != nil {
			ids[i] = &c.ID
		}
	}
	writtenBy, _ := json.Marshal(ids) // strings always encode
	writeRecords(w, viewOf(r, q.Topic), fmt.Sprintf(`"exact":%t,"writtenBy":%s`, search.Exact, writtenBy), records, search.Next())
	return nil
}
