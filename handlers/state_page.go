package handlers

import (
	"net/http"
	"time"

	"github.com/a-h/templ"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/views"
)

const (
	rowsPerPage = 100
	// pagePatience is how long a page waits for replay before it shows progress.
	pagePatience = time.Second
)

// StatePage shows a page of a topic's state.
func (a *App) StatePage(w http.ResponseWriter, r *http.Request) error {
	sel, err := selectionOf(r)
	sel.Patience = pagePatience
	s := &views.State{Topic: sel.Topic, After: r.FormValue("after"), View: sel.View}
	s.StateSearch = views.StateSearch{Prefix: r.FormValue("prefix"), Text: r.FormValue("q"), Filter: r.FormValue("filter"), At: sel.At}
	if s.Err = err; err == nil {
		s.Err = a.readState(r, sel, s)
	}
	if r.Header.Get("HX-Trigger") == "state-search" {
		w.Header().Set("HX-Replace-Url", s.URL(r.Context()))
	}
	return renderUnless(w, r, s.Err, views.StatePage(s))
}

func (a *App) readState(r *http.Request, sel query.Selection, s *views.State) (err error) {
	if s.StatePage, err = query.State(r.Context(), ClusterOf(r), sel, s.After, rowsPerPage); err != nil {
		return err
	}
	s.StreamID = a.Streams.StateID(sel.Topic, s.Cursor)
	if s.Status.Contested > 0 {
		table, release, err := query.Open(r.Context(), ClusterOf(r), sel)
		if err != nil {
			return err
		}
		defer release()
		s.Contested = table.Contested()
	}
	return nil
}

// renderUnless renders a page that explains for itself a mistake in the search, a
// wait or a topic too large. Any other error takes the page's place.
func renderUnless(w http.ResponseWriter, r *http.Request, err error, page templ.Component) error {
	if err != nil {
		switch problem.Of(err).Kind {
		case problem.Invalid, problem.Unprocessable, problem.Unavailable, problem.TooLarge:
		default:
			return err
		}
	}
	return render(w, r, page)
}

// KeyCount answers with the text that keeps the state page's count true.
func (a *App) KeyCount(w http.ResponseWriter, r *http.Request) error {
	sel, err := selectionOf(r)
	if err != nil {
		return err
	}
	sel.Patience = pagePatience
	page, err := query.State(r.Context(), ClusterOf(r), sel, "", 1)
	if err != nil {
		w.WriteHeader(http.StatusNoContent) // the page's stream tells what is wrong
		return nil
	}
	return render(w, r, templ.Raw(views.KeyCount(page, !sel.Keys.All())))
}
