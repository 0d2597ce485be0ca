package handlers

import (
	"encoding/json"
	"math"
	"net/http"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/deadletters"
	"github.com/tidemark-kafka/tidemark/internal/filter"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/views"
)

func (a *App) deadLetters() deadletters.Service {
	return deadletters.Service{DB: a.Store, Changes: a.Changes}
}

func letterSelection(r *http.Request) (sel deadletters.Selection, err error) {
	sel = deadletters.Selection{Topic: TopicOf(r), Origin: r.FormValue("originalTopic"), Redriven: r.FormValue("redriven") == "true"}
	status, err := intValue(r, "status", 0, math.MinInt32, math.MaxInt32)
	if err != nil {
		return sel, err
	}
	sel.Status = int(status)
	sel.Filter, err = filter.New(viewOf(r, sel.Topic), r.FormValue("q"), r.FormValue("filter"))
	return sel, err
}

func (a *App) listLetters(r *http.Request) (deadletters.Page, error) {
	sel, err := letterSelection(r)
	if err != nil {
		return deadletters.Page{}, err
	}
	limit, err := intValue(r, "limit", 50, 1, 1000)
	if err != nil {
		return deadletters.Page{}, err
	}
	return a.deadLetters().List(r.Context(), ClusterOf(r), sel, r.FormValue("after"), int(limit))
}

// DeadLetters answers with a page of a topic's dead letters.
func (a *App) DeadLetters(w http.ResponseWriter, r *http.Request) error {
	page, err := a.listLetters(r)
	if err != nil {
		return err
	}
	type letter struct {
		deadletters.Letter
		Record json.RawMessage `json:"record"`
	}
	letters, view := []letter{}, viewOf(r, TopicOf(r))
	for _, l := range page.Letters {
		letters = append(letters, letter{l, view.AppendRecord(nil, &l.Record)})
	}
	return writeJSON(w, http.StatusOK, struct {
		deadletters.Page
		Letters []letter `json:"letters"`
	}{page, letters})
}

// DeadLettersPage lists a topic's dead letters.
func (a *App) DeadLettersPage(w http.ResponseWriter, r *http.Request) error {
	page, err := a.listLetters(r)
	data := views.DeadLetters{Topic: TopicOf(r), View: viewOf(r, TopicOf(r)), Query: r.URL.Query(), Page: page}
	if err != nil && problem.Of(err).Kind == problem.Invalid {
		data.Mistake = err.Error()
		return renderStatus(w, r, http.StatusBadRequest, views.DeadLettersPage(data))
	} else if err != nil {
		return err
	}
	return render(w, r, views.DeadLettersPage(data))
}

// ToDeadLetters leads to the dead letters of the topic that a form names.
func ToDeadLetters(w http.ResponseWriter, r *http.Request) error {
	return redirect(w, r, views.DeadLettersURL(r.Context(), strings.TrimSpace(r.FormValue("topic")), ""), "")
}

func (a *App) redrive(r *http.Request) (deadletters.Redrive, error) {
	sel, err := letterSelection(r)
	if err != nil {
		return deadletters.Redrive{}, err
	}
	// A row's own button wins over the boxes that are ticked, and so does the button for all.
	if sel.Only = r.Form["letter"]; r.Form.Has("one") {
		sel.Only = r.Form["one"]
	} else if r.FormValue("all") == "true" {
		sel.Only = nil
	} else if len(sel.Only) == 0 {
		return deadletters.Redrive{}, problem.New(problem.Invalid, "select some letters, or ask for all that match")
	}
	return a.deadLetters().Redrive(r.Context(), ClusterOf(r), sel)
}

// Redrive previews sending dead letters back to their original topics.
func (a *App) Redrive(w http.ResponseWriter, r *http.Request) error {
	result, err := a.redrive(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusCreated, result)
}

// RedriveForm is Redrive for the page. It leads straight to the change, unless there is more to say.
func (a *App) RedriveForm(w http.ResponseWriter, r *http.Request) error {
	result, err := a.redrive(r)
	if err != nil {
		return err
	}
	if len(result.Changes) == 1 && result.Superseded+result.NoOrigin == 0 && !result.More {
		return redirect(w, r, views.ChangeURL(r.Context(), result.Changes[0].ID, ""), "")
	}
	return render(w, r, views.RedriveResult(result))
}
