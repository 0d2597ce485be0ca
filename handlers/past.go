package handlers

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/changes"
	"github.com/tidemark-kafka/tidemark/internal/diff"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/query"
	"github.com/tidemark-kafka/tidemark/kafkacore/recordjson"
	"github.com/tidemark-kafka/tidemark/views"
)

// compare reads from, to, show, after, limit and the filters of the state.
func compare(r *http.Request, patience time.Duration) (c *views.Compare, err error) {
	c = &views.Compare{}
	c.Selection, err = selectionOf(r)
	if c.Form = r.Form; err != nil {
		return c, err
	}
	if c.From, err = timeValue(r, "from"); err != nil {
		return c, err
	}
	if c.At, err = timeValue(r, "to"); err != nil {
		return c, err
	}
	limit, err := limitOf(r)
	if c.Patience = patience; err == nil {
		c.Comparison, err = query.Compare(r.Context(), ClusterOf(r), c.Selection, c.From, r.FormValue("show"), r.FormValue("after"), limit)
	}
	return c, err
}

// ComparePage shows how a topic's state differs between two times.
func (a *App) ComparePage(w http.ResponseWriter, r *http.Request) error {
	if r.FormValue("from") == "" {
		r.Form.Set("from", time.Now().Add(-time.Hour).UTC().Format(time.RFC3339))
	}
	c, err := compare(r, pagePatience)
	c.Err = err
	return renderUnless(w, r, err, views.ComparePage(c))
}

// Diff answers with a page of the differences between two times.
func (a *App) Diff(w http.ResponseWriter, r *http.Request) error {
	c, err := compare(r, query.DefaultPatience)
	if err != nil {
		return err
	}
	type row struct {
		Kind        string              `json:"kind"`
		Key         string              `json:"key"`
		KeyEncoding recordjson.Encoding `json:"keyEncoding,omitempty"`
		Before      json.RawMessage     `json:"before,omitempty"`
		After       json.RawMessage     `json:"after,omitempty"`
		Fields      []diff.Field        `json:"fields,omitempty"`
	}
	rows := make([]row, len(c.Differences))
	for i, d := range c.Differences {
		key := c.View.Key(d.Key)
		if rows[i] = (row{Kind: d.Kind, Key: key.String()}); key.Encoding != recordjson.Text {
			rows[i].KeyEncoding = key.Encoding
		}
		if d.Before != nil {
			rows[i].Before = c.View.AppendRecord(nil, d.Before)
		}
		if d.After != nil {
			rows[i].After = c.View.AppendRecord(nil, d.After)
		}
		if d.Kind == query.Changed {
			rows[i].Fields = diff.Fields(diff.JSON(c.View.Value(d.Before.Value)), diff.JSON(c.View.Value(d.After.Value)))
		}
	}
	answer := map[string]any{"exact": c.FromExact && c.ToExact, "diff": rows, "next": nil}
	for kind, count := range c.Counts {
		answer[kind] = count
	}
	if c.Next != "" {
		answer["next"] = c.Next
	}
	return writeJSON(w, http.StatusOK, answer)
}

// Restore previews going back to a past state, or to one version of a key.
func (a *App) Restore(w http.ResponseWriter, r *http.Request) error {
	c, err := a.previewRestore(r)
	if err != nil {
		return err
	}
	return writeChange(w, r, http.StatusCreated, c)
}

// RestoreForm is Restore for a page.
func (a *App) RestoreForm(w http.ResponseWriter, r *http.Request) error {
	c, err := a.previewRestore(r)
	return showChange(w, r, c, err)
}

func (a *App) previewRestore(r *http.Request) (*changes.Change, error) {
	at, err := timeValue(r, "at")
	if err != nil {
		return nil, err
	}
	// Ignored, these would make a restore of a few keys into one of the whole topic.
	for _, name := range []string{"key", "keyBase64", "prefix", "q", "filter"} {
		if r.Form.Has(name) {
			return nil, problem.New(problem.Invalid, "a restore takes no %s: give at for the whole topic, or partition and offset for one version", name)
		}
	}
	if namesRecord := r.Form.Has("partition") || r.Form.Has("offset"); namesRecord != at.IsZero() {
		return nil, problem.New(problem.Invalid, "give either at, to restore the topic, or partition and offset, to restore one version of a key")
	} else if namesRecord {
		partition, offset, err := recordPlace(r)
		if err != nil {
			return nil, err
		}
		return a.Changes.PreviewVersion(r.Context(), ClusterOf(r), TopicOf(r), partition, offset)
	}
	atomic, err := parseAtomic(cmp.Or(r.FormValue("atomic"), "false"))
	if err != nil {
		return nil, err
	}
	return a.Changes.PreviewRestore(r.Context(), ClusterOf(r), TopicOf(r), at, atomic)
}
