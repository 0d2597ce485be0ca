package handlers

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/r3labs/sse/v2"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/health"
	"github.com/tidemark-kafka/tidemark/internal/problem"
)

const (
	maxListeners   = 2000
	listenerWrites = 10 * time.Second // for one event
)

// broadcasts sends each new health snapshot to those who listen. Callers with
// the same address and the same rights are one audience, and share each event.
type broadcasts struct {
	mu        sync.Mutex
	server    *sse.Server
	audiences map[string]*audience
	listeners int
}

type audience struct {
	listeners int
	stop      context.CancelFunc
}

// renderer turns a snapshot into an event's data, for the caller in ctx.
type renderer func(ctx context.Context, s *health.Snapshot) ([]byte, error)

// broadcast serves an event for each poll of the request's cluster, after first if that is not nil.
func (a *App) broadcast(w http.ResponseWriter, r *http.Request, first []byte, render renderer) error {
	caller := auth.From(r.Context())
	id := fmt.Sprintf("%q %#v", r.URL.RequestURI(), caller.Grants)
	leave, err := a.broadcasts.join(r, id, render)
	if err != nil {
		return err
	}
	defer leave()

	ctx, stop := auth.Watch(r.Context(), caller)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-a.Stopping:
			cancel()
		case <-ctx.Done():
		}
	}()
	subscription := (&http.Request{URL: &url.URL{RawQuery: "stream=" + url.QueryEscape(id)}}).WithContext(ctx)
	a.broadcasts.server.ServeHTTP(&listener{w, first, cancel}, subscription)
	return nil
}

// join counts listeners itself, since the library blocks forever on a stream that is removed while one comes or goes.
func (b *broadcasts) join(r *http.Request, id string, render renderer) (leave func(), err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.listeners >= maxListeners {
		return nil, problem.New(problem.TooMany, "this console already serves %d health streams", maxListeners)
	}
	if b.server == nil {
		b.server, b.audiences = sse.New(), map[string]*audience{}
		b.server.AutoReplay, b.server.SplitData, b.server.BufferSize = false, true, 1
		b.server.Headers["X-Accel-Buffering"] = "no"
	}
	group := b.audiences[id]
	if group == nil {
		ctx, stop := context.WithCancel(context.WithoutCancel(r.Context()))
		group = &audience{stop: stop}
		b.audiences[id] = group
		b.server.CreateStream(id)
		go b.publish(ctx, id, ClusterOf(r).Health, render)
	}
	b.listeners++
	group.listeners++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.listeners--
		if group.listeners--; group.listeners == 0 {
			group.stop()
			b.server.RemoveStream(id)
			delete(b.audiences, id)
		}
	}, nil
}

func (b *broadcasts) publish(ctx context.Context, id string, monitor *health.Monitor, render renderer) {
	for _, changed := monitor.Watch(); ; {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		var snapshot *health.Snapshot
		snapshot, changed = monitor.Watch()
		if data, err := render(ctx, snapshot); err == nil {
			b.server.TryPublish(id, &sse.Event{Data: data})
		} else if ctx.Err() == nil {
			slog.Error("cannot broadcast health", "error", err)
		}
	}
}

// listener puts a deadline on each write and hangs up when one fails. The
// library does neither, so one stalled client would hold up its audience.
type listener struct {
	http.ResponseWriter
	first  []byte // one line
	hangUp context.CancelFunc
}

// WriteHeader is called once the listener is subscribed, so no event is missed after the first.
func (l *listener) WriteHeader(status int) {
	l.ResponseWriter.WriteHeader(status)
	if l.first != nil {
		_, _ = fmt.Fprintf(l, "data: %s\n\n", l.first) // Flush meets the same error
	}
}

func (l *listener) Write(data []byte) (int, error) {
	_ = http.NewResponseController(l.ResponseWriter).SetWriteDeadline(time.Now().Add(listenerWrites))
	return l.ResponseWriter.Write(data)
}

func (l *listener) Flush() {
	connection := http.NewResponseController(l.ResponseWriter)
	if connection.Flush() != nil {
		l.hangUp()
	}
	_ = connection.SetWriteDeadline(time.Time{}) // HTTP/2 resets a stream whose deadline passes while it is idle
}
