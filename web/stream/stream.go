// Package stream serves the record stream as server-sent events.
package stream

import (
	"context"
	"errors"
	"net/http"

	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/clusters"
	"github.com/tidemark-kafka/tidemark/internal/feeds"
	"github.com/tidemark-kafka/tidemark/internal/problem"
)

// Handler answers GET /stream.
func Handler(app *handlers.App) handlers.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		q, err := handlers.StreamQuery(r)
		if err != nil {
			return err
		}
		caller := auth.From(r.Context())
		ctx, hangUp := auth.Watch(context.Background(), caller) // the stream may outlive its request
		detach := context.AfterFunc(r.Context(), hangUp)
		s, err := app.Streams.Open(ctx, q, feeds.Client{Actor: caller.Actor(), Address: caller.Address})
		if end, passing := errors.AsType[*feeds.End](err); passing {
			Refuse(w, r, end)
			return nil
		} else if err != nil {
			return err
		}

		// Taking over the socket frees the server's buffers and this deep stack: half of what an idle client costs.
		response := begin(w, r)
		socket, _, err := response.Hijack()
		if err != nil {
			serve(s, q.Cluster, response)
			return nil
		}
		detach()
		go func() {
			awaitHangUp(socket)
			hangUp()
		}()
		go func() {
			serve(s, q.Cluster, socket)
			_ = socket.Close()
		}()
		return nil
	}
}

// serve runs a stream to its end, and tells the client why that came.
func serve(s *feeds.Stream, cluster *clusters.Cluster, w wire) {
	defer s.Close()
	conn := &connection{wire: w, life: s.Context()}
	// A write that is stuck must not outlast the access, nor hold up a shutdown.
	hurried := make(chan struct{})
	stopHurry := context.AfterFunc(conn.life, func() {
		defer close(hurried)
		conn.hurry()
	})
	if end := explain(cluster, s.Run(conn)); end != nil && !conn.broken {
		_, _ = conn.Write(end.Event())
	}
	if !stopHurry() {
		<-hurried
	}
}

// Refuse answers with a stream that holds only its end. A browser gives up for
// good on an error status, so a refusal that will pass is a 200.
func Refuse(w http.ResponseWriter, r *http.Request, end *feeds.End) {
	_, _ = (&connection{wire: begin(w, r), life: r.Context()}).Write(end.Event())
}

// explain returns nil if the client has left.
func explain(cluster *clusters.Cluster, err error) *feeds.End {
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
	if known := problem.Of(cluster.Tables.Explain(err)); known.Kind != problem.Internal {
		return &feeds.End{Reason: "refused", Detail: known.Error()}
	}
	return &feeds.End{Reason: "failed", Detail: "the server could not go on", Retry: true}
}
