package web

import (
	"context"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"github.com/tidemark-kafka/tidemark/handlers"
)

// limits bound what one request may cost.
type limits struct {
	body     int64         // bytes
	read     time.Duration // to receive the body
	total    time.Duration // to answer; 0 leaves deadlines to the handler
	compress bool
}

var defaultLimits = limits{body: 1 << 20, read: 30 * time.Second, total: time.Minute, compress: true}

// option changes a route's limits.
type option func(*limits)

// streaming is for responses without end. The handler sets its own write
// deadlines, and returns when App.Stopping closes.
func streaming(l *limits) { l.total, l.compress = 0, false }

// slow is for downloads, and for work that reads a whole topic.
func slow(l *limits) { l.total = time.Hour }

// upload takes a body of up to size bytes, and allows the time for it.
func upload(size int64) option {
	return func(l *limits) { l.body, l.read, l.total = size, time.Hour, time.Hour }
}

var compressed, _ = gzhttp.NewWrapper(gzhttp.CompressionLevel(1))

// checkLength refuses a body by its declared length, unread. A form would otherwise pass for an empty one.
func (l limits) checkLength(next handlers.Func) handlers.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.ContentLength > l.body {
			return &http.MaxBytesError{Limit: l.body}
		}
		return next(w, r)
	}
}

func (l limits) apply(next http.Handler) http.Handler {
	if l.compress {
		next = compressed(next)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Deadlines fail only on a connection that is already gone.
		connection := http.NewResponseController(w)
		if r.ContentLength != 0 {
			_ = connection.SetReadDeadline(time.Now().Add(l.read))
			r.Body = http.MaxBytesReader(w, r.Body, l.body)
		}
		if l.total > 0 {
			// Writing outlasts the work, so that a timeout can still be reported.
			_ = connection.SetWriteDeadline(time.Now().Add(l.total + 10*time.Second))
			ctx, cancel := context.WithTimeout(r.Context(), l.total)
			defer cancel()
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}
