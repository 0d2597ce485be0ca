package handlers

import (
	"mime"
	"net/http"
	"regexp"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore"
	"github.com/tidemark-kafka/tidemark/views"
)

// KeyPage shows one key.
func (a *App) KeyPage(w http.ResponseWriter, r *http.Request) error {
	sel, key, err := selectedKey(r)
	if err != nil {
		return err
	}
	sel.Patience = pagePatience
	k := &views.KeyDetail{Topic: sel.Topic, Key: key, At: sel.At, As: r.FormValue("as"), View: sel.View}
	k.KeyState, k.Err = query.Key(r.Context(), ClusterOf(r), sel, key)
	return renderUnless(w, r, k.Err, views.KeyPage(k))
}

func selectedKey(r *http.Request) (sel query.Selection, key []byte, err error) {
	if sel, err = selectionOf(r); err == nil {
		key, err = keyOf(r)
	}
	return sel, key, err
}

var unfitForFileName = regexp.MustCompile(`[^\w-]+`)

// DownloadKey answers with a part of a key's record as a file.
func (a *App) DownloadKey(w http.ResponseWriter, r *http.Request) error {
	sel, key, err := selectedKey(r)
	if err != nil {
		return err
	}
	state, err := query.Key(r.Context(), ClusterOf(r), sel, key)
	if err != nil {
		return err
	} else if len(state.Copies) == 0 {
		return problem.New(problem.NotFound, "topic %s has no value for this key", sel.Topic)
	}
	download(w, r, &state.Copies[0], views.KeyLabel(sel.View.Key(key)))
	return nil
}

// download answers with the part of a record that is asked for: its stored
// value, its decoded value, its key, or all of it as JSON.
func download(w http.ResponseWriter, r *http.Request, record *kafkacore.Record, name string) {
	view := viewOf(r, TopicOf(r))
	content, extension := record.Value, ".bin"
	switch r.FormValue("part") {
	case "key":
		content, extension = record.Key, ".key"
	case "record":
		content, extension = append(view.AppendRecord(nil, record), '\n'), ".json"
	case "decoded":
		value := view.Value(content)
		if content = value.Data; value.IsJSON() {
			extension = ".json"
		} else if !value.IsBinary() {
			extension = ".txt"
		}
	}
	name = unfitForFileName.ReplaceAllString(name, "_")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name[:min(len(name), 80)] + extension}))
	send(w, "application/octet-stream", http.StatusOK, content)
}
