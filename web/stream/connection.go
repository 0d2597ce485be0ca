package stream

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// writeTimeout drops a client that takes nothing. It exceeds the heartbeat,
	// since over HTTP/2 a deadline also ends an idle stream.
	writeTimeout = 30 * time.Second
	writeSize    = 256 << 10 // the most that must be taken within writeTimeout
	// lastWords is the time that a stream has to finish once it is told to end.
	lastWords = 2 * time.Second
)

// wire sends each write at once. It is a socket, or a response.
type wire interface {
	io.Writer
	SetWriteDeadline(time.Time) error
}

// response is the wire over HTTP/2, where streams share a socket.
type response struct {
	w io.Writer
	*http.ResponseController
}

func (r response) Write(events []byte) (int, error) {
	n, err := r.w.Write(events)
	if err == nil {
		err = r.Flush()
	}
	return n, err
}

func begin(w http.ResponseWriter, r *http.Request) response {
	header := w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-store, no-transform")
	header.Set("X-Accel-Buffering", "no") // or nginx holds events back
	if r.ProtoMajor == 1 {
		header.Set("Transfer-Encoding", "identity") // the body is all that follows on the socket
	}
	w.WriteHeader(http.StatusOK)
	return response{w, http.NewResponseController(w)}
}

// awaitHangUp returns when the client leaves, or speaks out of turn.
func awaitHangUp(socket net.Conn) { _, _ = socket.Read(make([]byte, 1)) }

// connection writes under a deadline, which is short once its life has ended.
type connection struct {
	wire
	life   context.Context
	broken bool
}

func (c *connection) Write(events []byte) (written int, err error) {
	for written < len(events) && err == nil {
		_ = c.SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only when the write will too
		if c.life.Err() != nil {
			c.hurry()
		}
		var n int
		n, err = c.wire.Write(events[written:min(len(events), written+writeSize)])
		written += n
	}
	c.broken = err != nil
	return written, err
}

func (c *connection) hurry() { _ = c.SetWriteDeadline(time.Now().Add(lastWords)) }
