package handlers

import (
	"errors"
	"net/http"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/views"
)

// quickApply is how long a page waits for an apply before it shows progress instead.
const quickApply = 700 * time.Millisecond

// ChangesPage lists the past changes of a cluster or a topic.
func (a *App) ChangesPage(w http.ResponseWriter, r *http.Request) (err error) {
	data := views.ChangeListData{Topic: TopicOf(r), Key: r.FormValue("key"), KeyBase64: r.FormValue("keyBase64"), Previews: r.FormValue("previews") != ""}
	if data.List, err = a.listChanges(r, changes.Query{Topic: data.Topic, Started: !data.Previews}); err != nil {
		return err
	}
	return render(w, r, views.ChangeList(data))
}

// ChangePage shows a change with its diff, and what can be done with it next.
func (a *App) ChangePage(w http.ResponseWriter, r *http.Request) error {
	c, err := a.Changes.Get(r.Context(), ClusterOf(r), Param(r, "id"))
	if err != nil {
		return err
	}
	data := views.ChangeData{Change: c}
	if data.Query, err = diffQuery(r, 50); err != nil {
		return err
	}
	if !c.Expired {
		if data.Diff, err = a.Changes.Diff(r.Context(), ClusterOf(r), c, data.Query); err != nil {
			return err
		}
	}
	return render(w, r, views.Change(data))
}

// ChangeProgress is the progress bar of an apply. At its end the page reloads.
func (a *App) ChangeProgress(w http.ResponseWriter, r *http.Request) error {
	c, err := a.Changes.Get(r.Context(), ClusterOf(r), Param(r, "id"))
	if err != nil {
		return err
	}
	if c.Status != changes.Applying {
		w.Header().Set("HX-Refresh", "true")
	}
	return render(w, r, views.ChangeProgress(c))
}

// ApplyChangeForm applies a change, or offers the ways past its conflicts.
func (a *App) ApplyChangeForm(w http.ResponseWriter, r *http.Request) error {
	c, err := a.applyChange(r)
	if conflicts, ok := errors.AsType[*changes.Conflicts](err); ok {
		if c, err = a.Changes.Get(r.Context(), ClusterOf(r), Param(r, "id")); err == nil {
			return renderStatus(w, r, http.StatusConflict, views.ApplyConflicts(c, conflicts))
		}
	}
	if err == nil {
		c, err = a.Changes.Wait(r.Context(), ClusterOf(r), c.ID, quickApply)
	}
	return showChange(w, r, c, err)
}

// UndoChangeForm previews an undo, or offers the ways past its conflicts.
func (a *App) UndoChangeForm(w http.ResponseWriter, r *http.Request) error {
	c, err := a.Changes.Undo(r.Context(), ClusterOf(r), Param(r, "id"), onConflict(r))
	if conflicts, ok := errors.AsType[*changes.Conflicts](err); ok {
		return renderStatus(w, r, http.StatusConflict, views.UndoConflicts(conflicts))
	}
	return showChange(w, r, c, err)
}

// showChange sends the browser to a change's page, unless making the change failed.
func showChange(w http.ResponseWriter, r *http.Request, c *changes.Change, err error) error {
	if err != nil {
		return err
	}
	return redirect(w, r, views.ChangeURL(r.Context(), c.ID, ""), "")
}

// UploadPage takes a file for a topic.
func (a *App) UploadPage(w http.ResponseWriter, r *http.Request) error {
	policy, err := ClusterOf(r).Kafka.Policy(r.Context(), TopicOf(r))
	if err != nil {
		return err
	}
	data := views.UploadData{Topic: TopicOf(r), Compacted: policy.Compacts(), Samples: a.Config.SampleFiles[TopicOf(r)]}
	return render(w, r, views.Upload(data))
}

// UploadForm previews a file. A CSV file stays on the page, where its columns
// can be changed: the console keeps no copy of it to read again.
func (a *App) UploadForm(w http.ResponseWriter, r *http.Request) error {
	c, err := a.previewFile(r)
	if bad, ok := errors.AsType[*changes.BadFile](err); ok {
		return renderStatus(w, r, http.StatusUnprocessableEntity, views.UploadErrors(bad))
	}
	if err != nil || c.File.Columns == nil {
		return showChange(w, r, c, err)
	}
	first, err := a.Changes.Diff(r.Context(), ClusterOf(r), c, changes.DiffQuery{Show: "all", Limit: 5})
	if err != nil {
		return err
	}
	return render(w, r, views.UploadColumns(c, first))
}
