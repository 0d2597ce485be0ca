// Package stream serves the record stream as server-sent events.
package stream

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/feeds"
	"github.com/tidemark-kafka/tidemark/internal/problem"
)

const (
	// writeTimeout drops a client that takes nothing. It exceeds the heartbeat,
	// since over HTTP/2 a deadline also ends an idle stream.
	writeTimeout = 30 * time.Second
	writeSize    = 256 << 10 // the most that must be taken within writeTimeout
	// lastWords is the time that a stream has to finish once it is told to end.
	lastWords = 2 * time.Second
)

// Handler answers GET /stream.
func Handler(app *handlers.App) handlers.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		q, err := handlers.StreamQuery(r)
		if err != nil {
			return err
		}
		caller := auth.From(r.Context())
		ctx, stop := auth.Watch(r.Context(), caller)
		defer stop()
		s, err := app.Streams.Open(ctx, q, feeds.Client{Actor: caller.Actor(), Address: caller.Address})
		if end, passing := errors.AsType[*feeds.End](err); passing {
			Refuse(w, r, end)
			return nil
		} else if err != nil {
			return err
		}
		defer s.Close()

		conn := begin(w, r)
		// A write that is stuck must not outlast the access, nor hold up a shutdown.
		hurried := make(chan struct{})
		stopHurry := context.AfterFunc(s.Context(), func() {
			defer close(hurried)
			_ = conn.control.SetWriteDeadline(time.Now().Add(lastWords))
		})
		err = s.Run(conn)
		if !stopHurry() {
			<-hurried
		}
		if end := explain(q, err); end != nil && !conn.broken {
			_, _ = conn.write(end.Event(), lastWords)
		}
		return nil
	}
}

// Refuse answers with a stream that holds only its end. A browser gives up for
// good on an error status, so a refusal that will pass is a 200.
func Refuse(w http.ResponseWriter, r *http.Request, end *feeds.End) {
	_, _ = begin(w, r).Write(end.Event())
}

// explain returns nil if the client has left.
func explain(q feeds.Query, err error) *feeds.End {
	if end, ok := errors.AsType[*feeds.End](err); ok {
		return end
	}
	switch {
	case errors.Is(err, context.Canceled):
		return nil
	case errors.Is(err, auth.ErrExpired):
		return &feeds.End{Reason: "token-expired", Detail: err.Error()}
	case errors.Is(err, auth.ErrRevoked):
		return &feeds.End{Reason: "token-revoked", Detail: err.Error()}
	case errors.Is(err, auth.ErrChanged):
		return &feeds.End{Reason: feeds.RolesChanged, Detail: err.Error(), Retry: true}
	}
	if known := problem.Of(q.Cluster.Tables.Explain(err)); known.Kind != problem.Internal {
		return &feeds.End{Reason: "refused", Detail: known.Error()}
	}
	return &feeds.End{Reason: "failed", Detail: "the server could not go on", Retry: true}
}

// connection sends each write at once, under a deadline.
type connection struct {
	w       http.ResponseWriter
	control *http.ResponseController
	broken  bool
}

func begin(w http.ResponseWriter, r *http.Request) *connection {
	header := w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store, no-transform")
	header.Set("X-Accel-Buffering", "no") // or nginx holds events back
	if r.ProtoMajor == 1 {
		header.Set("Transfer-Encoding", "identity") // chunks would triple the system calls
	}
	return &connection{w: w, control: http.NewResponseController(w)}
}

func (c *connection) Write(events []byte) (int, error) { return c.write(events, writeTimeout) }

func (c *connection) write(events []byte, timeout time.Duration) (written int, err error) {
	for written < len(events) && err == nil {
		_ = c.control.SetWriteDeadline(time.Now().Add(timeout)) // fails only when the write will too
		var n int
		n, err = c.w.Write(events[written:min(len(events), written+writeSize)])
		written += n
	}
	if err == nil {
		err = c.control.Flush()
	}
	c.broken = err != nil
	return written, err
}
