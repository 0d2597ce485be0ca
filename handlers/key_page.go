package handlers

import (
	"mime"
	"net/http"
	"regexp"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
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

// DownloadKey answers with a key's stored value as a file, or with the part
// that is asked for: its decoded value, or the key itself.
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
	content, extension := state.Copies[0].Value, ".bin"
	switch r.FormValue("part") {
	case "key":
		content, extension = key, ".key"
	case "decoded":
		value := sel.View.Value(content)
		if content = value.Data; value.IsJSON() {
			extension = ".json"
		} else if !value.IsBinary() {
			extension = ".txt"
		}
	}
	name := unfitForFileName.ReplaceAllString(views.KeyLabel(sel.View.Key(key)), "_")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name[:min(len(name), 80)] + extension}))
	send(w, "application/octet-stream", http.StatusOK, content)
	return nil
}
