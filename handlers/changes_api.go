package handlers

import (
	"math"
	"net/http"
	"strconv"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordsfile"
	"github.com/tidemark-kafka/tidemark/views"
)

// PreviewFile makes a change of the file in the body.
func (a *App) PreviewFile(w http.ResponseWriter, r *http.Request) error {
	c, err := a.previewFile(r)
	if err != nil {
		return err
	}
	return writeChange(w, r, http.StatusCreated, c)
}

// previewFile reads its options from the query alone: curl calls any body a form.
func (a *App) previewFile(r *http.Request) (_ *changes.Change, err error) {
	query := r.URL.Query()
	req := changes.Request{Topic: TopicOf(r), Mode: changes.Mode(query.Get("mode"))}
	if query.Has("atomic") {
		if req.Atomic, err = parseAtomic(query.Get("atomic")); err != nil {
			return nil, err
		}
	}
	options := recordsfile.Options{
		Format: recordsfile.Format(query.Get("format")), Separator: query.Get("separator"),
		Name: query.Get("name"), KeyColumn: query.Get("keyColumn"),
	}
	if options.Types, err = recordsfile.ParseTypes(query.Get("types")); err != nil {
		return nil, problem.New(problem.Invalid, "types: %w", err)
	}
	return a.Changes.PreviewFile(r.Context(), ClusterOf(r), req, r.Body, options)
}

func parseAtomic(text string) (bool, error) {
	atomic, err := strconv.ParseBool(text)
	if err != nil {
		return false, problem.New(problem.Invalid, "atomic is true or false, not %q", text)
	}
	return atomic, nil
}

func writeChange(w http.ResponseWriter, r *http.Request, status int, c *changes.Change) error {
	w.Header().Set("Location", views.APIURL(r.Context(), "/changes/"+c.ID))
	return writeJSON(w, status, c)
}

// GetChange answers with one change.
func (a *App) GetChange(w http.ResponseWriter, r *http.Request) error {
	c, err := a.Changes.Get(r.Context(), ClusterOf(r), Param(r, "id"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, c)
}

// ListChanges answers with a page of changes.
func (a *App) ListChanges(w http.ResponseWriter, r *http.Request) error {
	list, err := a.listChanges(r, changes.Query{Topic: r.FormValue("topic"), Status: changes.Status(r.FormValue("status"))})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, list)
}

func (a *App) listChanges(r *http.Request, q changes.Query) (list changes.List, err error) {
	limit, err := intValue(r, "limit", 100, 1, 1000)
	if err != nil {
		return list, err
	}
	if q.After, err = intValue(r, "after", 0, 0, math.MaxInt64); err != nil {
		return list, err
	}
	if namesKey(r) {
		if q.Key, err = keyField(r); err != nil {
			return list, err
		}
	}
	q.Limit = int(limit)
	return a.Changes.List(r.Context(), ClusterOf(r), q)
}

// GetChangeDiff answers with a page of a change's diff.
func (a *App) GetChangeDiff(w http.ResponseWriter, r *http.Request) error {
	c, err := a.Changes.Get(r.Context(), ClusterOf(r), Param(r, "id"))
	if err != nil {
		return err
	}
	q, err := diffQuery(r, 100)
	if err != nil {
		return err
	}
	page, err := a.Changes.Diff(r.Context(), ClusterOf(r), c, q)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, page)
}

func diffQuery(r *http.Request, usualLimit int64) (q changes.DiffQuery, err error) {
	limit, err := intValue(r, "limit", usualLimit, 1, 10_000)
	if err != nil {
		return q, err
	}
	after, err := intValue(r, "after", 0, 0, math.MaxInt32)
	return changes.DiffQuery{Show: r.FormValue("show"), After: int(after), Limit: int(limit), Raw: r.FormValue("raw") == "true"}, err
}

// ApplyChange starts to apply a change, or to finish a failed one.
func (a *App) ApplyChange(w http.ResponseWriter, r *http.Request) error {
	c, err := a.applyChange(r)
	if err != nil {
		return err
	}
	return writeChange(w, r, http.StatusAccepted, c)
}

func (a *App) applyChange(r *http.Request) (*changes.Change, error) {
	opts := changes.ApplyOptions{OnConflict: onConflict(r), Confirm: r.FormValue("confirm")}
	if text := r.FormValue("atomic"); text != "" {
		atomic, err := parseAtomic(text)
		if err != nil {
			return nil, err
		}
		opts.Atomic = &atomic
	}
	return a.Changes.Apply(r.Context(), ClusterOf(r), Param(r, "id"), opts)
}

func onConflict(r *http.Request) changes.OnConflict {
	return changes.OnConflict(r.FormValue("onConflict"))
}

// StopChange asks for an apply to end.
func (a *App) StopChange(w http.ResponseWriter, r *http.Request) error {
	c, err := a.Changes.Stop(r.Context(), ClusterOf(r), Param(r, "id"))
	if err != nil {
		return err
	}
	return writeChange(w, r, http.StatusAccepted, c)
}

// UndoChange previews the undo of a change.
func (a *App) UndoChange(w http.ResponseWriter, r *http.Request) error {
	c, err := a.Changes.Undo(r.Context(), ClusterOf(r), Param(r, "id"), onConflict(r))
	if err != nil {
		return err
	}
	return writeChange(w, r, http.StatusCreated, c)
}
