package handlers

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/a-h/templ"

	"github.com/tidemark-kafka/tidemark/internal/logs"
	"github.com/tidemark-kafka/tidemark/views"
)

// logEvent is what static/js/log.js is told.
type logEvent struct {
	HTML string `json:"html,omitempty"`
	// Older is the cursor of the page that follows all that has been sent.
	Older   string `json:"older"`
	Read    int64  `json:"read"`
	Total   int64  `json:"total"`
	Done    bool   `json:"done,omitempty"`
	Inexact bool   `json:"inexact,omitempty"`
	Missing string `json:"missing,omitempty"`

	Cursor  string `json:"cursor,omitempty"`
	Skipped bool   `json:"skipped,omitempty"`
	Stalled string `json:"stalled,omitempty"`

	Error string `json:"error,omitempty"`
}

// logEvents is a stream of logEvent. Its context ends when an event cannot be sent.
type logEvents struct {
	ctx  context.Context
	stop context.CancelFunc
	w    http.ResponseWriter
}

// serveLogEvents runs work on a stream. Its error becomes the last event, since
// an EventSource cannot read an error's answer.
func (a *App) serveLogEvents(w http.ResponseWriter, r *http.Request, work func(*logEvents) error) error {
	e := &logEvents{w: w}
	e.ctx, e.stop = context.WithCancel(r.Context())
	defer e.stop()
	go func() {
		select {
		case <-a.Stopping:
			e.stop()
		case <-e.ctx.Done():
		}
	}()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	if err := work(e); err != nil && e.ctx.Err() == nil {
		e.send(logEvent{Error: views.Sentence(explain(r, err).Error())}, nil)
	}
	return nil
}

func (e *logEvents) send(event logEvent, content templ.Component) {
	if content != nil {
		var html strings.Builder
		if err := content.Render(e.ctx, &html); err != nil {
			e.stop()
			return
		}
		event.HTML = html.String()
	}
	data, _ := json.Marshal(event) // it holds only text and numbers
	out := &listener{ResponseWriter: e.w, hangUp: e.stop}
	_, _ = fmt.Fprintf(out, "data: %s\n\n", data) // Flush meets the same error
	out.Flush()
}

func (e *logEvents) progress(s *logs.Search, done bool, content templ.Component) {
	e.send(logEvent{Older: s.Next(), Read: s.Read(), Total: s.Total, Done: done, Inexact: !s.Exact, Missing: views.MissingPartitions(s.Missing)}, content)
}
