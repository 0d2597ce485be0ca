package handlers

import (
	"bufio"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/format"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
)

// selectionOf reads prefix, q, filter, at and raw.
func selectionOf(r *http.Request) (sel query.Selection, err error) {
	sel.Topic = TopicOf(r)
	sel.Keys, sel.View = kafkacore.KeyPrefix([]byte(r.FormValue("prefix"))), viewOf(r, sel.Topic)
	if sel.At, err = timeValue(r, "at"); err != nil {
		return sel, err
	}
	sel.Filter, err = filter.New(sel.View, r.FormValue("q"), r.FormValue("filter"))
	return sel, err
}

func limitOf(r *http.Request) (int, error) {
	limit, err := intValue(r, "limit", 100, 1, 10_000)
	return int(limit), err
}

// State answers with a page of a topic's state.
func (a *App) State(w http.ResponseWriter, r *http.Request) error {
	sel, err := selectionOf(r)
	if err != nil {
		return err
	}
	limit, err := limitOf(r)
	if err != nil {
		return err
	}
	page, err := query.State(r.Context(), ClusterOf(r), sel, r.FormValue("after"), limit)
	if err != nil {
		return err
	}
	members := fmt.Sprintf(`"count":%d,"keyless":%d,"contested":%d,"exact":%t`, page.Count, page.Status.Keyless, page.Status.Contested, page.Exact)
	if sel.At.IsZero() {
		members += fmt.Sprintf(`,"stale":%t,"streamId":"%s"`, page.Status.Err != nil, a.Streams.StateID(sel.Topic, page.Cursor))
	}
	writeRecords(w, sel.View, members, page.Records, page.Next)
	return nil
}

// writeRecords answers with {members, "records", "next"}, without holding more than a record of it.
func writeRecords(w http.ResponseWriter, view *format.View, members string, records []kafkacore.Record, next string) {
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(w, 32<<10)
	if members != "" {
		members += ","
	}
	_, _ = out.WriteString("{" + members + `"records":[`)
	for i := range records {
		b := out.AvailableBuffer()
		if i > 0 {
			b = append(b, ',')
		}
		if _, err := out.Write(view.AppendRecord(b, &records[i])); err != nil {
			return // nobody is left to tell
		}
	}
	token := "null"
	if next != "" {
		token = strconv.Quote(next)
	}
	_, _ = out.WriteString(`],"next":` + token + "}\n")
	_ = out.Flush()
}

// Key answers with one key's record.
func (a *App) Key(w http.ResponseWriter, r *http.Request) error {
	sel, err := selectionOf(r)
	if err != nil {
		return err
	}
	key, err := keyOf(r)
	if err != nil {
		return err
	}
	state, err := query.Key(r.Context(), ClusterOf(r), sel, key)
	switch {
	case err != nil:
		return err
	case len(state.Copies) == 0 && state.Exact:
		return problem.New(problem.NotFound, "topic %s has no value for this key", sel.Topic).With("exact", true)
	case len(state.Copies) == 0:
		return problem.New(problem.NotFound, "the key's value at that time is unknown: compaction or retention may have removed it").With("exact", false)
	}
	body := sel.View.AppendRecord(nil, &state.Copies[0])
	if !sel.At.IsZero() {
		body = fmt.Appendf(body[:len(body)-1], `,"exact":%t}`, state.Exact)
	}
	send(w, "application/json", http.StatusOK, append(body, '\n'))
	return nil
}
